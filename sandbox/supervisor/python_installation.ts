import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import type { Preload } from "./requests.ts";

/** What sandbox/guests/python/installation.py reports about an interpreter. */
export interface PythonInstallation {
  /** The binary itself. The operator's name for the interpreter may be a wrapper script. */
  program: string;
  version: string;
  userBase: string;
  /** The paths that a guest must be able to read. */
  read: string[];
  /** The directories in which the interpreter looks for installed modules. */
  modulePath: string[];
}

/** Every fork server imports these, so that most plugins of a class can use the same server. */
// deno-fmt-ignore
export const COMMON_MODULES = [
  "__future__", "collections", "collections.abc", "copy", "dataclasses", "enum", "functools", "itertools", "json",
  "math", "numpy", "numpy.linalg", "numpy.random", "os", "pathlib", "random", "re", "time", "typing",
];

const MODULE_NAME = /^(?!.*__main__)[A-Za-z_]\w*(\.\w+)*$/;
/** A fork server may start processes, so a plugin must not be able to pass it a path or an expression. */
export const SAFE_ASSIGNMENT = /^[A-Z][A-Z0-9_]*=[\w,-]{0,64}$/;

/** Returns the interpreter to use without --python. The command that pip installs sets ARMLOCK_PYTHON to its own. */
export function getDefaultPython(): string {
  return Deno.env.get("ARMLOCK_PYTHON") || "python3";
}

/** Runs `script` in `interpreter`, which is a path or a name on PATH. */
export function inspectInstallation(interpreter: string, script: string): PythonInstallation {
  let cause: string;
  try {
    const { success, stdout, stderr } = new Deno.Command(interpreter, { args: ["-E", "-B", script] }).outputSync();
    const lastLine = new TextDecoder().decode(success ? stdout : stderr).trim().split("\n").at(-1)!;
    if (success) return JSON.parse(lastLine);
    cause = lastLine;
  } catch (error) {
    cause = error instanceof Deno.errors.NotFound ? "there is no such program" : (error as Error).message;
  }
  throw new Error(`cannot use ${interpreter} as Python (${cause}). --python names another interpreter`);
}

/** Returns the version of each installed package, from the name of its metadata directory. */
export function listInstalledPackages({ modulePath }: PythonInstallation): Record<string, string> {
  const names = modulePath.filter((directory) => existsSync(directory)).flatMap((directory) => readdirSync(directory));
  const matches = names.sort().map((name) => /^([^-]+)-([^-]+).*\.(dist|egg)-info$/.exec(name));
  return Object.fromEntries(matches.flatMap((match) => match ? [[match[1], match[2]]] : []));
}

/** Returns the part of a plugin's `preload` that is safe, installed and not among COMMON_MODULES. */
export function filterPreload({ modulePath }: PythonInstallation, preload: Preload | undefined): Preload {
  const isInstalled = (name: string): boolean =>
    modulePath.some((directory) =>
      ["", ".py"].some((suffix) => existsSync(join(directory, ...name.split(".")) + suffix))
    );
  const modules = (preload?.modules ?? [])
    .filter((name) => MODULE_NAME.test(name) && !COMMON_MODULES.includes(name) && isInstalled(name))
    // A plugin imports the guest's `armlock` module, even where the package of that name is installed.
    .filter((name) => name.split(".")[0] !== "armlock");
  const variables = modules.length > 0 ? Object.entries(preload!.environment) : [];
  return {
    modules,
    environment: Object.fromEntries(variables.filter((pair) => SAFE_ASSIGNMENT.test(pair.join("=")))),
  };
}
