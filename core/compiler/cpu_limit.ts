import { runInThisContext } from "node:vm";

/** The name under which the script that `node:vm` runs finds the task. */
const TASK_GLOBAL = "armlockCpuLimitedTask";

/** A task used more CPU time than `runWithCpuLimit` allowed. */
export class CpuLimitError extends Error {}

/**
 * Runs a synchronous task on untrusted input, and interrupts it once it has used `limitMs` of this thread's CPU time.
 *
 * Only a wall-clock timeout can interrupt JavaScript. If the timeout expires before the task has used `limitMs`, the
 * process was suspended or the machine is loaded, and the task starts again with twice the timeout. The task must
 * therefore be repeatable, and its `finally` blocks may not run.
 *
 * @throws {CpuLimitError}
 */
export function runWithCpuLimit<Result>(limitMs: number, task: () => Result): Result {
  Reflect.set(globalThis, TASK_GLOBAL, task);
  try {
    for (let timeout = Math.ceil(1.25 * limitMs);; timeout *= 2) {
      const startMs = getThreadCpuMs();
      try {
        return runInThisContext(`${TASK_GLOBAL}()`, { timeout });
      } catch (error) {
        if ((error as { code?: string }).code !== "ERR_SCRIPT_EXECUTION_TIMEOUT") throw error;
        if (getThreadCpuMs() - startMs >= limitMs) throw new CpuLimitError(`more than ${limitMs / 1000} s of CPU time`);
      }
    }
  } finally {
    Reflect.deleteProperty(globalThis, TASK_GLOBAL);
  }
}

function getThreadCpuMs(): number {
  // deno-lint-ignore no-process-global -- importing node:process would slow the start of every thread
  const { user, system } = process.threadCpuUsage();
  return (user + system) / 1000;
}
