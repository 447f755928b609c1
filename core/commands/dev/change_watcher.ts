import { dirname } from "node:path";
import { RefusedError } from "../../base/errors.ts";
import { tryStat } from "../../base/file_system.ts";

/** An editor saves a file in several steps, so events that are this close together count as one change. */
const DEBOUNCE_MS = 15;

/** Counts the changes in some directories. It does not compare contents, so a change may be irrelevant. */
export class ChangeWatcher implements Disposable {
  /** One counter in shared memory, which a worker can read without returning to its event loop. */
  readonly changeCount = new Int32Array(new SharedArrayBuffer(4));
  readonly #watchersByDirectory = new Map<string, Deno.FsWatcher>();
  #nextChange = Promise.withResolvers<void>();
  #timer: ReturnType<typeof setTimeout> | undefined;

  /** Watches a directory recursively. For a file, it watches the parent, because an editor may replace the file. */
  watchPath(path: string): void {
    const recursive = tryStat(path)?.isDirectory === true;
    const directory = recursive ? path : dirname(path);
    if (this.#watchersByDirectory.has(directory)) return;
    try {
      const watcher = Deno.watchFs(directory, { recursive });
      this.#watchersByDirectory.set(directory, watcher);
      this.#countEvents(watcher);
    } catch (error) {
      throw new RefusedError(`Cannot watch ${directory} for changes: ${(error as Error).message}`);
    }
  }

  async waitForChange(previousCount: number): Promise<void> {
    if (Atomics.load(this.changeCount, 0) === previousCount) await this.#nextChange.promise;
  }

  [Symbol.dispose](): void {
    clearTimeout(this.#timer);
    for (const watcher of this.#watchersByDirectory.values()) watcher.close();
  }

  async #countEvents(watcher: Deno.FsWatcher): Promise<void> {
    for await (const { kind } of watcher) {
      if (kind === "access") continue;
      // The timer is not restarted, so a file that changes all the time cannot postpone the count.
      this.#timer ??= setTimeout(() => {
        this.#timer = undefined;
        Atomics.add(this.changeCount, 0, 1);
        this.#nextChange.resolve();
        this.#nextChange = Promise.withResolvers();
      }, DEBOUNCE_MS);
    }
  }
}
