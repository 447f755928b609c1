// Writes the files that an instructor may edit, each with a checksum by which a later command detects an edit.
import { join } from "node:path";
import { RefusedError } from "../base/errors.ts";
import { pathExists } from "../base/file_system.ts";
import { sha256 } from "../base/hash.ts";

/** Returns whether the file exists and is not what `writeProtectedFile` wrote. */
export function isFileEdited(directory: string, name: string): boolean {
  const [path, checksumPath] = [join(directory, name), getChecksumPath(directory, name)];
  return pathExists(path) &&
    !(pathExists(checksumPath) && Deno.readTextFileSync(checksumPath) === sha256(Deno.readFileSync(path)));
}

export function checkFileIsUnedited(directory: string, name: string): void {
  if (!isFileEdited(directory, name)) return;
  const path = join(directory, name);
  throw new RefusedError(
    `${path} has been edited, and is never overwritten. Move it elsewhere, and pass your changes with --adjustments`,
  );
}

/** An interruption at any point leaves either no file or one that has its checksum. */
export function writeProtectedFile(directory: string, name: string, text: string): void {
  checkFileIsUnedited(directory, name);
  const path = join(directory, name);
  Deno.writeTextFileSync(`${path}.new`, text);
  if (pathExists(path)) Deno.removeSync(path);
  Deno.writeTextFileSync(getChecksumPath(directory, name), sha256(text));
  Deno.renameSync(`${path}.new`, path);
}

function getChecksumPath(directory: string, name: string): string {
  return join(directory, `.${name}.sha256`);
}
