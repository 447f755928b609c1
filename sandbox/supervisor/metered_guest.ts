import {
  measureUsage,
  preferForOomKill,
  readOomKillCount,
  readWrittenBytes,
  type Usage,
} from "../confinement/meter.ts";
import { countDeletedMappedFiles, listUnlinkedFileSizes } from "../confinement/proc.ts";
import type { Guest } from "./guest.ts";
import { type GuestExit, type Limits, type LimitViolation, MAX_STDERR_BYTES, SHARED_STATE } from "./requests.ts";
import { STARTUP_LIMITS, UsageMonitor, ZERO_USAGE } from "./usage_monitor.ts";

export const UNMETERED_MESSAGE = "its CPU time and memory cannot be read from /proc, so no limit could be enforced";

/** Writes that are not to files: standard error, and frames that the core has not read yet. */
const NON_FILE_WRITE_BYTES = 2 * MAX_STDERR_BYTES;
/** The supervisor spends at most this fraction of its time on measuring one guest's directory. */
const MAX_DISK_CHECK_LOAD = 0.05;
/** Most episodes end sooner, and their directory is then measured only once. */
const FIRST_DISK_CHECK_DELAY_MS = 100;

/** The kernel's count of out-of-memory kills, up to the last one that was attributed to a guest. */
let knownOomKillCount: number | undefined;

/** Enforces the limits of one guest. */
export class MeteredGuest {
  readonly #guest: Guest;
  readonly #limits: Limits;
  readonly #sharedState: Float64Array;
  readonly #readCoreQueuedSeconds: () => number;
  #monitor: UsageMonitor;
  #isMetered: boolean;
  #isKilled = false;
  #violation: LimitViolation | undefined;
  #sandboxError: string | undefined;
  #nextDiskCheckTime = performance.now() + FIRST_DISK_CHECK_DELAY_MS;

  constructor(guest: Guest, limits: Limits, sharedState: Float64Array, readCoreQueuedSeconds: () => number) {
    knownOomKillCount ??= readOomKillCount();
    this.#guest = guest;
    this.#limits = limits;
    this.#sharedState = sharedState;
    // Neither the core's time in a run queue nor the time that the guest waits for its observer is the plugin's sleep.
    // Nor is the time that it waits for a granted server, which has a limit of its own.
    const { observer, relay } = guest;
    this.#readCoreQueuedSeconds = () =>
      readCoreQueuedSeconds() + (observer?.getWaitedSeconds() ?? 0) +
      (relay ? relay.waitMeter.measureSeconds() + relay.measureDelaySeconds() : 0);
    this.#isMetered = guest.baseline !== undefined;
    this.#monitor = this.#createMonitor(guest.baseline ?? ZERO_USAGE);
  }

  /** Charges all further usage to the plugin. Returns false, and kills the guest, if it cannot be measured. */
  startMetering(): boolean {
    const baseline = measureUsage(this.#guest.getPid());
    try {
      if (!baseline) throw new Error(UNMETERED_MESSAGE);
      this.#guest.relay?.attach(this.#guest.getPid());
    } catch (error) {
      this.#sandboxError = (error as Error).message;
      this.#kill();
      return false;
    }
    preferForOomKill(this.#guest.getPid());
    this.#isMetered = true;
    this.#monitor = this.#createMonitor(baseline);
    return true;
  }

  /** Kills the guest if it has exceeded a limit. */
  checkLimits(isFinal = false): void {
    if (this.#isKilled) return;
    this.#guest.observer?.poll();
    const now = Date.now();
    const pid = this.#guest.getPid();
    const usage = measureUsage(pid);
    if (!usage) return this.#guest.checkForExit?.();
    this.#violation = this.#monitor.findViolation(usage, now) ?? this.#findWaitViolation() ??
      this.#findOutputViolation(pid, isFinal);
    if (this.#violation) this.#kill();
    else this.#sharedState[SHARED_STATE.lastCheckTime] = now;
  }

  /** Checks the limits a last time, so that an outcome does not depend on when the previous check happened. */
  stop(): void {
    this.checkLimits(true);
    this.#kill();
  }

  async waitForExit(): Promise<GuestExit> {
    const { status, sandboxError } = await this.#guest.exited;
    const exit = { status, stderr: this.#guest.stderr.text.trim(), sandboxError: this.#sandboxError ?? sandboxError };
    return { ...exit, violation: this.#violation ?? this.#explainExit(status), access: this.#guest.observer?.finish() };
  }

  #createMonitor(baseline: Usage): UsageMonitor {
    const limits = this.#isMetered ? this.#limits : STARTUP_LIMITS;
    return new UsageMonitor(limits, baseline, this.#sharedState, Date.now(), this.#readCoreQueuedSeconds);
  }

  #findWaitViolation(): LimitViolation | undefined {
    const waitedSeconds = this.#guest.relay?.waitMeter.measureSeconds() ?? 0;
    return waitedSeconds > (this.#limits.serverWaitSeconds ?? 0) ? "server-wait" : undefined;
  }

  #findOutputViolation(pid: number, isFinal: boolean): LimitViolation | undefined {
    const { stderr, directory, observer, relay } = this.#guest;
    if (stderr.byteCount > MAX_STDERR_BYTES) return "stderr";
    if (!directory || !this.#isMetered) return undefined;
    const { diskBytes } = this.#limits;
    const isLinux = Deno.build.os === "linux";
    // This total never decreases, so it also covers a file that was written and deleted between two checks.
    const writtenBytes = isLinux ? readWrittenBytes(pid) - this.#sharedState[SHARED_STATE.receivedBytes] : 0;
    const exemptBytes = (observer?.reportedBytes ?? 0) + (relay?.sentBytes ?? 0);
    if (writtenBytes - exemptBytes > diskBytes + NON_FILE_WRITE_BYTES) return "disk";

    const startTime = performance.now();
    if (!isFinal && startTime < this.#nextDiskCheckTime) return undefined;
    const unlinkedSizes = isLinux ? listUnlinkedFileSizes(pid) : [];
    const storedBytes = unlinkedSizes.reduce((sum, size) => sum + size, directory.measureGrowth());
    // A deleted file that is mapped and not open could fill the disk unseen. At the final check it is about to vanish.
    const hasHiddenFile = isLinux && !isFinal && countDeletedMappedFiles(pid, directory.path) > unlinkedSizes.length;
    this.#nextDiskCheckTime = startTime + (performance.now() - startTime) / MAX_DISK_CHECK_LOAD;
    return storedBytes > diskBytes || hasHiddenFile ? "disk" : undefined;
  }

  /** Returns the limit that accounts for an exit that the supervisor did not cause. */
  #explainExit(status: string): LimitViolation | undefined {
    const { stderr, directory } = this.#guest;
    if (stderr.byteCount > MAX_STDERR_BYTES) return "stderr";
    if (this.#isKilled) return undefined;
    if (directory && directory.measureGrowth() > this.#limits.diskBytes) return "disk";
    // Bubblewrap reports its child's death by signal N as the status 128 + N.
    if (status === "SIGXFSZ" || status === "status 153") return "disk";
    if (status !== "SIGKILL" && status !== "status 137") return undefined;
    if (readOomKillCount() <= knownOomKillCount!) return undefined;
    knownOomKillCount!++;
    return "oom-kill";
  }

  #kill(): void {
    this.#isKilled = true;
    this.#guest.kill();
  }
}
