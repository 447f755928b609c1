// Computes the verdict that the confinement layers give a file access. Neither observer is told that verdict.
import { existsSync } from "node:fs";
import { basename, dirname, join, resolve } from "node:path";
import type { AccessLog } from "./access_log.ts";
import { isRoutineAccess } from "./routine_access.ts";

export type FileOperation = "read" | "write";

export class PathClassifier {
  readonly #writable: string[];
  readonly #readable: string[];
  readonly #granted: string[];

  /** All paths are absolute. `readable` is what the runtime needs, and `granted` is what the operator has added. */
  constructor(paths: { writable: string[]; readable: string[]; granted: string[] }) {
    this.#writable = paths.writable.map(resolveLinks);
    this.#readable = paths.readable.map(resolveLinks);
    this.#granted = paths.granted.map(resolveLinks);
  }

  /** Returns whether `path` is one of the paths that the constructor received. */
  isRoot(path: string): boolean {
    return [this.#writable, this.#readable, this.#granted].some((roots) => roots.includes(path));
  }

  /** `path` is absolute and need not be normalized. "own" is an allowed access that needs no grant. */
  classify(operation: FileOperation, path: string): "own" | "granted" | "denied" {
    // A guest cannot create a link, so this common case needs no system call.
    if (isBelow(this.#writable, path) && !/\/(\.\.|node_modules)/.test(path)) return "own";
    const realPath = resolveLinks(path);
    if (isBelow(this.#writable, realPath)) return "own";
    if (operation === "write") return "denied";
    if (isBelow(this.#granted, realPath)) return "granted";
    return isBelow(this.#readable, realPath) ? "own" : "denied";
  }

  /** Adds an access to `log`, unless it is allowed without a grant. */
  record(log: AccessLog, operation: FileOperation, path: string): void {
    const verdict = this.classify(operation, path);
    if (verdict === "own") return;
    const normalizedPath = resolve(path);
    // After a link, ".." does not lead where the normalized path says.
    const target = path.includes("/..") ? resolveLinks(path) : normalizedPath;
    const isRoutine = verdict === "denied" && isRoutineAccess(operation, target);
    log.add(isRoutine ? "routine" : verdict, operation, target);
  }
}

function isBelow(roots: string[], path: string): boolean {
  return roots.some((root) => path === root || path.startsWith(root === "/" ? root : `${root}/`));
}

/** Resolves the links in `path`, or in its directory if the file does not exist. Otherwise it only normalizes `path`. */
function resolveLinks(path: string): string {
  // The links in /proc would describe the supervisor.
  if (path.startsWith("/proc/")) return resolve(path);
  try {
    // Testing for existence is several times cheaper than catching an error.
    if (existsSync(path)) return Deno.realPathSync(path);
    if (existsSync(dirname(path))) return join(Deno.realPathSync(dirname(path)), basename(path));
  } catch {
    // Deno does not let the supervisor resolve some paths, such as those in /sys.
  }
  return resolve(path);
}
