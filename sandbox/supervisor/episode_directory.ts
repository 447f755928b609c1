// A guest's only writable directory. The kernel layer lets a guest create nothing but regular files and directories in
// it. Even so, nothing here opens a file or follows a link after plugin code has run.
import { dirname, join } from "node:path";
import { LargeFileCache, MAX_WRITABLE_FILE_BYTES, READ_ONLY_MODE } from "./large_file_cache.ts";
import { createUniqueDirectory } from "./workspace.ts";

/** What one directory entry costs in addition to its content [bytes]. It bounds the number of empty files. */
const ENTRY_BYTES = 4096;
const YEAR_MS = 365 * 86_400_000;

const pinnedDirectories = new Set<string>();

export class EpisodeDirectory {
  readonly path: string;
  /** Holds a copy of the plugin's files. */
  readonly workingDirectory: string;
  readonly temporaryDirectory: string;
  /** The size of the entry table of `path` when it was new. Some file systems never shrink that table. */
  readonly #initialTableSize: number;
  #initialBytes = 0;
  #largeFiles: LargeFileCache | undefined;

  /** Creates a directory below `parent`, with an empty working directory and temporary directory in it. */
  constructor(parent: string) {
    this.path = createUniqueDirectory(parent);
    this.workingDirectory = join(this.path, "work");
    this.temporaryDirectory = join(this.path, "tmp");
    this.#createSubdirectories();
    this.#initialTableSize = Deno.lstatSync(this.path).size;
  }

  /**
   * Copies the plugin's files into the working directory. They do not count as written. With `linkPackages`, its
   * node_modules directory becomes a link to the read-only original, because that can hold thousands of files.
   * With `linkLargeFiles`, which needs the kernel layer, each large file becomes a link to a cached copy.
   */
  copyPluginFiles(pluginDirectory: string, { linkPackages = false, linkLargeFiles = false } = {}): void {
    const copyLargeFile = (from: string, to: string): void => {
      if (linkLargeFiles) this.#largeFiles ??= LargeFileCache.acquire(pluginDirectory, dirname(this.path));
      if (this.#largeFiles?.linkFile(from, to)) return;
      Deno.copyFileSync(from, to);
      Deno.chmodSync(to, READ_ONLY_MODE);
    };
    const linkedName = linkPackages ? "node_modules" : undefined;
    this.#initialBytes = 3 * ENTRY_BYTES +
      copyDirectoryContents(pluginDirectory, this.workingDirectory, copyLargeFile, linkedName);
  }

  /** Returns by how much the contents have grown since `copyPluginFiles` [bytes], or Infinity if they cannot be measured. */
  measureGrowth(): number {
    return measureEntry(this.path) - this.#initialBytes;
  }

  /** Deletes all contents. Returns false if a trace of them remains, in which case the directory must not be reused. */
  reset(): boolean {
    try {
      for (const { name } of [...Deno.readDirSync(this.path)]) {
        Deno.removeSync(join(this.path, name), { recursive: true });
      }
      this.#releaseLargeFiles();
      this.#createSubdirectories();
      return Deno.lstatSync(this.path).size === this.#initialTableSize;
    } catch {
      return false;
    }
  }

  [Symbol.dispose](): void {
    try {
      Deno.removeSync(this.path, { recursive: true });
    } catch {
      // The tree has more levels than this process may hold descriptors, which `rm` does not need.
      new Deno.Command("/bin/rm", { args: ["-rf", this.path] }).outputSync();
    }
    this.#releaseLargeFiles();
  }

  #releaseLargeFiles(): void {
    this.#largeFiles?.[Symbol.dispose]();
    this.#largeFiles = undefined;
  }

  #createSubdirectories(): void {
    Deno.mkdirSync(this.workingDirectory);
    Deno.mkdirSync(this.temporaryDirectory);
  }
}

/** Returns the size of the copy, counted as `measureEntry` does. */
function copyDirectoryContents(
  source: string,
  destination: string,
  copyLargeFile: (from: string, to: string) => void,
  linkedName?: string,
): number {
  let totalBytes = 0;
  for (const { name, isDirectory, isSymlink } of Deno.readDirSync(source)) {
    const [from, to] = [join(source, name), join(destination, name)];
    totalBytes += ENTRY_BYTES;
    if (isDirectory && name === linkedName) {
      if (!pinnedDirectories.has(from)) pinAccessTimes(from);
      pinnedDirectories.add(from);
      Deno.symlinkSync(from, to);
    } else if (isDirectory) {
      Deno.mkdirSync(to);
      totalBytes += copyDirectoryContents(from, to, copyLargeFile);
    } else if (isSymlink) {
      // A plugin's private copy has no links. The probes of `verify` have them when the runtime layer is disabled.
      Deno.symlinkSync(Deno.readLinkSync(from), to);
    } else {
      const { size } = Deno.lstatSync(from);
      if (size > MAX_WRITABLE_FILE_BYTES) copyLargeFile(from, to);
      else Deno.copyFileSync(from, to);
      totalBytes += size;
    }
  }
  return totalBytes;
}

/** Linux does not update an access time that is in the future, so no episode can see which files another has read. */
function pinAccessTimes(path: string): void {
  const { isDirectory, mtime } = Deno.lstatSync(path);
  if (isDirectory) { for (const { name } of [...Deno.readDirSync(path)]) pinAccessTimes(join(path, name)); }
  Deno.utimeSync(path, new Date(Date.now() + YEAR_MS), mtime!);
}

/** Returns the size of a directory entry and of all below it. The guest may be changing them at the same time. */
function measureEntry(path: string): number {
  try {
    const { isDirectory, isFile, size } = Deno.lstatSync(path);
    let totalBytes = ENTRY_BYTES + (isFile ? size : 0);
    const names = isDirectory ? Array.from(Deno.readDirSync(path), ({ name }) => name) : [];
    // Two names are equal only if one of them is not UTF-8, and so cannot be opened.
    if (new Set(names).size < names.length) return Infinity;
    for (const name of names) totalBytes += measureEntry(join(path, name));
    return totalBytes;
  } catch (error) {
    const isDeleted = error instanceof Deno.errors.NotFound || error instanceof Deno.errors.NotADirectory;
    // Deno cannot open a name that is not UTF-8, and reports it as not found.
    return isDeleted && !path.includes("\uFFFD") ? 0 : Infinity;
  }
}
