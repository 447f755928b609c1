import { join } from "node:path";
import { inspectInstallation } from "../../../sandbox/supervisor/python_installation.ts";
import { RefusedError } from "../../base/errors.ts";
import { quoteShellArgument } from "../../base/escape.ts";
import { tryStat } from "../../base/file_system.ts";
import { INSTALLATION_DIRECTORY } from "../../base/installation.ts";
import { NATIVE_MUJOCO_VERSION } from "./abi.ts";

/** Captures the version from the library's file name on Linux or macOS. */
const LIBRARY_NAME = /^libmujoco\.(?:so\.)?(\d+\.\d+\.\d+)(?:\.dylib)?$/;

/**
 * Returns the real path of the shared library in the `mujoco` package of `interpreter`, without importing the package.
 * @throws {RefusedError} If the package is missing or has another version.
 */
export function findNativeLibrary(interpreter: string): string {
  let installation;
  try {
    installation = inspectInstallation(
      interpreter,
      join(INSTALLATION_DIRECTORY, "sandbox/guests/python/installation.py"),
    );
  } catch (error) {
    throw new RefusedError(`Cannot use --engine native: ${(error as Error).message}`);
  }
  const libraries = installation.modulePath.map((directory) => join(directory, "mujoco"))
    .filter((directory) => tryStat(directory)?.isDirectory)
    .flatMap((directory) =>
      [...Deno.readDirSync(directory)].flatMap(({ name }) => {
        const version = LIBRARY_NAME.exec(name)?.[1];
        return version ? [{ path: join(directory, name), version }] : [];
      })
    );
  const library = libraries.find(({ version }) => version === NATIVE_MUJOCO_VERSION);
  if (library) return Deno.realPathSync(library.path);
  const { program } = installation;
  throw new RefusedError(
    `--engine native needs MuJoCo ${NATIVE_MUJOCO_VERSION}, but ${program} has ${libraries[0]?.version ?? "none"}. ` +
      `Name another environment with --python, or run: ` +
      `${quoteShellArgument(program)} -m pip install mujoco==${NATIVE_MUJOCO_VERSION}`,
  );
}
