import assert from "node:assert/strict";
import { GuestProcess } from "../../../sandbox/client/guest_process.ts";
import { SHARED_STATE } from "../../../sandbox/supervisor/requests.ts";
import { STARTUP_LIMITS, UsageMonitor, ZERO_USAGE } from "../../../sandbox/supervisor/usage_monitor.ts";

const MIB = 2 ** 20;
const LIMITS = { cpuSeconds: 3, memoryBytes: 100, diskBytes: 0 };

/** Simulates a guest that is exactly at its memory and thread limits, and for which the core waits all the time. */
class SimulatedGuest {
  readonly usage;
  /** The core's end of the shared state. Its pipes are not used. */
  readonly process;
  readonly #monitor;
  readonly #startTime = 1e6;
  #now = this.#startTime;
  #coreQueuedSeconds = 50;

  constructor(limits = LIMITS, baseline = ZERO_USAGE) {
    const sharedState = new Float64Array(SHARED_STATE.length);
    sharedState[SHARED_STATE.waitStart] = this.#startTime;
    this.usage = { ...baseline, peakBytes: baseline.residentBytes + LIMITS.memoryBytes, threadCount: 512 };
    const pipes = { input: "/dev/null", output: "/dev/null" };
    this.process = new GuestProcess(pipes, "/", sharedState, () => Promise.resolve({ status: "SIGKILL", stderr: "" }));
    this.#monitor = new UsageMonitor(limits, baseline, sharedState, this.#startTime, () => this.#coreQueuedSeconds);
  }

  startEpisode(secondsAgo = 0) {
    this.process.setOldestEpisodeStart(this.#now - 1000 * secondsAgo);
  }

  /** Returns the first violation and its time since the start [s]. Each load is a fraction of the elapsed time. */
  advanceTime(seconds: number, { cpuLoad = 0, runnableLoad = cpuLoad, coreQueueLoad = 0, interval = 0.125 } = {}) {
    for (let elapsed = 0; elapsed < seconds; elapsed += interval) {
      this.#now += 1000 * interval;
      this.usage.cpuSeconds += cpuLoad * interval;
      this.usage.runnableSeconds += runnableLoad * interval;
      this.#coreQueuedSeconds += coreQueueLoad * interval;
      const violation = this.#monitor.findViolation(this.usage, this.#now);
      if (violation) return [violation, (this.#now - this.#startTime) / 1000];
    }
  }
}

const guests: SimulatedGuest[] = [];
Deno.test.afterEach(async () => void await Promise.all(guests.splice(0).map(({ process }) => process.stop())));

function createGuest(...args: ConstructorParameters<typeof SimulatedGuest>) {
  guests.push(new SimulatedGuest(...args));
  return guests.at(-1)!;
}

Deno.test("each limit has its own violation", () => {
  assert.deepEqual(createGuest().advanceTime(9, { cpuLoad: 1 }), ["cpu", 3.125]);
  assert.deepEqual(createGuest().advanceTime(9), ["sleep", 3.125]);
  for (const [field, violation] of [["peakBytes", "memory"], ["threadCount", "threads"]] as const) {
    const guest = createGuest();
    guest.usage[field]++;
    assert.deepEqual(guest.advanceTime(9), [violation, 0.125]);
  }
});

Deno.test("a runtime that never finishes starting violates the startup limits", () => {
  assert.deepEqual(createGuest(STARTUP_LIMITS).advanceTime(999), ["sleep", 120.125]);
  assert.deepEqual(createGuest(STARTUP_LIMITS).advanceTime(999, { cpuLoad: 1 }), ["cpu", 300.125]);
});

Deno.test("the baseline is not charged, even to an episode that started before its process", () => {
  const baseline = { ...ZERO_USAGE, cpuSeconds: 40, runnableSeconds: 60, residentBytes: 1000 };
  for (const secondsAgo of [0, 100]) {
    const guest = createGuest(LIMITS, baseline);
    guest.startEpisode(secondsAgo);
    assert.deepEqual(guest.advanceTime(9, { cpuLoad: 1 }), ["cpu", 3.125]);
  }
  const guest = createGuest(LIMITS, baseline);
  guest.usage.peakBytes++;
  assert.deepEqual(guest.advanceTime(9), ["memory", 0.125]);
});

Deno.test("runtime allowances add up, and extend the CPU, sleep and memory limits", () => {
  const [busyGuest, sleepingGuest, allocatingGuest] = [0, 1, 2].map(() => {
    const guest = createGuest();
    guest.process.addRuntimeAllowance(0.5, 20);
    guest.process.addRuntimeAllowance(1.5, 30);
    guest.usage.peakBytes += 50;
    return guest;
  });
  assert.deepEqual(busyGuest.advanceTime(9, { cpuLoad: 1 }), ["cpu", 5.125]);
  assert.deepEqual(sleepingGuest.advanceTime(9), ["sleep", 5.125]);
  allocatingGuest.usage.peakBytes++;
  assert.deepEqual(allocatingGuest.advanceTime(9), ["memory", 0.125]);
});

Deno.test("memory that is reserved but not resident counts only in a shared process", () => {
  const guest = createGuest(LIMITS, { ...ZERO_USAGE, dataBytes: 1000 });
  guest.usage.dataBytes += LIMITS.memoryBytes + 512 * MIB + 1;
  assert.equal(guest.advanceTime(1), undefined);
  guest.startEpisode();
  assert.deepEqual(guest.advanceTime(1), ["memory", 1.125]);
  guest.usage.dataBytes--;
  assert.equal(guest.advanceTime(1), undefined);
});

Deno.test("on a busy machine a guest still gets all its CPU time", () => {
  assert.deepEqual(createGuest().advanceTime(99, { cpuLoad: 0.125, runnableLoad: 0.5 }), ["cpu", 24.125]);
});

Deno.test("time that the core spends in a run queue does not count as the guest's sleep", () => {
  assert.equal(createGuest().advanceTime(99, { coreQueueLoad: 1 }), undefined);
  assert.deepEqual(createGuest().advanceTime(99, { coreQueueLoad: 0.75 }), ["sleep", 12.125]);
});

Deno.test("each episode of a shared process has the whole CPU limit", () => {
  const guest = createGuest();
  assert.equal(guest.advanceTime(2.5, { cpuLoad: 1 }), undefined);
  guest.startEpisode();
  assert.deepEqual(guest.advanceTime(9, { cpuLoad: 1 }), ["cpu", 5.625]);
});

Deno.test("time during which Armlock is suspended is not charged", () => {
  const [guest, startingGuest] = [createGuest(), createGuest(STARTUP_LIMITS)];
  assert.equal(startingGuest.advanceTime(600, { interval: 600 }), undefined);
  assert.equal(guest.advanceTime(600, { interval: 600 }), undefined);
  assert.deepEqual(guest.advanceTime(9), ["sleep", 602.875]);
});
