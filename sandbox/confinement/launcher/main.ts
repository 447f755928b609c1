// The launcher is trusted: it confines its own process and then executes the guest. Each restriction applies only to the
// calling thread, and `execve` terminates all other threads. It runs once for each guest, so it is a single module, and
// the supervisor computes its plan in advance.
import type { LandlockRuleset } from "../landlock.ts";
import type { LaunchPlan } from "../plan.ts";

const AT_FDCWD = -100;
const CAPABILITY_VERSION_3 = 0x20080522;
const O_PATH_CLOEXEC = 0x280000;
const PR_SET_PDEATHSIG = 1;
const PR_SET_SECCOMP = 22;
const PR_SET_NO_NEW_PRIVS = 38;
const RLIMIT_NOFILE = 7;
const SIGKILL = 9;

const [planJson, ...savedVariables] = Deno.args;
const plan: LaunchPlan = JSON.parse(planJson);
const libc = Deno.dlopen("libc.so.6", {
  syscall: { parameters: ["i64", "i64", "i64", "i64", "i64", "i64", "i64"], result: "i32" },
  perror: { parameters: ["buffer"], result: "void" },
}).symbols;

type Argument = number | bigint | ArrayBufferView<ArrayBuffer>;

/** Keeps each buffer alive after its address has been taken, because the garbage collector does not trace addresses. */
const pinnedBuffers: Argument[] = [];

/** Converts a number to a 64-bit word, and a buffer to its address. */
function toWord(value: Argument = 0): bigint {
  if (typeof value !== "object") return BigInt(value);
  pinnedBuffers.push(value);
  return Deno.UnsafePointer.value(Deno.UnsafePointer.of(value));
}

const packWords = (...values: Argument[]) => new BigUint64Array(values.map(toWord));
const toCString = (value: string) => new TextEncoder().encode(`${value}\0`);

function syscall(name: keyof LaunchPlan["syscallNumbers"], ...[a, b, c, d, e, f]: Argument[]): number {
  const number = toWord(plan.syscallNumbers[name]);
  return libc.syscall(number, toWord(a), toWord(b), toWord(c), toWord(d), toWord(e), toWord(f));
}

/** Returns a system call's `result`. If it is negative, prints `action` with the errno, and exits. */
function checkResult(action: string, result: number): number {
  if (result >= 0) return result;
  libc.perror(toCString(`Cannot ${action}`));
  Deno.exit(plan.failureStatus);
}

function setParentDeathSignal(): void {
  checkResult("set the parent-death signal", syscall("prctl", PR_SET_PDEATHSIG, SIGKILL));
  // The kernel sends no signal if the parent has already exited. A PID namespace hides the parent's PID, but its exit
  // closes the read end of the standard error pipe, which `ppoll` reports even with an empty event mask.
  const isOrphaned = plan.parentPid === null
    ? syscall("ppoll", new Int32Array([2, 0]), 1, packWords(0, 0)) !== 0
    : syscall("getppid") !== plan.parentPid;
  if (!isOrphaned) return;
  console.error("Cannot start the guest: its parent is not the supervisor, which may have exited");
  Deno.exit(plan.failureStatus);
}

function getHardLimit(resource: number): number {
  const limits = packWords(0, 0);
  checkResult(`read resource limit ${resource}`, syscall("prlimit64", 0, resource, 0, limits));
  return Number(limits[1]);
}

function closeDescriptorsOnExec(): void {
  const CLOSE_RANGE_CLOEXEC = 4, POLLNVAL = 0x20, F_SETFD = 2, FD_CLOEXEC = 1, BATCH_SIZE = 256;
  if (syscall("close_range", 3, 0xffffffff, CLOSE_RANGE_CLOEXEC) === 0) return;
  // Linux before 5.11 lacks that flag. There may be a million descriptors to test, and `ppoll` tests a batch at a time.
  const pollEntries = new Int32Array(2 * BATCH_SIZE);
  for (let start = 3, end = Math.min(getHardLimit(RLIMIT_NOFILE), 2 ** 20); start < end; start += BATCH_SIZE) {
    for (let i = 0; i < BATCH_SIZE; i++) pollEntries[2 * i] = start + i;
    checkResult("list open descriptors", syscall("ppoll", pollEntries, BATCH_SIZE, packWords(0, 0)));
    for (let i = 0; i < BATCH_SIZE; i++) {
      if (pollEntries[2 * i + 1] >> 16 !== POLLNVAL) syscall("fcntl", start + i, F_SETFD, FD_CLOEXEC);
    }
  }
}

function applyLandlock({ handledMasks, pathRules, portRules }: LandlockRuleset): void {
  const RULE_PATH_BENEATH = 1, RULE_NET_PORT = 2;
  const attributes = packWords(...handledMasks);
  const ruleset = syscall("landlock_create_ruleset", attributes, attributes.byteLength);
  checkResult("create a Landlock ruleset", ruleset);
  for (const [path, accessMask] of pathRules) {
    const descriptor = checkResult(`open ${path}`, syscall("openat", AT_FDCWD, toCString(path), O_PATH_CLOEXEC));
    const rule = packWords(accessMask, descriptor);
    checkResult(`grant ${path}`, syscall("landlock_add_rule", ruleset, RULE_PATH_BENEATH, rule));
    syscall("close", descriptor);
  }
  for (const [port, accessMask] of portRules) {
    const rule = packWords(accessMask, port);
    checkResult(`grant port ${port}`, syscall("landlock_add_rule", ruleset, RULE_NET_PORT, rule));
  }
  checkResult("apply Landlock", syscall("landlock_restrict_self", ruleset));
}

function applySeccomp(): void {
  const SECCOMP_MODE_FILTER = 2, SET_MODE_FILTER = 1, FLAG_NEW_LISTENER = 8;
  const filter = new Uint32Array(plan.filter);
  for (const index of plan.pidSlots) filter[index] = Deno.pid;
  const program = packWords(filter.length / 2, filter);
  const { listenerDescriptor } = plan;
  const result = listenerDescriptor === null
    ? syscall("prctl", PR_SET_SECCOMP, SECCOMP_MODE_FILTER, program)
    : syscall("seccomp", SET_MODE_FILTER, FLAG_NEW_LISTENER, program);
  checkResult("apply the seccomp filter", result);
  if (listenerDescriptor !== null) {
    checkResult("keep the seccomp listener", syscall("dup3", result, listenerDescriptor));
  }
}

function getGuestEnvironment(): string[] {
  return Object.entries(Deno.env.toObject())
    .filter(([name]) => !plan.launcherVariables.includes(name))
    .map(([name, value]) => `${name}=${value}`)
    .concat(savedVariables.filter(Boolean));
}

const argv = packWords(...plan.command.map(toCString), 0);
const environment = packWords(...getGuestEnvironment().map(toCString), 0);

setParentDeathSignal();
checkResult(`change directory to ${plan.cwd}`, syscall("chdir", toCString(plan.cwd)));
closeDescriptorsOnExec();
// With no_new_privs, `execve` does not restore the dropped capabilities, even for root.
checkResult("set no_new_privs", syscall("prctl", PR_SET_NO_NEW_PRIVS, 1));
checkResult("drop capabilities", syscall("capset", packWords(CAPABILITY_VERSION_3), packWords(0, 0, 0)));
if (plan.ruleset) applyLandlock(plan.ruleset);
for (const [resource, requestedLimit] of plan.resourceLimits) {
  const limit = Math.min(requestedLimit, getHardLimit(resource));
  checkResult(`set resource limit ${resource}`, syscall("prlimit64", 0, resource, packWords(limit, limit)));
}
applySeccomp();
checkResult(`execute ${plan.command[0]}`, syscall("execve", argv[0], argv, environment, ...plan.execKey));
