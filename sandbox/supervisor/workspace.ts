import { stripTypeScriptTypes } from "node:module";
import { dirname, join } from "node:path";
import { CleanupProcess } from "./cleanup_process.ts";

/** A command's private temporary directory. */
export interface Workspace {
  root: string;
  cleanupProcess: CleanupProcess;
  /** Holds the code of the guest runtimes. The core cannot write here. */
  runtime: string;
  /** Holds the plugins' private copies and the named pipes. The core can write here, and no guest can. */
  core: string;
  /** Holds the guests' writable directories. The core can neither read nor write here. */
  episodes: string;
  /** The directories of `sandbox/` that have been copied into `runtime`. */
  stagedDirectories: Set<string>;
}

export function createWorkspace(): Workspace {
  const cleanupProcess = new CleanupProcess("armlock-");
  const root = cleanupProcess.directory;
  const [runtime, core, episodes] = ["runtime", "core", "episodes"].map((name) => join(root, name));
  for (const directory of [core, episodes]) Deno.mkdirSync(directory);
  return { root, cleanupProcess, runtime, core, episodes, stagedDirectories: new Set() };
}

/** The name always has the same length, because that length affects the addresses of a Python guest's objects. */
export function createUniqueDirectory(parent: string): string {
  const path = join(parent, crypto.randomUUID().slice(-12));
  Deno.mkdirSync(path, { mode: 0o700 });
  return path;
}

/**
 * Copies directories of `sandbox/` into the workspace once, with TypeScript converted to JavaScript, and returns the
 * paths of the copies. A guest then needs no access to the installation, and Deno needs no transpiler cache.
 */
export function stageRuntimeFiles({ runtime, stagedDirectories }: Workspace, directories: string[]): string[] {
  return directories.map((directory) => {
    const [source, destination] = [join(dirname(import.meta.dirname!), directory), join(runtime, directory)];
    if (stagedDirectories.has(directory)) return destination;
    Deno.mkdirSync(destination, { recursive: true });
    for (const { name, isFile } of Deno.readDirSync(source)) {
      if (!isFile) continue;
      const text = Deno.readTextFileSync(join(source, name));
      const code = name.endsWith(".ts") ? stripTypeScriptTypes(text).replace(/("\.[\w./]+)\.ts"/g, '$1.js"') : text;
      Deno.writeTextFileSync(join(destination, name.replace(/\.ts$/, ".js")), code);
    }
    stagedDirectories.add(directory);
    return destination;
  });
}
