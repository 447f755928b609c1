// Measures a guest's resource usage from outside its process.
import { listChildPids, listThreadIds, readFromAnyThread, readProc, writeProc } from "./proc.ts";
import { syscall } from "./syscall.ts";

/** The times include the launcher's, because the launcher executes the guest in its own process. */
export interface Usage extends MemoryUsage {
  /** The CPU time of all threads [s]. */
  cpuSeconds: number;
  /** The time that the main thread has spent on a CPU or in a run queue [s]. */
  runnableSeconds: number;
}

export interface MemoryUsage {
  residentBytes: number;
  /** The largest resident size so far. It equals `residentBytes` where the kernel does not report a peak. */
  peakBytes: number;
  /** The size of all private writable mappings, resident or not. */
  dataBytes: number;
  threadCount: number;
}

/** The approximate kernel memory of one thread: its stack and its task structure. */
const THREAD_BYTES = 32 * 1024;
/** The unit of the times in /proc/PID/stat. */
const CLOCK_TICKS_PER_SECOND = 100;
/** One-based field numbers of /proc/PID/stat, as in proc(5). */
const STAT_FIELD = { state: 3, userTime: 14, systemTime: 15, threadCount: 20, lastCpu: 39, exitCode: 52 };

const timespec = new BigInt64Array(2);

/** Returns the usage of the guest in process `pid`, or undefined if it has exited or cannot be measured. */
export function measureUsage(pid: number): Usage | undefined {
  if (Deno.build.os === "linux") return measureLinuxUsage(pid);
  return Deno.build.os === "darwin" ? measureMacOsUsage(pid) : undefined;
}

/**
 * Returns the PID of the guest that the spawned process `pid` runs. Under bubblewrap, that is the child of `pid`. A
 * guest that renames itself to "bwrap" has no children, so its own PID is returned.
 */
export function findGuestPid(pid: number): number {
  return Deno.build.os === "linux" && readProc(`${pid}/comm`) === "bwrap\n" ? listChildPids(pid)?.[0] ?? pid : pid;
}

function measureLinuxUsage(pid: number): Usage | undefined {
  const memory = readFromAnyThread(pid, (id) => parseMemoryUsage(readProc(`${id}/status`)));
  const cpuSeconds = memory && readCpuSeconds(pid);
  if (!memory || cpuSeconds === undefined) return undefined;
  const { runningSeconds, queuedSeconds } = readSchedulerTimes(`${pid}`);
  return { cpuSeconds, runnableSeconds: runningSeconds + queuedSeconds || cpuSeconds, ...memory };
}

function readCpuSeconds(pid: number): number | undefined {
  const processClock = ~pid << 3 | 2; // The encoding of clock_getcpuclockid.
  if (syscall("clock_gettime", processClock, timespec) === 0) return Number(timespec[0]) + Number(timespec[1]) / 1e9;
  const fields = readStatFields(pid);
  return fields &&
    (Number(fields[STAT_FIELD.userTime]) + Number(fields[STAT_FIELD.systemTime])) / CLOCK_TICKS_PER_SECOND;
}

/** The result is indexed by STAT_FIELD. The second field is the process name, which may contain any character. */
function readStatFields(task: number | string): string[] | undefined {
  const text = readProc(`${task}/stat`);
  return text ? ["", "", ...text.slice(text.lastIndexOf(")")).trim().split(" ")] : undefined;
}

/** Returns the `waitpid` status of a process whose threads have all exited and that its parent has not reaped. */
export function readZombieStatus(pid: number): number | undefined {
  const fields = readStatFields(pid);
  if (fields?.[STAT_FIELD.state] !== "Z" || Number(fields[STAT_FIELD.threadCount]) > 1) return undefined;
  return Number(fields[STAT_FIELD.exitCode] ?? 0);
}

/** Returns the total that the process has passed to write calls, or 0 where the kernel does not count it [bytes]. */
export function readWrittenBytes(pid: number): number {
  const counters = readFromAnyThread(pid, (id) => readProc(`${id}/io`));
  return Number(/^wchar: (\d+)/m.exec(counters ?? "")?.[1] ?? 0);
}

/** Returns how many processes the kernel has killed for lack of memory, in any control group. */
export function readOomKillCount(): number {
  return Deno.build.os === "linux" ? Number(/^oom_kill (\d+)/m.exec(readProc("vmstat") ?? "")?.[1] ?? 0) : 0;
}

/** Makes the kernel kill process `pid` and its children, rather than the core, when memory runs out. */
export function preferForOomKill(pid: number): void {
  if (Deno.build.os === "linux") writeProc(`${pid}/oom_score_adj`, "1000");
}

/** Returns a function that reads the time that this process's worker `workerName` has spent in a run queue [s]. */
export function createQueueTimeMeter(workerName: string): () => number {
  const thread = findWorkerThreadId(workerName);
  return () => thread ? readSchedulerTimes(`self/task/${thread}`).queuedSeconds : 0;
}

/** Returns the time that this process's main thread has spent on a CPU or in a run queue [s]. */
export function readMainThreadSeconds(): number {
  const { runningSeconds, queuedSeconds } = readSchedulerTimes("self");
  return runningSeconds + queuedSeconds;
}

/** Returns the ID of the thread of this process's worker `workerName`, where the system reports it. */
export function findWorkerThreadId(workerName: string): number | undefined {
  const isWorker = (thread: number): boolean => readProc(`self/task/${thread}/comm`) === `worker-${workerName}\n`;
  return Deno.build.os === "linux" ? listThreadIds("self").find(isWorker) : undefined;
}

/** Returns the CPU on which thread `threadId` of this process last ran. */
export function readLastCpu(threadId: number): number | undefined {
  const field = readStatFields(`self/task/${threadId}`)?.[STAT_FIELD.lastCpu];
  return field === undefined ? undefined : Number(field);
}

/** Both times are 0 on a kernel that was built without scheduler statistics. */
function readSchedulerTimes(task: string): { runningSeconds: number; queuedSeconds: number } {
  const nanoseconds = readProc(`${task}/schedstat`)?.split(" ") ?? [];
  const [runningSeconds = 0, queuedSeconds = 0] = nanoseconds.map((field) => Number(field) / 1e9);
  return { runningSeconds, queuedSeconds };
}

/** Parses /proc/PID/status. Only VmRSS is required, because gVisor reports no VmHWM and no VmPTE. */
export function parseMemoryUsage(status: string | undefined): MemoryUsage | undefined {
  if (!status?.includes("\nVmRSS:")) return undefined;
  // The guest chooses the name on the first line, but the kernel escapes a line break in it.
  const readField = (name: string): number => {
    const offset = status.indexOf(`\n${name}:`);
    return offset < 0 ? 0 : parseInt(status.slice(offset + name.length + 2));
  };
  const threadCount = readField("Threads");
  // Page tables and threads take memory that is not in the resident set, and that no resource limit bounds.
  const residentBytes = 1024 * (readField("VmRSS") + readField("VmPTE")) + THREAD_BYTES * threadCount;
  const peakBytes = Math.max(1024 * readField("VmHWM"), residentBytes);
  return { residentBytes, peakBytes, dataBytes: 1024 * readField("VmData"), threadCount };
}

/** Untested. `ps` reports neither queue time nor the peak size, so CPU time and the current size replace them. */
function measureMacOsUsage(pid: number): Usage | undefined {
  const { stdout } = new Deno.Command("/bin/ps", { args: ["-o", "time=,rss=", "-p", `${pid}`] }).outputSync();
  const [time, kibibytes] = new TextDecoder().decode(stdout).trim().split(/\s+/);
  const residentBytes = 1024 * Number(kibibytes);
  if (!residentBytes) return undefined;
  const cpuSeconds = time.split(":").reduce((total, part) => 60 * total + Number(part), 0);
  return {
    cpuSeconds,
    runnableSeconds: cpuSeconds,
    residentBytes,
    peakBytes: residentBytes,
    dataBytes: 0,
    threadCount: 1,
  };
}
