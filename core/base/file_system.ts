import { relative } from "node:path";
import { InputError } from "./errors.ts";
import { quoteShellArgument } from "./escape.ts";

/**
 * Reads a regular file that the user specified.
 *
 * @param description Names the file in error messages, such as "the suite".
 * @throws {InputError} If the file cannot be read or is larger than `maxBytes`.
 */
export function readInputFile(path: string, description: string, maxBytes: number): Uint8Array {
  const createError = (cause: string): InputError => new InputError(`Cannot read ${description} ${path}: ${cause}`);
  try {
    const { isFile, isDirectory, size } = Deno.statSync(path);
    if (!isFile) throw createError(isDirectory ? "it is a directory" : "it is not a regular file");
    if (size > maxBytes) throw createError(`it is larger than ${maxBytes / 2 ** 20} MB`);
    return Deno.readFileSync(path);
  } catch (error) {
    if (error instanceof InputError) throw error;
    throw createError(error instanceof Deno.errors.NotFound ? "there is no such file" : (error as Error).message);
  }
}

/** Returns the status of `path`, following symbolic links, or undefined on any error. */
export function tryStat(path: string): Deno.FileInfo | undefined {
  try {
    return Deno.statSync(path);
  } catch {
    return undefined;
  }
}

/**
 * Returns the canonical form of a path that the user specified, or undefined if it does not exist.
 *
 * @throws {InputError} On any other error, such as a denied permission.
 */
export function resolveRealPath(path: string): string | undefined {
  try {
    return Deno.realPathSync(path);
  } catch (error) {
    if (error instanceof Deno.errors.NotFound || error instanceof Deno.errors.NotADirectory) return undefined;
    throw new InputError(`Cannot access ${path}: ${(error as Error).message}`);
  }
}

/** Returns whether `path` exists. A dangling symbolic link counts as existing. */
export function pathExists(path: string): boolean {
  try {
    return Boolean(Deno.lstatSync(path));
  } catch {
    return false;
  }
}

/** Formats an absolute path as a shell argument, relative to `workingDirectory` if it is inside that directory. */
export function formatDisplayPath(path: string, workingDirectory: string): string {
  const relativePath = relative(workingDirectory, path);
  return quoteShellArgument(relativePath.startsWith("..") ? path : relativePath || ".");
}
