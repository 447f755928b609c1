// The system calls that a guest may make, and the conditions on their arguments.
import type { Syscall } from "./syscall_number.ts";

/** Holds when one 32-bit word of an argument, after `mask` is applied, equals one of `values`. */
export interface Condition {
  argumentIndex: number;
  values: number[];
  mask?: number;
  /** The default is the low word, which is all that the kernel reads of an `int` argument. */
  isHighWord?: boolean;
  /** Whether the word must equal none of `values` instead. */
  isNegated?: boolean;
}

/** Maps a call to its cases. It matches when all conditions of one case hold: `[[]]` always matches, and `[]` never. */
export type SyscallRules = Partial<Record<Syscall, Condition[][]>>;

/** The process that installs a filter replaces this value with its own PID. */
export const PID_PLACEHOLDER = 0xfffffff0;

function isOneOf(argumentIndex: number, ...values: number[]): Condition {
  return { argumentIndex, values };
}

function hasMaskedValue(argumentIndex: number, mask: number, ...values: number[]): Condition {
  return { argumentIndex, mask, values };
}

function lacksFlags(argumentIndex: number, flags: number): Condition {
  return hasMaskedValue(argumentIndex, flags, 0);
}

function isNullPointer(argumentIndex: number): Condition[] {
  return [isOneOf(argumentIndex, 0), { argumentIndex, values: [0], isHighWord: true }];
}

/** These calls only read state, or affect only the guest's own process and its open descriptors. */
// deno-fmt-ignore
const UNRESTRICTED_SYSCALLS: Syscall[] = [
  "read", "readv", "pread64", "preadv", "write", "writev", "pwrite64", "pwritev", "lseek",
  "ftruncate", "close", "dup", "dup2", "dup3",
  "stat", "lstat", "fstat", "newfstatat", "statx", "access", "faccessat", "faccessat2", "readlink", "readlinkat",
  "getdents64", "getcwd", "chdir", "fchdir",
  "brk", "munmap", "mremap", "mprotect", "pkey_alloc", "pkey_free", "pkey_mprotect",
  "futex", "set_robust_list", "set_tid_address", "rseq", "arch_prctl", "exit", "exit_group", "restart_syscall",
  "sched_yield", "sched_getaffinity", "sched_getparam", "sched_getscheduler", "sched_get_priority_min",
  "sched_get_priority_max", "getcpu",
  "rt_sigaction", "rt_sigprocmask", "rt_sigreturn", "rt_sigpending", "rt_sigsuspend", "rt_sigtimedwait", "sigaltstack",
  "pause", "alarm", "getitimer", "setitimer",
  "clock_gettime", "clock_getres", "clock_nanosleep", "nanosleep", "gettimeofday", "time", "times",
  "timerfd_create", "timerfd_settime", "timerfd_gettime",
  "poll", "ppoll", "select", "pselect6", "epoll_create1", "epoll_ctl", "epoll_wait", "epoll_pwait", "eventfd2",
  "pipe", "pipe2", "recvfrom", "recvmsg", "shutdown", "getsockname", "getpeername", "getsockopt",
  "getpid", "getppid", "gettid", "getuid", "geteuid", "getgid", "getegid", "getrlimit", "getrusage",
  "getrandom", "uname", "sysinfo",
];

const O_WRONLY = 1, O_RDWR = 2, O_ACCMODE = 3, O_TRUNC = 0x200, O_ASYNC = 0x2000;
const MAP_SHARED = 1, MAP_ANONYMOUS = 0x20, MAP_GROWSDOWN = 0x100, MAP_HUGETLB = 0x40000;
const AF_UNIX = 1, AF_INET = 2, AF_INET6 = 10, SOCK_STREAM = 1, SOCK_NONBLOCK_CLOEXEC = 0x80800;
const SOL_SOCKET = 1, IPPROTO_TCP = 6, MSG_FASTOPEN = 0x20000000;
const F_SETFL = 4, CLOSE_RANGE_UNSHARE = 2;

/** The flags that make a thread: CLONE_VM, FS, FILES, SIGHAND and THREAD. */
const CLONE_THREAD_FLAGS = 0x10f00;
/** Flags that may have any value: CLONE_SYSVSEM, SETTLS, PARENT_SETTID, CHILD_CLEARTID, DETACHED and CHILD_SETTID. */
const CLONE_OPTIONAL_FLAGS = 0x17c0000;

const IOCTL_REQUESTS = {
  TCGETS: 0x5401,
  TCGETS2: 0x802c542a,
  TIOCGWINSZ: 0x5413,
  FIONREAD: 0x541b,
  FIONBIO: 0x5421,
  FIONCLEX: 0x5450,
  FIOCLEX: 0x5451,
};
/** Locks and leases are excluded because they can block other processes, and F_SETOWN because it can signal them. */
const FCNTL_COMMANDS = { DUPFD: 0, GETFD: 1, SETFD: 2, GETFL: 3, DUPFD_CLOEXEC: 1030 };
const PRCTL_OPTIONS = { SET_NAME: 15, GET_NAME: 16, SET_VMA: 0x53564d41 };
/** MADV_PAGEOUT is excluded because it moves memory out of the resident set, which is what the meter measures. */
const MADVISE_OPTIONS = {
  NORMAL: 0,
  RANDOM: 1,
  SEQUENTIAL: 2,
  WILLNEED: 3,
  DONTNEED: 4,
  FREE: 8,
  DONTFORK: 10,
  DOFORK: 11,
  HUGEPAGE: 14,
  NOHUGEPAGE: 15,
  DONTDUMP: 16,
  DODUMP: 17,
  WIPEONFORK: 18,
};
const SOCKET_OPTIONS = { REUSEADDR: 2, KEEPALIVE: 9, LINGER: 13, RCVTIMEO: 20, SNDTIMEO: 21 };
const TCP_OPTIONS = { NODELAY: 1, KEEPIDLE: 4, KEEPINTVL: 5, KEEPCNT: 6, QUICKACK: 12, USER_TIMEOUT: 18 };

const IS_STREAM_SOCKET = hasMaskedValue(1, ~SOCK_NONBLOCK_CLOEXEC, SOCK_STREAM);

/** Landlock checks opens for reading and writing, but not access mode 3, nor O_RDONLY with O_TRUNC before ABI 3. */
function createOpenCases(flagsIndex: number): Condition[][] {
  return [[lacksFlags(flagsIndex, O_ACCMODE | O_TRUNC)], [hasMaskedValue(flagsIndex, O_ACCMODE, O_WRONLY, O_RDWR)]];
}

/** The calls that open a connection. Landlock checks the port only on a plain TCP socket, so MPTCP is denied. */
export const CONNECTION_RULES: SyscallRules = {
  socket: [[isOneOf(0, AF_INET, AF_INET6), IS_STREAM_SOCKET, isOneOf(2, 0, IPPROTO_TCP)]],
  connect: [[]],
};

/** The calls that use a connection. TCP Fast Open is denied, because it connects without `connect`. */
export const SOCKET_RULES: SyscallRules = {
  sendmsg: [[lacksFlags(2, MSG_FASTOPEN)]],
  setsockopt: [
    [isOneOf(1, SOL_SOCKET), isOneOf(2, ...Object.values(SOCKET_OPTIONS))],
    [isOneOf(1, IPPROTO_TCP), isOneOf(2, ...Object.values(TCP_OPTIONS))],
  ],
};

const OWNER_PERMISSIONS = 0o700, RENAME_WHITEOUT = 4;

/**
 * Landlock, or bubblewrap's read-only mounts, confine these calls to the writable directories. No call creates a link
 * or a special file, and every directory stays accessible to its owner, so the supervisor can measure and delete all.
 */
const DIRECTORY_RULES: SyscallRules = {
  mkdir: [[hasMaskedValue(1, OWNER_PERMISSIONS, OWNER_PERMISSIONS)]],
  mkdirat: [[hasMaskedValue(2, OWNER_PERMISSIONS, OWNER_PERMISSIONS)]],
  umask: [[lacksFlags(0, OWNER_PERMISSIONS)]],
  rmdir: [[]],
  unlink: [[]],
  unlinkat: [[]],
  rename: [[]],
  renameat: [[]],
  renameat2: [[lacksFlags(4, RENAME_WHITEOUT)]],
};

const F_SETLK = 6, F_SETLKW = 7;

/**
 * These calls return 0 and do nothing. Libraries treat their failure as fatal, and Landlock cannot confine them. An
 * episode is one process whose files are discarded, so it needs no locks, durability, file attributes or CPU affinity.
 */
export const IGNORED_SYSCALLS: SyscallRules = {
  chmod: [[]],
  fchmod: [[]],
  fchmodat: [[]],
  // A call without times fails. Python's `Path.touch` makes that call first, and creates the file only if it fails.
  utimensat: isNullPointer(2).map((condition) => [{ ...condition, isNegated: true }]),
  listxattr: [[]],
  llistxattr: [[]],
  flistxattr: [[]],
  flock: [[]],
  fcntl: [[isOneOf(1, F_SETLK, F_SETLKW)]],
  fsync: [[]],
  fdatasync: [[]],
  msync: [[]],
  sched_setaffinity: [[]],
};

/** The rules that FORK_SERVER_RULES relaxes. Each child of a fork server stacks them on the server's filter. */
const SINGLE_PROCESS_RULES: SyscallRules = {
  clone: [[hasMaskedValue(0, ~CLONE_OPTIONAL_FLAGS, CLONE_THREAD_FLAGS)]],
  kill: [[isOneOf(0, PID_PLACEHOLDER)]],
  tgkill: [[isOneOf(0, PID_PLACEHOLDER)]],
  prctl: [[isOneOf(0, ...Object.values(PRCTL_OPTIONS))]],
  wait4: [],
  seccomp: [],
};

const SIGCHLD = 17, PR_SET_PDEATHSIG = 1, PR_SET_SECCOMP = 22;
const SECCOMP_SET_MODE_FILTER = 1, SECCOMP_FILTER_FLAG_NEW_LISTENER = 8;

/** Signals are unrestricted, because a child must be able to signal itself and its PID is not known in advance. */
const FORK_SERVER_RULES: SyscallRules = {
  clone: [[hasMaskedValue(0, ~CLONE_OPTIONAL_FLAGS, CLONE_THREAD_FLAGS, SIGCHLD)]],
  kill: [[]],
  tgkill: [[]],
  prctl: [[isOneOf(0, ...Object.values(PRCTL_OPTIONS), PR_SET_PDEATHSIG, PR_SET_SECCOMP)]],
  wait4: [[]],
  seccomp: [[isOneOf(0, SECCOMP_SET_MODE_FILTER), isOneOf(1, SECCOMP_FILTER_FLAG_NEW_LISTENER)]],
};

function matchAlways(names: Syscall[]): SyscallRules {
  return Object.fromEntries(names.map((name) => [name, [[]]]));
}

/**
 * The denied calls that an access record shows. An errno from one filter takes precedence over a notification from
 * another, so a fork server's filter returns a notification for them. It has no listener, so they fail with ENOSYS.
 */
// deno-fmt-ignore
export const OBSERVED_DENIALS = matchAlways([
  "socket", "setsockopt", "connect", "bind", "clone", "fork", "vfork", "execve", "execveat", "creat", "truncate",
]);

/** What the filter of a fork server's child allows among the calls that it lists. */
export const CHILD_RULES: SyscallRules = {
  ...Object.fromEntries(Object.keys(OBSERVED_DENIALS).map((name) => [name, []])),
  ...SINGLE_PROCESS_RULES,
};

/** The calls that an observed child passes to the supervisor, unless OBSERVED_CHILD_RULES allows them. */
export const OBSERVED_SYSCALLS: SyscallRules = {
  ...OBSERVED_DENIALS,
  ...matchAlways(["open", "openat", "mkdir", "mkdirat", "rmdir", "unlink", "unlinkat"]),
  ...matchAlways(["rename", "renameat", "renameat2", "sendto"]),
};

export const OBSERVED_CHILD_RULES: SyscallRules = { ...CHILD_RULES, sendto: [isNullPointer(4)] };

/** `execKey` is three secret words that the launcher passes in the unused arguments of `execve`. */
export function createAllowlist(
  execKey: number[],
  { hasNetwork = false, hasRelay = false, isForkServer = false } = {},
): SyscallRules {
  return {
    ...matchAlways(UNRESTRICTED_SYSCALLS),
    ...DIRECTORY_RULES,
    ...(isForkServer ? FORK_SERVER_RULES : SINGLE_PROCESS_RULES),
    open: createOpenCases(1),
    openat: createOpenCases(2),
    // A thread with a descriptor table of its own could hold files that the meter does not find.
    close_range: [[lacksFlags(2, CLOSE_RANGE_UNSHARE)]],
    // Shared anonymous pages stay allocated after they leave the resident set. RLIMIT_DATA does not count mappings
    // with MAP_GROWSDOWN or MAP_HUGETLB.
    mmap: [[
      lacksFlags(3, MAP_GROWSDOWN | MAP_HUGETLB),
      hasMaskedValue(3, MAP_SHARED | MAP_ANONYMOUS, 0, MAP_SHARED, MAP_ANONYMOUS),
    ]],
    madvise: [[isOneOf(2, ...Object.values(MADVISE_OPTIONS))]],
    // A second execve would reset the peak resident size and, if a thread made it, clear the parent-death signal.
    execve: [execKey.map((word, index) => isOneOf(3 + index, word))],
    prlimit64: [[isOneOf(0, 0, PID_PLACEHOLDER), ...isNullPointer(2)]],
    ioctl: [[isOneOf(1, ...Object.values(IOCTL_REQUESTS))]],
    fcntl: [[isOneOf(1, ...Object.values(FCNTL_COMMANDS))], [isOneOf(1, F_SETFL), lacksFlags(2, O_ASYNC)]],
    // Event loops use a socket pair for wakeups. A datagram socket could also send to any named socket.
    socketpair: [[isOneOf(0, AF_UNIX), IS_STREAM_SOCKET]],
    sendto: [[lacksFlags(3, MSG_FASTOPEN)]],
    ...(hasNetwork ? CONNECTION_RULES : {}),
    ...(hasNetwork || hasRelay ? SOCKET_RULES : {}),
  };
}
