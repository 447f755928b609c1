import { dirname, join, resolve } from "node:path";
import { InputError, RefusedError } from "../base/errors.ts";
import { tryStat } from "../base/file_system.ts";

const LOCK_FILE = ".armlock.lock";
/** A command that is killed before it writes run.json can leave these files. The directory still counts as empty. */
const IGNORED_FILES = [LOCK_FILE, "run.json.new"];

/** Disposal releases the lock, and removes the directories that were created for it if they are still empty. */
export interface OutputDirectoryLock extends Disposable {
  /** The absolute path of the directory. */
  path: string;
}

/**
 * Creates and locks a run directory. The operating system releases the lock when this process exits, even on a kill.
 *
 * @param outputPath The value of `--out`. The default is a new directory under runs/.
 * @param resume Whether the directory may already contain a run. Otherwise it must be new or empty.
 * @throws {RefusedError} If another process holds the lock.
 */
export function lockOutputDirectory(outputPath: string | undefined, resume: boolean = false): OutputDirectoryLock {
  if (resume && outputPath === undefined) {
    throw new InputError("--resume needs --out, the directory of the run to finish");
  }
  const path = resolve(outputPath ?? generateDefaultPath());
  using cleanup = new DisposableStack();
  const missingDirectories: string[] = [];
  for (let directory = path; !tryStat(directory); directory = dirname(directory)) missingDirectories.unshift(directory);
  for (const directory of missingDirectories) cleanup.defer(() => removeIfEmpty(directory));
  try {
    Deno.mkdirSync(path, { recursive: true });
    const lockPath = join(path, LOCK_FILE);
    const lockFile = cleanup.use(Deno.openSync(lockPath, { write: true, create: true }));
    // The previous holder unlinks the file, and a lock on an unlinked file excludes no other process.
    if (!lockFile.tryLockSync(true) || lockFile.statSync().ino !== tryStat(lockPath)?.ino) {
      throw new RefusedError(
        `Another command is writing into ${outputPath}: wait for it to exit, or choose another --out`,
      );
    }
    cleanup.defer(() => Deno.removeSync(lockPath));
  } catch (error) {
    if (error instanceof RefusedError) throw error;
    throw new InputError(`Cannot create the run directory ${path}: ${(error as Error).message}`);
  }
  const entryNames = [...Deno.readDirSync(path)].map(({ name }) => name).filter((name) =>
    !IGNORED_FILES.includes(name)
  );
  const containsRun = entryNames.includes("run.json");
  if (entryNames.length > 0 && !(resume && containsRun)) {
    const hint = containsRun ? ", or finish the run in it with --resume" : "";
    throw new InputError(
      `${outputPath} is not an empty directory, and nothing is ever overwritten: choose another --out${hint}`,
    );
  }
  return Object.assign(cleanup.move(), { path });
}

function generateDefaultPath(): string {
  const timestamp = new Date().toISOString().slice(0, 19).replace("T", "_").replaceAll(":", "-");
  return join("runs", `${timestamp}_${crypto.randomUUID().slice(0, 4)}`);
}

function removeIfEmpty(directory: string): void {
  try {
    Deno.removeSync(directory);
  } catch {
    // The directory contains a run, or could not be created.
  }
}
