import type { Usage } from "../confinement/meter.ts";
import { getSleepLimit, type Limits, type LimitViolation, MAX_THREADS, SHARED_STATE } from "./requests.ts";

/** A longer interval between two checks means that Armlock was suspended, as by Ctrl-Z or a closed laptop. */
export const MAX_CHECK_INTERVAL_MS = 250;
/** The address space that the runtime may reserve after its start, mostly for MuJoCo's WebAssembly heap. */
const RUNTIME_RESERVATION_BYTES = 512 << 20;

/** The limits on starting a runtime and importing installed libraries. No plugin code runs during that time. */
export const STARTUP_LIMITS: Limits = {
  cpuSeconds: 300,
  sleepSeconds: 120,
  memoryBytes: Infinity,
  diskBytes: Infinity,
};

export const ZERO_USAGE: Usage = {
  cpuSeconds: 0,
  runnableSeconds: 0,
  residentBytes: 0,
  peakBytes: 0,
  dataBytes: 0,
  threadCount: 0,
};

interface Sample extends Pick<Usage, "cpuSeconds" | "runnableSeconds"> {
  time: number;
  waitedSeconds: number;
  coreQueuedSeconds: number;
}

/**
 * Compares one guest's usage with its limits. All that the process has used since its oldest running episode started
 * counts against the limits of one episode, so no episode of a shared process can exceed a limit undetected.
 */
export class UsageMonitor {
  readonly #limits: Limits;
  readonly #baseline: Usage;
  readonly #sharedState: Float64Array;
  readonly #readCoreQueuedSeconds: () => number;
  /** The first sample is the last one that was taken before the oldest running episode started. */
  readonly #samples: Sample[];
  #suspendedMs = 0;

  /**
   * @param baseline The usage at time `now`, which is not charged.
   * @param readCoreQueuedSeconds Gives the time that the guest's core worker has spent in a run queue.
   */
  constructor(
    limits: Limits,
    baseline: Usage,
    sharedState: Float64Array,
    now: number,
    readCoreQueuedSeconds: () => number,
  ) {
    this.#limits = limits;
    this.#baseline = baseline;
    this.#sharedState = sharedState;
    this.#readCoreQueuedSeconds = readCoreQueuedSeconds;
    this.#samples = [this.#takeSample(baseline, now)];
  }

  findViolation(usage: Usage, now: number): LimitViolation | undefined {
    if (usage.threadCount > MAX_THREADS) return "threads";
    return this.#exceedsMemoryLimit(usage) ? "memory" : this.#findTimeViolation(usage, now);
  }

  #exceedsMemoryLimit({ peakBytes, dataBytes }: Usage): boolean {
    const { memoryBytes } = this.#limits;
    if (peakBytes - this.#baseline.residentBytes - this.#sharedState[SHARED_STATE.runtimeBytes] > memoryBytes) {
      return true;
    }
    // Memory that one episode has reserved and not touched could make an allocation fail in another.
    return this.#sharedState[SHARED_STATE.isShared] === 1 &&
      dataBytes - this.#baseline.dataBytes > memoryBytes + RUNTIME_RESERVATION_BYTES;
  }

  #findTimeViolation(usage: Usage, now: number): LimitViolation | undefined {
    const samples = this.#samples;
    this.#suspendedMs += Math.max(0, now - samples.at(-1)!.time - MAX_CHECK_INTERVAL_MS);
    const last = this.#takeSample(usage, now);
    samples.push(last);
    while (samples.length > 1 && samples[1].time <= this.#sharedState[SHARED_STATE.oldestEpisodeStart]) samples.shift();
    const [first] = samples;
    const runtimeSeconds = this.#sharedState[SHARED_STATE.runtimeSeconds];

    const cpuSeconds = last.cpuSeconds - first.cpuSeconds;
    if (cpuSeconds - runtimeSeconds > this.#limits.cpuSeconds) return "cpu";
    // On a busy machine the guest waits in a run queue, its helper threads wait about as long, and the core waits there
    // before it reads a reply. None of that time is sleep.
    const runnableSeconds = last.runnableSeconds - first.runnableSeconds;
    const queuedSeconds = Math.max(0, runnableSeconds - cpuSeconds) + last.coreQueuedSeconds - first.coreQueuedSeconds;
    const sleepSeconds = last.waitedSeconds - first.waitedSeconds - runnableSeconds - queuedSeconds;
    return sleepSeconds - runtimeSeconds > getSleepLimit(this.#limits) ? "sleep" : undefined;
  }

  #takeSample({ cpuSeconds, runnableSeconds }: Usage, time: number): Sample {
    const completedMs = this.#sharedState[SHARED_STATE.waitedMs];
    const waitStart = this.#sharedState[SHARED_STATE.waitStart];
    const waitedSeconds = (completedMs + (waitStart ? time - waitStart : 0) - this.#suspendedMs) / 1000;
    return { time, cpuSeconds, runnableSeconds, waitedSeconds, coreQueuedSeconds: this.#readCoreQueuedSeconds() };
  }
}
