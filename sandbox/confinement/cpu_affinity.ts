import { readLastCpu } from "./meter.ts";
import { syscall } from "./syscall.ts";

const MAX_CPU_COUNT = 1024;

/** The number of pinned pairs on each CPU. */
const pairCounts = new Map<number, number>();

/**
 * Restricts thread `threadId` of this process and process `pid` to one CPU, and releases the thread when the result is
 * disposed of. The two take turns, and waking the other on a second CPU costs about as much as a control step.
 */
export function pinToOneCpu(threadId: number, pid: number): Disposable {
  const allowedMask = new Uint8Array(MAX_CPU_COUNT / 8);
  const maskLength = syscall("sched_getaffinity", 0, allowedMask.length, allowedMask);
  let cpu = readLastCpu(threadId) ?? 0;
  for (let other = 0; other < 8 * maskLength && pairCounts.get(cpu); other++) {
    const isAllowed = (allowedMask[other >> 3] & 1 << (other & 7)) !== 0;
    if (isAllowed && (pairCounts.get(other) ?? 0) < pairCounts.get(cpu)!) cpu = other;
  }
  const mask = new Uint8Array(allowedMask.length);
  mask[cpu >> 3] = 1 << (cpu & 7);
  // A failure costs only speed.
  for (const id of [threadId, pid]) syscall("sched_setaffinity", id, mask.length, mask);
  pairCounts.set(cpu, (pairCounts.get(cpu) ?? 0) + 1);
  return {
    [Symbol.dispose]() {
      pairCounts.set(cpu, pairCounts.get(cpu)! - 1);
      syscall("sched_setaffinity", threadId, allowedMask.length, allowedMask);
    },
  };
}
