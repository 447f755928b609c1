/** What the kernel layer allows one guest. */
export interface Policy {
  /** Absolute paths of files or directories that it may read. The program and the system's shared libraries are added. */
  read: string[];
  /** Absolute paths of directories below which it may create, change and delete regular files and directories. */
  write?: string[];
  /** The size to which it may grow a file [bytes]. Default: 0. */
  maxFileBytes?: number;
  /** Present for a fork server, which may then fork, and open the named pipes in `pipeDirectory` for its children. */
  forkServer?: { pipeDirectory: string };
  /** A named pipe that it may write to, for Deno's log of permission checks. */
  auditPipe?: string;
  /** TCP ports that it may connect to, on any host. If the list is empty, it cannot create a network socket. */
  connect: number[];
  /** Whether its filter passes `socket` and `connect` to the supervisor, which relays its granted connections. */
  hasRelay?: boolean;
  /** The limit on resident memory, which the supervisor enforces. The kernel enforces only a much higher limit. */
  memoryBytes: number;
  /** The initial working directory. It grants no access. */
  cwd: string;
}

export interface ReadablePath {
  path: string;
  isDirectory: boolean;
}

const MULTIARCH_TUPLE = `${Deno.build.arch}-linux-gnu`;

/** What the dynamic loader reads. The rest of /usr/lib is excluded, because programs also keep their data there. */
const LOADER_PATHS = [
  `/lib/${MULTIARCH_TUPLE}`,
  `/usr/lib/${MULTIARCH_TUPLE}`,
  "/lib64",
  "/usr/lib64",
  "/lib64/ld-linux-x86-64.so.2",
  "/lib/ld-linux-aarch64.so.1",
  "/etc/ld.so.cache",
];

/** These files resolve the names in the hosts file. DNS needs UDP, which no guest may use. */
const RESOLVER_PATHS = ["/etc/hosts", "/etc/host.conf", "/etc/nsswitch.conf"];

/** Returns every path that a guest may read, except its writable directories, /dev/null and /dev/urandom. */
export function listReadablePaths(
  program: string,
  policy: Pick<Policy, "read" | "connect" | "hasRelay">,
): ReadablePath[] {
  const systemPaths = policy.hasRelay || policy.connect.length > 0
    ? [...LOADER_PATHS, ...RESOLVER_PATHS]
    : LOADER_PATHS;
  return [
    ...systemPaths.flatMap((path) => inspectPath(path) ?? []),
    ...[program, ...policy.read].map(inspectRequiredPath),
  ];
}

function inspectPath(path: string): ReadablePath | undefined {
  try {
    return { path, isDirectory: Deno.statSync(path).isDirectory };
  } catch {
    return undefined;
  }
}

function inspectRequiredPath(path: string): ReadablePath {
  const result = path.startsWith("/") ? inspectPath(path) : undefined;
  if (!result) throw new Error(`Cannot let a guest read "${path}": it must be an absolute path that exists`);
  return result;
}
