// Receives the system calls that a guest's seccomp filter passes to the supervisor, as in seccomp_unotify(2). The calling
// thread waits until it is answered. If the listener is closed, such calls fail with ENOSYS.
import { syscall } from "./syscall.ts";

const IOCTL = { receive: 0xc0502100, send: 0xc0182101, addDescriptor: 0x40182103 };
const FLAG_CONTINUE = 1;
const EPOLL_CTL_ADD = 1, EPOLL_CTL_DEL = 2, POLLIN = 1, POLLHUP = 16, O_CLOEXEC = 0x80000, AT_FDCWD = -100, EFAULT = 14;
const PATH_MAX = 4096;
/** One turn answers calls for at most this long, and then yields to the timers that meter the guests. */
const MAX_TURN_MS = 2;
/** Calls come in bursts. Waiting this long for the next one is cheaper than a round trip through another thread. */
const LINGER_NANOSECONDS = 100_000n;
const IDLE_TIMEOUT_MS = 100;

export interface Notification {
  threadId: number;
  syscallNumber: number;
  args: BigUint64Array;
}

/**
 * "continue" lets the other filters and Landlock decide. "placeholder" returns a new read-only descriptor of /dev/null.
 * `descriptor` is moved to the guest and returned. A number is the result of the call, which is then not executed: 0, or
 * a negated errno. With a promise, the calling thread waits while other calls are answered.
 */
export type Answer = "continue" | "placeholder" | { descriptor: number } | number | Promise<number>;

const SYMBOLS = { poll: { parameters: ["buffer", "u64", "i32"], result: "i32", nonblocking: true } } as const;

/** struct seccomp_notif, and its response. The latter is also large enough for struct seccomp_notif_addfd. */
const request = new BigUint64Array(10), response = new BigUint64Array(3);
const requestWords = new Int32Array(request.buffer), responseWords = new Int32Array(response.buffer);
const requestArguments = request.subarray(4);
const memory = new Uint8Array(PATH_MAX);
const localVector = new BigUint64Array(2), remoteVector = new BigUint64Array(2);
const lingerTimeout = new BigInt64Array(2), ZERO_TIMEOUT = new BigInt64Array(2);

const listeners = new Set<SeccompListener>();
let shared: { epoll: number; nullDevice: number; libc: Deno.DynamicLibrary<typeof SYMBOLS> } | undefined;
let isServing = false;

/** Returns whether this process may take the descriptors of process `pid` and read its memory. Containers may deny both. */
export function canInspectProcess(pid: number): boolean {
  const descriptor = copyDescriptor(pid, 2);
  if (descriptor < 0) return false;
  syscall("close", descriptor);
  return copyMemory(pid, 0n, 1) === -EFAULT;
}

/** Returns up to `length` bytes at `address` in a thread's memory. The result is valid until the next call. */
export function readMemory(threadId: number, address: bigint, length = PATH_MAX): Uint8Array {
  return memory.subarray(0, Math.max(0, copyMemory(threadId, address, Math.min(length, PATH_MAX))));
}

export class SeccompListener {
  readonly descriptor: number;
  readonly #handleCall: (notification: Notification) => Answer;

  /** Copies the listener that is descriptor `guestDescriptor` of process `pid`. That process must then close its own. */
  constructor(pid: number, guestDescriptor: number, handleCall: (notification: Notification) => Answer) {
    this.descriptor = copyDescriptor(pid, guestDescriptor);
    if (this.descriptor < 0) throw new Error(`Cannot take the seccomp listener of a guest: errno ${-this.descriptor}`);
    this.#handleCall = handleCall;
    shared ??= {
      epoll: syscall("epoll_create1", O_CLOEXEC),
      nullDevice: syscall("openat", AT_FDCWD, new TextEncoder().encode("/dev/null\0"), O_CLOEXEC),
      libc: Deno.dlopen("libc.so.6", SYMBOLS),
    };
    syscall("epoll_ctl", shared.epoll, EPOLL_CTL_ADD, this.descriptor, new Uint32Array([POLLIN, 0, 0, 0]));
    listeners.add(this);
    if (!isServing) serveListeners();
  }

  answerPendingCall(): void {
    const entry = new Int32Array([this.descriptor, POLLIN]);
    if (!listeners.has(this) || syscall("ppoll", entry, 1, ZERO_TIMEOUT) <= 0) return;
    if (entry[1] >> 16 & POLLIN) this.answerCall();
  }

  /** Call this only when the descriptor is readable, because it blocks otherwise. */
  answerCall(): void {
    request.fill(0n);
    if (syscall("ioctl", this.descriptor, IOCTL.receive, request) < 0) return;
    const id = request[0];
    const answer = this.#handleCall({
      threadId: requestWords[2],
      syscallNumber: requestWords[4],
      args: requestArguments,
    });
    if (answer instanceof Promise) answer.then((result) => listeners.has(this) && this.#sendAnswer(id, result));
    else this.#sendAnswer(id, answer);
  }

  #sendAnswer(id: bigint, answer: Awaited<Answer>): void {
    response.fill(0n)[0] = id;
    if (answer === "placeholder" || typeof answer === "object") {
      const descriptor = responseWords[3] = answer === "placeholder" ? shared!.nullDevice : answer.descriptor;
      answer = syscall("ioctl", this.descriptor, IOCTL.addDescriptor, response);
      if (descriptor !== shared!.nullDevice) syscall("close", descriptor);
      responseWords[3] = 0;
    }
    if (answer === "continue") responseWords[5] = FLAG_CONTINUE;
    else if (answer < 0) responseWords[4] = answer;
    else responseWords[2] = answer;
    syscall("ioctl", this.descriptor, IOCTL.send, response);
  }

  [Symbol.dispose](): void {
    if (!listeners.delete(this)) return;
    syscall("epoll_ctl", shared!.epoll, EPOLL_CTL_DEL, this.descriptor);
    syscall("close", this.descriptor);
  }
}

/** One background thread waits for all listeners, through their epoll instance. */
async function serveListeners(): Promise<void> {
  isServing = true;
  const pollEntry = new Int32Array([shared!.epoll, POLLIN]);
  while (listeners.size > 0) {
    if (await shared!.libc.symbols.poll(pollEntry, 1n, IDLE_TIMEOUT_MS) > 0) answerPendingCalls();
  }
  isServing = false;
}

/** Answers the listeners in turn, one call each. */
function answerPendingCalls(): void {
  const deadline = performance.now() + MAX_TURN_MS;
  do {
    const polled = [...listeners];
    const entries = new Int32Array(polled.flatMap(({ descriptor }) => [descriptor, POLLIN]));
    lingerTimeout[1] = LINGER_NANOSECONDS;
    if (polled.length === 0 || syscall("ppoll", entries, polled.length, lingerTimeout) <= 0) return;
    polled.forEach((listener, index) => {
      const events = entries[2 * index + 1] >> 16;
      if (events & POLLIN) listener.answerCall();
      else if (events & POLLHUP) listener[Symbol.dispose]();
    });
  } while (performance.now() < deadline);
}

/** Returns a copy of a descriptor of process `pid`, or a negated errno. */
export function copyDescriptor(pid: number, descriptor: number): number {
  const process = syscall("pidfd_open", pid);
  if (process < 0) return process;
  const copy = syscall("pidfd_getfd", process, descriptor);
  syscall("close", process);
  return copy;
}

function copyMemory(threadId: number, address: bigint, length: number): number {
  localVector[0] ||= Deno.UnsafePointer.value(Deno.UnsafePointer.of(memory));
  remoteVector[0] = address;
  localVector[1] = remoteVector[1] = BigInt(length);
  return syscall("process_vm_readv", threadId, localVector, 1, remoteVector, 1);
}
