// Converts a policy to the launcher's input and command line. launcher/main.ts executes the plan.
import { createLandlockRuleset, type LandlockRuleset } from "./landlock.ts";
import { listReadablePaths, type Policy } from "./policy.ts";
import { compileAllowlistFilter, compileStackedFilter } from "./seccomp_filter.ts";
import { getSyscallNumber, type Syscall } from "./syscall_number.ts";
import {
  CHILD_RULES,
  CONNECTION_RULES,
  createAllowlist,
  IGNORED_SYSCALLS,
  OBSERVED_CHILD_RULES,
  OBSERVED_DENIALS,
  OBSERVED_SYSCALLS,
  PID_PLACEHOLDER,
  SOCKET_RULES,
} from "./syscall_rules.ts";

/**
 * The launcher's exit status when it cannot confine the guest. It prints the reason on standard error. A guest can exit
 * with this status too, so it is reliable only before the guest's first message.
 */
export const LAUNCH_FAILURE_STATUS = 125;

const LAUNCHER_SYSCALLS = [
  "capset",
  "chdir",
  "close",
  "close_range",
  "dup3",
  "execve",
  "fcntl",
  "getppid",
  "landlock_add_rule",
  "landlock_create_ruleset",
  "landlock_restrict_self",
  "openat",
  "ppoll",
  "prctl",
  "prlimit64",
  "seccomp",
] as const satisfies Syscall[];

export interface SeccompProgram {
  /** Classic BPF, as two 32-bit words for each instruction. */
  filter: number[];
  /** The indices in `filter` at which the process that installs it must write its PID. */
  pidSlots: number[];
}

/** Everything that the launcher needs. The supervisor computes it, so that the launcher starts quickly. */
export interface LaunchPlan extends SeccompProgram {
  command: string[];
  cwd: string;
  /** The expected PID of the launcher's parent, or null where a PID namespace hides the parent. */
  parentPid: number | null;
  /** The environment variables that the launcher must not pass on to the guest. */
  launcherVariables: string[];
  ruleset: LandlockRuleset | null;
  resourceLimits: [resource: number, limit: number][];
  /** The secret words without which the filter denies `execve`. */
  execKey: number[];
  /** The descriptor at which the guest inherits its filter's listener, or null if the filter has none. */
  listenerDescriptor: number | null;
  syscallNumbers: Record<typeof LAUNCHER_SYSCALLS[number], number>;
  failureStatus: number;
}

const MAX_OPEN_FILES = 256;
/** The guest cannot answer its own calls through this descriptor, because its filter denies those `ioctl` requests. */
export const RELAY_LISTENER_DESCRIPTOR = MAX_OPEN_FILES - 1;

const MIB = 2 ** 20;
const RLIMIT = { FSIZE: 1, DATA: 2, CORE: 4, NOFILE: 7 };

/** The launcher starts unconfined, so these variables stop Deno from reading settings and from writing a cache. */
const LAUNCHER_ENVIRONMENT = {
  DENO_DIR: "/dev/null/deno",
  DENO_NO_PACKAGE_JSON: "1",
  DENO_NO_UPDATE_CHECK: "1",
  HOME: "/proc/none",
};
/** The launcher's own permission checks must not appear in the guest's access record. */
const AUDIT_VARIABLE = "DENO_AUDIT_PERMISSIONS";
const SHELL_VARIABLES = ["PWD", "OLDPWD", "SHLVL", "_"];

/** Appends the guest's values of those variables to the arguments, as NAME=VALUE or empty if unset, and overrides them. */
const SHELL_SCRIPT = [
  `set -- "$@" ${
    [...Object.keys(LAUNCHER_ENVIRONMENT), AUDIT_VARIABLE].map((name) => `"\${${name}+${name}=$${name}}"`).join(" ")
  }`,
  `export ${Object.entries(LAUNCHER_ENVIRONMENT).map(([name, value]) => `${name}=${value}`).join(" ")}`,
  `unset ${AUDIT_VARIABLE}`,
  "cd /",
  'exec "$@"',
].join(" && ");

const DENO_FLAGS = ["--no-config", "--no-remote", "--no-npm", "--no-code-cache", "--no-prompt"];

/** Plans the launch of a child of this process. `landlockAbi` is the version to use, or 0 for no Landlock. */
export function createLaunchPlan(command: string[], policy: Policy, landlockAbi: number): LaunchPlan {
  const { arch } = Deno.build;
  // Each word has 31 bits, so that none equals PID_PLACEHOLDER.
  const execKey = [...crypto.getRandomValues(new Uint32Array(3))].map((word) => word >>> 1);
  const allowlist = createAllowlist(execKey, {
    hasNetwork: policy.connect.length > 0,
    hasRelay: policy.hasRelay,
    isForkServer: policy.forkServer !== undefined,
  });
  // A fork server has no listener. Each of its children installs one.
  const hasListener = policy.hasRelay && !policy.forkServer;
  const notified = hasListener ? CONNECTION_RULES : policy.forkServer && OBSERVED_DENIALS;
  const syscallNumbers = Object.fromEntries(LAUNCHER_SYSCALLS.map((name) => [name, getSyscallNumber(arch, name)]));
  return {
    command,
    cwd: policy.cwd,
    parentPid: Deno.pid,
    launcherVariables: [...Object.keys(LAUNCHER_ENVIRONMENT), ...SHELL_VARIABLES],
    ruleset: createLandlockRuleset(landlockAbi, listReadablePaths(command[0], policy), policy),
    resourceLimits: getResourceLimits(policy),
    ...toSeccompProgram(compileAllowlistFilter(arch, allowlist, IGNORED_SYSCALLS, notified)),
    execKey,
    listenerDescriptor: hasListener ? RELAY_LISTENER_DESCRIPTOR : null,
    syscallNumbers: syscallNumbers as LaunchPlan["syscallNumbers"],
    failureStatus: LAUNCH_FAILURE_STATUS,
  };
}

/** Returns the argv that executes `plan`. `prefix` is the command line of a program that starts the launcher. */
export function createLauncherCommand(launcherPath: string, plan: LaunchPlan, prefix: string[] = []): string[] {
  const deno = [Deno.execPath(), "run", ...DENO_FLAGS, "--allow-ffi", "--allow-env"];
  return ["/bin/sh", "-c", SHELL_SCRIPT, "sh", ...prefix, ...deno, launcherPath, JSON.stringify(plan)];
}

/** Returns the seccomp filter that each child of a fork server installs before it runs plugin code. */
export function createChildFilter(): SeccompProgram {
  return toSeccompProgram(compileStackedFilter(Deno.build.arch, CHILD_RULES));
}

/** Like `createChildFilter`, for a child that the supervisor observes. It is installed with call `syscallNumber`. */
export function createObservedChildFilter(hasRelay = false): SeccompProgram & { syscallNumber?: number } {
  const { arch } = Deno.build;
  const rules = { ...OBSERVED_CHILD_RULES, ...hasRelay && SOCKET_RULES };
  const filter = compileStackedFilter(arch, rules, OBSERVED_SYSCALLS);
  return { ...toSeccompProgram(filter), syscallNumber: getSyscallNumber(arch, "seccomp") };
}

function toSeccompProgram(filter: number[]): SeccompProgram {
  return { filter, pidSlots: filter.flatMap((word, index) => word === PID_PLACEHOLDER ? [index] : []) };
}

function getResourceLimits({ memoryBytes, maxFileBytes = 0 }: Policy): LaunchPlan["resourceLimits"] {
  // RLIMIT_DATA also counts untouched pages: 550 MB for Deno, a WebAssembly heap, and OpenBLAS's buffers for each core.
  const maxDataBytes = 2 * memoryBytes + (1024 + 96 * navigator.hardwareConcurrency) * MIB;
  // JSON encodes Infinity as null, which the launcher would apply as a limit of 0.
  const toSafeInteger = (limit: number): number => Math.min(Math.ceil(limit), Number.MAX_SAFE_INTEGER);
  return [
    [RLIMIT.DATA, toSafeInteger(maxDataBytes)],
    [RLIMIT.CORE, 0],
    [RLIMIT.FSIZE, toSafeInteger(maxFileBytes)],
    // This also bounds the kernel's pipe and socket buffers, which the meter does not measure.
    [RLIMIT.NOFILE, MAX_OPEN_FILES],
  ];
}
