import { createHash } from "node:crypto";

/** Returns the hexadecimal SHA-256 digest of the concatenation of `parts`. */
export function sha256(...parts: (string | Uint8Array)[]): string {
  return parts.reduce((hash, part) => hash.update(part), createHash("sha256")).digest("hex");
}

/** Hashes the paths and contents of `files`. Their order does not affect the result. */
export function hashFiles(files: Iterable<readonly [path: string, bytes: Uint8Array | string]>): string {
  const sortedFiles = [...files].sort(([a], [b]) => a < b ? -1 : 1);
  return sha256(JSON.stringify(sortedFiles.map(([path, bytes]) => [path, sha256(bytes)])));
}
