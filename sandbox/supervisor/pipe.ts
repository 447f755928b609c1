import { join } from "node:path";
import type { PipePaths } from "./requests.ts";

const SYMBOLS = { mkfifo: { parameters: ["buffer", "u32"], result: "i32" } } as const;

let libc: Deno.DynamicLibrary<typeof SYMBOLS> | undefined;

/**
 * Creates a guest's two named pipes in `directory`, and holds both ends of each until the result is disposed of. Opening
 * a pipe therefore never blocks, so neither a guest nor the core waits forever when the other has died.
 */
export function createPipes(directory: string, prefix = ""): { paths: PipePaths } & Disposable {
  using resources = new DisposableStack();
  const [input, output] = ["input", "output"].map((name) => createPipe(join(directory, prefix + name), resources));
  const owner = resources.move();
  return { paths: { input, output }, [Symbol.dispose]: () => owner.dispose() };
}

/** Creates a named pipe and returns `path`. `resources` holds both of its ends, and then deletes it. */
export function createPipe(path: string, resources: DisposableStack): string {
  libc ??= Deno.dlopen(Deno.build.os === "darwin" ? "libSystem.dylib" : "libc.so.6", SYMBOLS);
  if (libc.symbols.mkfifo(new TextEncoder().encode(`${path}\0`), 0o600) !== 0) {
    throw new Error(`Cannot create the named pipe ${path}`);
  }
  resources.use(Deno.openSync(path, { read: true, write: true }));
  resources.defer(() => removePipe(path));
  return path;
}

function removePipe(path: string): void {
  try {
    Deno.removeSync(path);
  } catch {
    // The workspace has been deleted already.
  }
}
