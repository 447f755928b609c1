// This thread's MuJoCo instance. Importing this module loads the WebAssembly build, so import it only where needed.
import type { MainModule } from "mujoco-js";
import { loadMujoco } from "../../sandbox/sdk/mujoco.ts";
import { getCompiledModule } from "./compiled_module.ts";

export const mujoco: MainModule = await loadMujoco(import.meta.resolve("mujoco-js"), getCompiledModule());
