// Saves copying a plugin's large files, such as weights, for each episode. An episode gets hard links to copies that no
// other running episode has. They have no write permission, and under the kernel layer a guest can neither change a
// mode nor override one, so a later episode finds the same bytes. Linking resets the only times that a guest can change.
import { rmSync } from "node:fs";
import { join } from "node:path";
import { createUniqueDirectory } from "./workspace.ts";

/** A larger file is read-only in an episode's directory [bytes]. Copying this much takes a few milliseconds. */
export const MAX_WRITABLE_FILE_BYTES = 4 << 20;
export const READ_ONLY_MODE = 0o444;
/** Idle caches beyond the number of workers, for runs that alternate between plugins. */
const SPARE_CACHE_COUNT = 4;

/** The least recently used cache is first. */
const idleCaches: LargeFileCache[] = [];

/** Copies of one plugin's large files. Disposing of it lets another episode of that plugin acquire it. */
export class LargeFileCache {
  readonly #pluginDirectory: string;
  readonly #path: string;
  readonly #copyPaths = new Map<string, string>();

  /** `parent` is on the file system of the episodes' directories, and no guest can access it. */
  static acquire(pluginDirectory: string, parent: string): LargeFileCache {
    const index = idleCaches.findLastIndex((cache) => cache.#pluginDirectory === pluginDirectory);
    return index >= 0 ? idleCaches.splice(index, 1)[0] : new LargeFileCache(pluginDirectory, parent);
  }

  private constructor(pluginDirectory: string, parent: string) {
    this.#pluginDirectory = pluginDirectory;
    this.#path = createUniqueDirectory(parent);
  }

  /** Makes `destination` a link to a copy of `source`. Returns false if the file system lacks hard links or modes. */
  linkFile(source: string, destination: string): boolean {
    const { size, mtime } = Deno.lstatSync(source);
    const key = `${size} ${mtime!.getTime()} ${source}`;
    try {
      const copyPath = this.#copyPaths.get(key) ?? this.#copyFile(source, key);
      if ((Deno.lstatSync(copyPath).mode! & 0o777) !== READ_ONLY_MODE) return false;
      const now = new Date();
      Deno.utimeSync(copyPath, now, now);
      Deno.linkSync(copyPath, destination);
      return true;
    } catch {
      return false;
    }
  }

  /** Call this only after the guest has exited and its links are deleted. */
  [Symbol.dispose](): void {
    idleCaches.push(this);
    if (idleCaches.length > navigator.hardwareConcurrency + SPARE_CACHE_COUNT) {
      rmSync(idleCaches.shift()!.#path, { recursive: true, force: true });
    }
  }

  #copyFile(source: string, key: string): string {
    const copyPath = join(this.#path, String(this.#copyPaths.size));
    Deno.copyFileSync(source, copyPath);
    this.#copyPaths.set(key, copyPath);
    Deno.chmodSync(copyPath, READ_ONLY_MODE);
    return copyPath;
  }
}
