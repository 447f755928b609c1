import assert from "node:assert/strict";
import { parseMemoryUsage } from "../../../sandbox/confinement/meter.ts";

const KIB = 1024;
const THREAD_BYTES = 32 * KIB;

/** The fields that gVisor reports. */
const GVISOR_STATUS = `Name:\tpython3
State:\tR (running)
Pid:\t7
VmSize:\t90000 kB
VmRSS:\t20000 kB
VmData:\t50000 kB
Threads:\t3
Seccomp:\t2
`;

Deno.test("without VmHWM and VmPTE, the peak is the current resident size", () => {
  const residentBytes = 20_000 * KIB + 3 * THREAD_BYTES;
  assert.deepEqual(
    parseMemoryUsage(GVISOR_STATUS),
    { residentBytes, peakBytes: residentBytes, dataBytes: 50_000 * KIB, threadCount: 3 },
  );
});

Deno.test("page tables count as resident memory, and VmHWM is the peak unless it is smaller", () => {
  const residentBytes = 20_100 * KIB + 3 * THREAD_BYTES;
  for (const [highWaterMark, peakBytes] of [[30_000, 30_000 * KIB], [20_000, residentBytes]]) {
    assert.deepEqual(
      parseMemoryUsage(`${GVISOR_STATUS}VmHWM:\t   ${highWaterMark} kB\nVmPTE:\t     100 kB\n`),
      { residentBytes, peakBytes, dataBytes: 50_000 * KIB, threadCount: 3 },
    );
  }
});

Deno.test("a status without VmRSS has no usage, and a process name is never parsed as a field", () => {
  for (const status of [undefined, "", "Name:\tVmRSS: 1 kB\nState:\tZ (zombie)\nThreads:\t1\n"]) {
    assert.equal(parseMemoryUsage(status), undefined);
  }
  assert.deepEqual(parseMemoryUsage(GVISOR_STATUS.replace("python3", "VmRSS: 1 kB")), parseMemoryUsage(GVISOR_STATUS));
});
