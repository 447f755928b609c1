// This is separate from read_run.ts so that the main thread can check an argument without loading the reader.
import { join } from "node:path";
import { InputError } from "../base/errors.ts";
import { resolveRealPath, tryStat } from "../base/file_system.ts";

/**
 * Returns the canonical path of a run directory.
 *
 * @throws {InputError} If `path` is not a directory that contains run.json.
 */
export function resolveRunDirectory(path: string): string {
  const realPath = resolveRealPath(path);
  if (realPath && tryStat(join(realPath, "run.json"))) return realPath;
  const fileInfo = tryStat(path);
  const cause = fileInfo?.isDirectory ? "it has no run.json" : fileInfo ? "it is a file" : "it does not exist";
  throw new InputError(`${path} is not a run directory: ${cause}`);
}
