import assert from "node:assert/strict";
import { createPluginSource, createSuite, TestDirectory } from "../../support/armlock.ts";
import { isAlive, isGuest, listDescendants } from "../../support/processes.ts";
import { waitUntil } from "../../support/wait_until.ts";

const LINUX_ONLY = { ignore: Deno.build.os !== "linux" };

/** Starts a run, and returns when s1 has ended. The plugin executes `code` 1.75 s into s2, in a process of its own. */
async function startRun(directory: TestDirectory, code: string, cpuLimit = "5") {
  // Only s2 is visible, so it starts after s1 has ended.
  directory.writeFile("suite.json", createSuite({}, { goal: { joints: [1, -0.2] }, hidden: false }));
  directory.writeFile(
    "stays.js",
    createPluginSource({ each: `if (goal.joints[0] === 1 && Math.abs(time - 1.75) < 0.001) { ${code} }` }),
  );
  Deno.mkdirSync(directory.resolvePath("tmp"));
  const args = ["run", "stays.js", "--suite", "suite.json", "--out", "out", "--jobs", "1", "--cpu-limit", cpuLimit];
  const core = directory.spawnCommand(args, { TMPDIR: directory.resolvePath("tmp") });
  await waitUntil(() => directory.readFile("out/episodes.jsonl") !== "");
  return core;
}

for (const [signal, exitCode] of [["SIGINT", 130], ["SIGTERM", 143], ["SIGKILL", 137]] as const) {
  Deno.test(
    `after ${signal} no process or temporary file is left, and the receipts are complete`,
    LINUX_ONLY,
    async () => {
      using directory = new TestDirectory();
      const core = await startRun(directory, "for (const end = Date.now() + 60_000; Date.now() < end;);");
      let processes: number[];
      await waitUntil(() => (processes = listDescendants(core.pid)).some(isGuest));
      core.kill(signal);
      assert.equal((await core.output()).code, exitCode);
      await waitUntil(() => !processes.some(isAlive) && Deno.readDirSync(directory.resolvePath("tmp")).next().done);
      const { receipts, record, trace } = directory.openRun("out");
      assert.deepEqual(receipts.map(({ scenario, outcome }) => [scenario, outcome]), [["s1", "success"]]);
      assert.ok(trace(receipts[0]).values.length > 0);
      assert.equal(record.complete, false);
    },
  );
}

Deno.test("a run that is suspended for longer than a plugin may sleep keeps its results", LINUX_ONLY, async () => {
  using directory = new TestDirectory();
  const core = await startRun(directory, "await new Promise((resolve) => setTimeout(resolve, 500));", "1");
  const sleep = (seconds: number) => new Promise((resolve) => setTimeout(resolve, 1000 * seconds));
  await sleep(0.2);
  core.kill("SIGSTOP");
  await sleep(2.5);
  core.kill("SIGCONT");
  assert.equal((await core.output()).code, 0);
  assert.deepEqual(directory.openRun("out").receipts.map(({ outcome }) => outcome), ["success", "success"]);
});
