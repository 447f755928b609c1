import { Option } from "commander";
import { getDefaultPython } from "../../sandbox/supervisor/python_installation.ts";
import { findNativeLibrary } from "../physics/native/find_library.ts";
import { type Engine, ENGINES } from "../schema/engine.ts";
import { parsePythonPath } from "./plugin_options.ts";

export interface EngineFlags {
  engine?: Engine;
  python?: string;
}

export function createEngineOption(
  description: string = "the physics; native is faster, and uses the mujoco package of --python",
): Option {
  return new Option("--engine <NAME>", description).choices(ENGINES).default("wasm");
}

/** Returns `--python` for a command that runs no plugin. */
export function createEnginePythonOption(): Option {
  return new Option("--python <PATH>", "the interpreter whose mujoco package is the native engine")
    .argParser(parsePythonPath).default(getDefaultPython());
}

/** Returns the `nativeLibrary` of a command's definition. */
export function resolveNativeLibrary({ engine, python = getDefaultPython() }: EngineFlags): string | undefined {
  return engine === "native" ? findNativeLibrary(python) : undefined;
}
