import assert from "node:assert/strict";
import { setTimeout } from "node:timers/promises";
import { CpuLimitError, runWithCpuLimit } from "../../../core/compiler/cpu_limit.ts";

Deno.test("a task that exceeds its CPU limit is interrupted, and other errors pass through", () => {
  assert.throws(() =>
    runWithCpuLimit(20, () => {
      while (true);
    }), CpuLimitError);
  assert.throws(() => runWithCpuLimit(1000, () => JSON.parse("{")), SyntaxError);
});

Deno.test("a task that is suspended for longer than its CPU limit still returns its result", async () => {
  const script = `import { runWithCpuLimit } from "${import.meta.resolve("../../../core/compiler/cpu_limit.ts")}";
    let attemptCount = 0;
    console.log(runWithCpuLimit(200, () => {
      if (++attemptCount > 1) return "finished";
      console.error("stopping");
      Deno.kill(Deno.pid, "SIGSTOP");
      while (true); // The timeout expired during the suspension, and interrupts this loop.
    }));`;
  const child = new Deno.Command(Deno.execPath(), { args: ["eval", script], stdout: "piped", stderr: "piped" }).spawn();
  await child.stderr.values().next().then(() => setTimeout(400));
  // The signal is repeated in case the first one arrives before the child has stopped.
  const timer = setInterval(() => child.kill("SIGCONT"), 50);
  const output = await new Response(child.stdout).text().finally(() => clearInterval(timer));
  assert.deepEqual([output, (await child.status).code], ["finished\n", 0]);
});
