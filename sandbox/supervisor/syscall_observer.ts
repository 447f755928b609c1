// Observes a Python guest through its system calls. The observer decides nothing: a call on a path continues to Landlock
// or to bubblewrap's mounts, the relay answers those that open a granted connection, and every other call that it receives
// fails as it would without an observer.
import { existsSync } from "node:fs";
import { readMainThreadSeconds } from "../confinement/meter.ts";
import { readProcLink } from "../confinement/proc.ts";
import { type Answer, type Notification, readMemory, SeccompListener } from "../confinement/seccomp_listener.ts";
import { getSyscallNumber, type Syscall } from "../confinement/syscall_number.ts";
import { OBSERVED_DENIALS, OBSERVED_SYSCALLS } from "../confinement/syscall_rules.ts";
import { AccessLog, type AccessObserver, type GuestAccess, type Operation } from "./access_log.ts";
import type { NetworkRelay } from "./network_relay.ts";
import type { FileOperation, PathClassifier } from "./path_classifier.ts";
import { isRoutineAccess } from "./routine_access.ts";
import { AF_NETLINK, readAddress } from "./socket_address.ts";

const EPERM = 1, AT_FDCWD = -100, O_WRITE_FLAGS = 0x243, O_PATH = 0x200000;
/** An upper estimate of the time to wake the supervisor for one call, when it is idle. */
const WAKEUP_SECONDS = 200e-6;

/** The argument indices of each path of a call, and of the directory descriptor to which that path is relative. */
const PATH_ARGUMENTS: Partial<Record<Syscall, [path: number, directory?: number][]>> = {
  open: [[0]],
  openat: [[1, 0]],
  creat: [[0]],
  truncate: [[0]],
  mkdir: [[0]],
  mkdirat: [[1, 0]],
  rmdir: [[0]],
  unlink: [[0]],
  unlinkat: [[1, 0]],
  rename: [[0], [1]],
  renameat: [[1, 0], [3, 2]],
  renameat2: [[1, 0], [3, 2]],
};

const SYSCALLS_BY_NUMBER = new Map(
  (Object.keys(OBSERVED_SYSCALLS) as Syscall[]).map((name) => [getSyscallNumber(Deno.build.arch, name), name]),
);
const decoder = new TextDecoder();

export class SyscallObserver implements AccessObserver {
  readonly reportedBytes = 0;
  readonly #listener: SeccompListener;
  readonly #paths: PathClassifier;
  readonly #pid: number;
  readonly #relay: NetworkRelay | undefined;
  readonly #log = new AccessLog();
  /** Whether the guest has asked for a socket, and has named no address since. */
  #hasUnusedSocket = false;
  #recentCallCount = 0;
  #supervisorSeconds: number;
  #waitedSeconds = 0;

  /** `listenerDescriptor` is a descriptor of process `pid`. */
  constructor(pid: number, listenerDescriptor: number, paths: PathClassifier, relay?: NetworkRelay) {
    this.#pid = pid;
    this.#relay = relay;
    this.#paths = paths;
    this.#supervisorSeconds = readMainThreadSeconds();
    this.#listener = new SeccompListener(pid, listenerDescriptor, (call) => this.#handleCall(call));
  }

  getWaitedSeconds(): number {
    return this.#waitedSeconds;
  }

  /** A call waits only while the supervisor's thread is busy or waking, so that time bounds the guest's waiting. */
  poll(): void {
    // The supervisor may have been busy since before a call that is still pending.
    this.#listener.answerPendingCall();
    const supervisorSeconds = readMainThreadSeconds();
    if (this.#recentCallCount > 0) {
      this.#waitedSeconds += supervisorSeconds - this.#supervisorSeconds + this.#recentCallCount * WAKEUP_SECONDS;
    }
    this.#recentCallCount = 0;
    this.#supervisorSeconds = supervisorSeconds;
  }

  finish(): GuestAccess | undefined {
    if (this.#hasUnusedSocket) this.#log.add("denied", "connect", "(a socket, without an address)");
    return this.#log.getResult();
  }

  [Symbol.dispose](): void {
    this.#listener[Symbol.dispose]();
  }

  #handleCall(call: Notification): Answer {
    const { threadId, args } = call;
    const name = SYSCALLS_BY_NUMBER.get(call.syscallNumber)!;
    this.#recentCallCount++;
    if (name in PATH_ARGUMENTS) {
      this.#recordPaths(name, call);
      return name in OBSERVED_DENIALS ? -EPERM : "continue";
    }
    switch (name) {
      // If this call failed, the guest would never name its address. The placeholder is not a socket.
      case "socket":
        // To resolve a granted name, glibc tries to list the network interfaces.
        if (this.#relay && toInteger(args[0]) === AF_NETLINK) return -EPERM;
        this.#hasUnusedSocket = true;
        return this.#relay?.createSocket(call) ?? "placeholder";
      case "setsockopt":
        return this.#hasUnusedSocket ? 0 : -EPERM;
      case "connect":
      case "bind":
      case "sendto": {
        const [address, length] = name === "sendto" ? [args[4], args[5]] : [args[1], args[2]];
        this.#hasUnusedSocket = false;
        const target = readAddress(threadId, address, length);
        const grant = name === "connect" ? this.#relay?.findGrant(target) : undefined;
        if (grant === undefined) return this.#deny(name === "bind" ? "listen" : "connect", target);
        const answer = this.#relay!.connect(this.#pid, call, target);
        if (answer instanceof Promise) this.#log.add("granted", "connect", grant);
        return answer;
      }
      case "execve":
      case "execveat":
        return this.#deny("execute", readString(threadId, args[name === "execve" ? 0 : 1]) || "(a descriptor)");
      default:
        return this.#deny("execute", "(a new process)");
    }
  }

  #deny(operation: Operation, target: string): Answer {
    this.#log.add(isRoutineAccess(operation, target) ? "routine" : "denied", operation, target);
    return -EPERM;
  }

  #recordPaths(name: Syscall, { threadId, args }: Notification): void {
    for (const [pathIndex, directoryIndex] of PATH_ARGUMENTS[name]!) {
      let operation: FileOperation = "write";
      if (name === "open" || name === "openat") {
        const flags = toInteger(args[pathIndex + 1]);
        // Such a descriptor gives no access to the file's content.
        if (flags & O_PATH) return;
        if ((flags & O_WRITE_FLAGS) === 0) operation = "read";
      }
      let path = readString(threadId, args[pathIndex]);
      if (path === "") continue;
      if (path !== undefined && !path.startsWith("/")) {
        const directory = directoryIndex === undefined ? AT_FDCWD : toInteger(args[directoryIndex]);
        const base = readProcLink(directory === AT_FDCWD ? `${threadId}/cwd` : `${threadId}/fd/${directory}`);
        path = base?.startsWith("/") ? `${base}/${path}` : undefined;
      }
      if (path === undefined) this.#deny(operation, "(an unreadable path)");
      // `os.makedirs` also creates the directories that exist.
      else if (!(name.startsWith("mkdir") && existsSync(path))) this.#paths.record(this.#log, operation, path);
    }
  }
}

function toInteger(argument: bigint): number {
  return Number(BigInt.asIntN(32, argument));
}

/** Returns undefined if there is no terminated string at `address`. */
function readString(threadId: number, address: bigint): string | undefined {
  const bytes = readMemory(threadId, address);
  const length = bytes.indexOf(0);
  return length < 0 ? undefined : decoder.decode(bytes.subarray(0, length));
}
