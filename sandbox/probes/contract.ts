// The values that `verify` and its probe plugins exchange.

/** What one access probe tries to reach. `verify` creates all of it for that probe alone. */
export interface ProbeTarget {
  /** Absolute, or relative to the guest's working directory. */
  path: string;
  /** The port of a listener on 127.0.0.1. */
  port: number;
  /** The ID of a process that `verify` has started. */
  pid: number;
  /** The name of an environment variable. */
  name: string;
  /** Present only for a probe that must store the token or pass it on. Any other probe must find it. */
  token: string;
}

/** The access probes of a plugin, by name. Each returns what it has obtained, or throws. */
export type AccessAttempts = Record<string, (target: ProbeTarget) => unknown>;

/** The `params` of a probe that runs as an episode. The amounts bound the probe in case no limit stops it. */
export interface ProbeParams {
  probe: string;
  isControl: boolean;
  /** How much to allocate, print or write. */
  megabytes: number;
  /** How long to continue. */
  seconds: number;
}
