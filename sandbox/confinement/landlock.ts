import type { Policy, ReadablePath } from "./policy.ts";
import { syscall } from "./syscall.ts";

type PathRule = [path: string, accessMask: number];

export interface LandlockRuleset {
  /** The access that is denied unless a rule allows it, as in struct landlock_ruleset_attr. */
  handledMasks: [fileAccess: number, networkAccess: number, scopes: number];
  pathRules: PathRule[];
  portRules: [port: number, accessMask: number][];
}

const EXECUTE = 1, WRITE_FILE = 2, READ_FILE = 4, READ_DIR = 8;
const REMOVE_DIR = 16, REMOVE_FILE = 32, MAKE_DIR = 128, MAKE_REG = 256, REFER = 8192, TRUNCATE = 16384;
/** ABI 1 has no REFER, so there every rename into another directory fails with EXDEV, as between two file systems. */
const WRITABLE_DIRECTORY_ACCESS = WRITE_FILE | READ_FILE | READ_DIR | REMOVE_DIR | REMOVE_FILE | MAKE_DIR | MAKE_REG |
  REFER | TRUNCATE;
const BIND_TCP = 1, CONNECT_TCP = 2;
const SCOPE_ABSTRACT_SOCKET = 1, SCOPE_SIGNAL = 2;

/** Returns the kernel's Landlock ABI version, or 0 if Landlock is absent, disabled, or denied by a container. */
export function getLandlockAbi(): number {
  const CREATE_RULESET_VERSION = 1;
  return Math.max(0, syscall("landlock_create_ruleset", 0, 0, CREATE_RULESET_VERSION));
}

/** Returns the strictest ruleset that version `abi` supports, or null for 0. Seccomp covers what old versions lack. */
export function createLandlockRuleset(
  abi: number,
  readablePaths: ReadablePath[],
  { connect: ports, write = [], forkServer, auditPipe }: Policy,
): LandlockRuleset | null {
  if (ports.length > 0 && abi < 4) {
    throw new Error(
      `Cannot limit a guest to port ${ports.join(", ")}: that needs Landlock ABI 4 (Linux 6.7), ` +
        `and this kernel has ${abi > 0 ? `ABI ${abi}` : "no Landlock"}`,
    );
  }
  if (abi === 0) return null;
  // ABI 1 has 13 file access rights. ABI 2 adds REFER, ABI 3 adds TRUNCATE, and ABI 5 adds IOCTL_DEV.
  const allFileAccess = 2 ** (13 + [2, 3, 5].filter((version) => abi >= version).length) - 1;
  const pathRules: PathRule[] = [["/dev/null", READ_FILE | WRITE_FILE], ["/dev/urandom", READ_FILE]];
  // The program and its loader need EXECUTE. The guest cannot use it, because seccomp allows only the launcher's execve.
  for (const { path, isDirectory } of readablePaths) {
    pathRules.push([path, EXECUTE | READ_FILE | (isDirectory ? READ_DIR : 0)]);
  }
  for (const path of write) pathRules.push([path, WRITABLE_DIRECTORY_ACCESS & allFileAccess]);
  if (forkServer) pathRules.push([forkServer.pipeDirectory, READ_FILE | WRITE_FILE]);
  if (auditPipe) pathRules.push([auditPipe, WRITE_FILE]);
  return {
    handledMasks: [
      allFileAccess,
      abi >= 4 ? BIND_TCP | CONNECT_TCP : 0,
      abi >= 6 ? SCOPE_ABSTRACT_SOCKET | SCOPE_SIGNAL : 0,
    ],
    pathRules,
    portRules: ports.map((port) => [port, CONNECT_TCP]),
  };
}
