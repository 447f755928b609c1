import assert from "node:assert/strict";
import { findGuestPid, measureUsage, readWrittenBytes } from "../../../sandbox/confinement/meter.ts";
import { listUnlinkedFileSizes, readProc } from "../../../sandbox/confinement/proc.ts";
import { waitUntil } from "../../support/wait_until.ts";
import {
  addWritableDirectory,
  createPythonGuest,
  readOutputChunk,
  spawnGuest,
  testEachBackend,
  waitForExit,
} from "./harness.ts";

const MIB = 2 ** 20;

testEachBackend("usage includes exited threads and freed memory, until the guest exits", async (backend) => {
  const guest = createPythonGuest(
    "-c",
    `if True:
    import sys, threading, time
    def use_resources():
        b"x" * (100 << 20)
        while time.thread_time() < 0.2: pass
    thread = threading.Thread(target=use_resources)
    thread.start()
    thread.join()
    print(time.process_time())
    sys.stdin.read()`,
  );
  const child = spawnGuest(guest, backend);
  const reportedSeconds = Number(await readOutputChunk(child));
  const pid = findGuestPid(child.pid);
  const { cpuSeconds, runnableSeconds, peakBytes } = measureUsage(pid)!;
  await waitForExit(child);
  assert.ok(
    reportedSeconds > 0.2 && Math.abs(cpuSeconds - reportedSeconds) < 0.05,
    `measured ${cpuSeconds} s, and the guest reported ${reportedSeconds} s`,
  );
  assert.ok(runnableSeconds > 0);
  assert.ok(peakBytes > 100 * MIB && peakBytes < 150 * MIB, `${peakBytes} bytes`);
  assert.equal(measureUsage(pid), undefined);
});

testEachBackend("a guest cannot hide memory or files by exiting its main thread or by its name", async (backend) => {
  const guest = createPythonGuest(
    "-c",
    `if True:
    import ctypes, os, platform, sys, tempfile, threading
    libc = ctypes.CDLL(None)
    def use_resources():
        libc.prctl(15, b"\\nVmHWM: 1 kB", 0, 0, 0)
        allocation = b"x" * (100 << 20)
        unlinked_file = tempfile.TemporaryFile(dir=".", buffering=0)
        unlinked_file.write(bytes(1 << 20))
        os.dup(unlinked_file.fileno())
        print("ready")
        sys.stdin.read()
        os._exit(0)
    threading.Thread(target=use_resources).start()
    libc.syscall(60 if platform.machine() == "x86_64" else 93, 0)`,
  );
  addWritableDirectory(guest);
  const child = spawnGuest(guest, backend);
  assert.equal(await readOutputChunk(child), "ready");
  const pid = findGuestPid(child.pid);
  await waitUntil(() => readProc(`${pid}/status`)!.includes("\nState:\tZ"));
  const [usage, unlinkedSizes, writtenBytes] = [measureUsage(pid), listUnlinkedFileSizes(pid), readWrittenBytes(pid)];
  await waitForExit(child);
  assert.ok(usage && usage.peakBytes > 100 * MIB && usage.threadCount === 2, JSON.stringify(usage));
  assert.deepEqual(unlinkedSizes, [MIB]);
  assert.ok(writtenBytes >= MIB, `${writtenBytes} bytes`);
});

Deno.test("a worker's run queue time is found by the worker's name", async () => {
  const script = `
    import { startNumberedWorker } from "${import.meta.resolve("../../../core/runtime/restricted_workers.ts")}";
    import { createQueueTimeMeter } from "${import.meta.resolve("../../../sandbox/confinement/meter.ts")}";
    const meters = [];
    for (const code of ["for (;;);", "onmessage = () => {};", "for (;;);"]) {
      const url = new URL("data:text/javascript,postMessage(self.name);" + code);
      const worker = startNumberedWorker(url, { type: "module" });
      meters.push(createQueueTimeMeter((await new Promise((resolve) => worker.onmessage = resolve)).data));
    }
    const initialSeconds = meters.map((readSeconds) => readSeconds());
    await new Promise((resolve) => setTimeout(resolve, 600));
    console.log(JSON.stringify(meters.map((readSeconds, i) => readSeconds() - initialSeconds[i] > 0.1)));
    Deno.exit();`;
  const [, cpu] = /Cpus_allowed_list:\s*(\d+)/.exec(readProc("self/status")!)!;
  const { stdout } = await new Deno.Command("taskset", { args: ["-c", cpu, Deno.execPath(), "eval", script] }).output();
  assert.deepEqual(JSON.parse(new TextDecoder().decode(stdout)), [true, false, true]);
});
