import { findProgram } from "./find_program.ts";
import type { Policy } from "./policy.ts";
import { listChildPids } from "./proc.ts";

/** With `--as-pid-1` the guest is bubblewrap's direct child, so it receives the parent-death signal itself. */
const ISOLATION_OPTIONS = ["--unshare-all", "--as-pid-1", "--die-with-parent", "--cap-drop", "ALL"];
/** The number of symbolic links that Linux follows in one path. */
const MAX_SYMLINKS = 40;

/** Runs bubblewrap once, because many systems deny it namespaces. The meter must also be able to find its child. */
export function isBubblewrapUsable(): boolean {
  const program = findProgram("bwrap", "/usr/bin");
  if (!program || !listChildPids(Deno.pid)) return false;
  const args = [...ISOLATION_OPTIONS, "--ro-bind", "/", "/", "/bin/sh", "-c", ":"];
  return new Deno.Command(program, { args, clearEnv: true }).outputSync().success;
}

/**
 * Returns the prefix of an argv that runs Deno in a new mount namespace. That namespace contains only `paths`, which are
 * read-only, the policy's writable directories and its working directory.
 */
export function createBubblewrapPrefix(paths: string[], { cwd, connect, write = [] }: Policy): string[] {
  const program = findProgram("bwrap", "/usr/bin");
  if (!program) throw new Error("Cannot confine a guest with bubblewrap: there is no bwrap on PATH");
  const deno = Deno.execPath();
  return [
    [program, ...ISOLATION_OPTIONS],
    connect.length > 0 ? ["--share-net"] : [],
    createReadOnlyMountOptions([deno, ...paths], cwd),
    write.flatMap((path) => ["--bind", path, path]),
    ["--dev-bind", "/dev/null", "/dev/null"],
    ["--dev-bind", "/dev/urandom", "/dev/urandom"],
    // Deno needs nothing else from /proc.
    ["--symlink", deno, "/proc/self/exe"],
    ["--remount-ro", "/", "--"],
  ].flat();
}

/**
 * Returns the options that mount `paths` read-only and create the directory `cwd`. Symbolic links are recreated, not
 * mounted over, because programs such as a virtual environment's Python follow them to find their installation.
 */
function createReadOnlyMountOptions(paths: string[], cwd: string): string[] {
  const symlinks = new Map<string, string>();
  const realCwd = resolveRealPath(cwd, symlinks);
  const realPaths = [...new Set(paths.map((path) => resolveRealPath(path, symlinks)))];
  const mountPoints = realPaths.filter((path) => !realPaths.some((other) => path.startsWith(`${other}/`)));
  // The mounts come last, because nothing can be created inside a read-only mount.
  return [
    ["--dir", realCwd],
    ...[...symlinks].map(([path, target]) => ["--symlink", target, path]),
    ...mountPoints.map((path) => ["--ro-bind", path, path]),
  ].flat();
}

/** Resolves `path` as the kernel does, and adds each symbolic link that it follows to `symlinks`, with its target. */
function resolveRealPath(path: string, symlinks: Map<string, string>): string {
  const pendingSegments = path.split("/");
  let realPath = "";
  let symlinkCount = 0;
  while (pendingSegments.length > 0) {
    const segment = pendingSegments.shift();
    if (segment === "" || segment === ".") continue;
    const nextPath = segment === ".."
      ? realPath.slice(0, Math.max(0, realPath.lastIndexOf("/")))
      : `${realPath}/${segment}`;
    if (segment === ".." || !Deno.lstatSync(nextPath).isSymlink) {
      realPath = nextPath;
      continue;
    }
    if (++symlinkCount > MAX_SYMLINKS) {
      throw new Error(`Cannot resolve "${path}": it contains more than ${MAX_SYMLINKS} symbolic links`);
    }
    const target = Deno.readLinkSync(nextPath);
    symlinks.set(nextPath, target);
    if (target.startsWith("/")) realPath = "";
    pendingSegments.unshift(...target.split("/"));
  }
  return realPath || "/";
}
