// MuJoCo's compiled WebAssembly module. Compiling takes as long as a short episode, so a command's threads share one.
import { compileMujoco } from "../../sandbox/sdk/mujoco.ts";

let compiling: Promise<WebAssembly.Module> | undefined;
let requestModule = (): Promise<WebAssembly.Module> => compileMujoco(import.meta.resolve("mujoco-js"));

/** The first call starts to compile the module in the background, or requests it from the thread that has it. */
export function getCompiledModule(): Promise<WebAssembly.Module> {
  return compiling ??= requestModule();
}

/** Makes this thread obtain the module from `request`, and not compile it. */
export function setCompiledModuleSource(request: () => Promise<WebAssembly.Module>): void {
  requestModule = request;
}
