import { dirname, resolve } from "node:path";
import { InputError } from "../base/errors.ts";
import { pathExists } from "../base/file_system.ts";

/**
 * Returns the absolute path for the FILE of `option`, and creates its parent directory. Write the file with `createNew`.
 *
 * @throws {InputError} If `outputPath` exists or has no file name.
 */
export function resolveNewFilePath(outputPath: string, option: string = "--out"): string {
  if (/(^|[\\/])$/.test(outputPath)) {
    throw new InputError(`${option} needs the name of a file, but it is "${outputPath}"`);
  }
  const path = resolve(outputPath);
  if (pathExists(path)) {
    throw new InputError(`${outputPath} exists, and nothing is ever overwritten: choose another ${option}`);
  }
  ensureDirectory(dirname(path));
  return path;
}

/** Creates a directory and its parents if needed. Returns whether the directory was created. */
export function ensureDirectory(path: string): boolean {
  try {
    const isNew = !pathExists(path);
    Deno.mkdirSync(path, { recursive: true });
    return isNew;
  } catch (error) {
    throw new InputError(`Cannot create the directory ${path}: ${(error as Error).message}`);
  }
}
