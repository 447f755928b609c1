// The requests that the core's workers send to the supervisor, and its replies.
import type { GuestAccess } from "./access_log.ts";

export type Language = "deno" | "python";

/** Each limit applies to one episode, or to one sequence of function calls. */
export interface Limits {
  cpuSeconds: number;
  /** Resident memory, in addition to what the runtime held before it loaded the plugin. */
  memoryBytes: number;
  /** What the plugin may write in its private directories. */
  diskBytes: number;
  /** How long the plugin may wait for its granted servers [s]. Default: 0. */
  serverWaitSeconds?: number;
  /** Overrides the default of `getSleepLimit`. */
  sleepSeconds?: number;
}

/** The installed Python modules that a fork server imports before any plugin code runs. */
export interface Preload {
  /** Dotted names. A name that is not an installed module is ignored. */
  modules: string[];
  /** Environment variables that are set during these imports. */
  environment: Record<string, string>;
}

export type Layer = "runtime" | "kernel";

export interface GuestSpec {
  language: Language;
  /** The plugin's private copy. No guest can write to it. */
  pluginDirectory: string;
  /** Whether a TypeScript guest runs each episode in a `node:vm` context, and so has no writable directory. */
  useContexts?: boolean;
  preload?: Preload;
  /** Granted absolute paths. */
  read: string[];
  /** Granted addresses, as HOST:PORT. */
  net: string[];
  limits: Limits;
  /** Confinement layers to disable, for the controls of `verify`. The supervisor refuses this in any other command. */
  without?: Layer[];
}

/** A guest with both layers disabled inherits only the variables with this prefix, so no proxy setting redirects a probe. */
export const CANARY_PREFIX = "ARMLOCK_CANARY_";

/** Indices into the numbers that a core worker shares with the supervisor for each guest. Times are `Date.now()`. */
export const SHARED_STATE = {
  /** When the oldest running episode started. */
  oldestEpisodeStart: 0,
  /** When the core began its current wait for the guest, or 0. */
  waitStart: 1,
  /** The sum of all completed waits [ms]. */
  waitedMs: 2,
  /** CPU time and waiting time that are attributed to the guest runtime, and not charged [s]. */
  runtimeSeconds: 3,
  /** Memory that is attributed to the guest runtime, and not charged [bytes]. */
  runtimeBytes: 4,
  /** What the core has read from the guest [bytes]. */
  receivedBytes: 5,
  /** 1 once the process has been given more than one episode. */
  isShared: 6,
  /** The time of the last measurement that found no violation. Only the supervisor writes it. */
  lastCheckTime: 7,
  length: 8,
} as const;

/** Threads consume the process IDs of a user or a container, without which no other guest could start. */
export const MAX_THREADS = 512;
export const MAX_STDERR_BYTES = 1 << 20;

export type LimitViolation = "cpu" | "sleep" | "server-wait" | "memory" | "oom-kill" | "threads" | "disk" | "stderr";

export interface GuestExit {
  violation?: LimitViolation;
  /** Why the sandbox failed, when the exit is not attributable to the plugin. */
  sandboxError?: string;
  /** A signal name, or "status N". */
  status: string;
  /** The end of the guest's standard error. It is untrusted. */
  stderr: string;
  /** Absent if the guest was observed, was denied nothing and used no grant. */
  access?: GuestAccess;
}

/** The runtime of a language, and what it gives every plugin. */
export interface RuntimeDescription {
  program: string;
  version: string;
  /** The versions of the installed packages, by name. */
  packages: Record<string, string>;
  readable: string[];
}

/** The paths of the named pipes that are a guest's standard input and output. */
export interface PipePaths {
  input: string;
  output: string;
}

export type Request =
  /** `workerName` identifies the thread that sends the request. */
  | { type: "launch"; id: number; spec: GuestSpec; sharedState: Float64Array; workerName: string }
  /** The guest's runtime has started: measure it, and charge all further usage to the plugin. */
  | { type: "start-metering"; id: number }
  /** Checks the limits once more, and kills the guest. */
  | { type: "stop"; id: number }
  /** The supervisor posts a RuntimeDescription on `port`, or null if that runtime cannot be used. */
  | { type: "describe-runtime"; language: Language; port: MessagePort }
  /** Serves another worker on `port`. */
  | { type: "connect"; port: MessagePort };

export type Reply =
  /** A forked guest is metered from its start, and needs no `start-metering` request. */
  | { type: "launched"; id: number; pipes: PipePaths; workingDirectory: string; isMetered: boolean }
  | { type: "metering"; id: number }
  | { type: "exited"; id: number; exit: GuestExit };

/** Returns how long a plugin may keep the core waiting in one episode without using a CPU [s]. */
export function getSleepLimit({ cpuSeconds, sleepSeconds }: Limits): number {
  return sleepSeconds ?? Math.max(2, cpuSeconds);
}
