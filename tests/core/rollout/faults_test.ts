import assert from "node:assert/strict";
import { createColumnReader } from "../../../core/base/npy.ts";
import { RolloutWorker } from "../../../core/rollout/rollout_worker.ts";
import { createSharedList } from "../../../core/rollout/shared_list.ts";
import { LaunchError } from "../../../sandbox/client/supervisor_client.ts";
import { createPluginSource, createSuite, TestDirectory } from "../../support/armlock.ts";
import { openScene } from "../../support/simulate.ts";

Deno.test("a fault ends only its own episode, and the others in its batch keep their results", async () => {
  const faults = {
    "throws.ts": ["throw new Error('boom');", "crashed", /^Error: boom \(at throws\.ts:7\)$/],
    "exits.ts": ["Deno.exit(0);", "crashed", /ended early, with status 0/],
    "hangs.ts": ["while (true);", "cpu-limit", /0\.3 s of CPU time \(--cpu-limit/],
    "rejects.ts": [
      "Promise.reject(new Error('late')); await new Promise((r) => setTimeout(r, 50));",
      "crashed",
      /late/,
    ],
    "never.ts": ["await new Promise(() => {});", "crashed", /ended early/],
    "nan.ts": ["return [0, NaN];", "invalid-action", /"elbow" is NaN/],
    "short.ts": ["return [0];", "invalid-action", /1 numbers, but the robot has 2/],
    "text.ts": ["return ['1', 2];", "invalid-action", /"1", not a number/],
    "nothing.ts": ["return;", "invalid-action", /undefined/],
    "quits.ts": ["try { episode.giveUp('no'); } catch {}", "gave-up", /^no$/],
  } as const;
  using directory = new TestDirectory({ "suite.json": createSuite({}, {}, {}) });
  for (const [name, [code]] of Object.entries(faults)) {
    directory.writeFile(name, createPluginSource({ each: `if (goal.joints[0] === 0.2 && time > 0.099) { ${code} }` }));
  }
  const options = ["--suite", "suite.json", "--cpu-limit", "0.3", "--jobs", "1"];
  const { receipts } = await directory.runPlugins("pd", ...Object.keys(faults), ...options);
  const receiptsByPlugin = Object.groupBy(receipts, ({ plugin }) => plugin);
  for (const [name, [, outcome, reason]] of Object.entries(faults)) {
    const [first, second, third] = receiptsByPlugin[name];
    assert.deepEqual([name, second.outcome, second.stage, second.steps], [name, outcome, "control", 20]);
    assert.match(second.reason, reason);
    assert.deepEqual([first.final, third.final], [receiptsByPlugin.pd[0].final, receiptsByPlugin.pd[2].final], name);
  }
});

Deno.test("an episode that moves to a process keeps the actions that it has taken, and gets no second try", async () => {
  using directory = new TestDirectory({
    "suite.json": createSuite({}, {}),
    // A context has no own property named Deno, and testing for one does not move the episode.
    "retry.js": createPluginSource({
      start: `const isInProcess = Object.hasOwn(globalThis, "Deno");`,
      each: "if (!isInProcess) return time > 0.099 ? Date.now() : [0, 0];",
    }),
  });
  const { receipts, trace } = await directory.runPlugins("retry.js", "--suite", "suite.json", "--jobs", "1");
  assert.equal(receipts.length, 2);
  for (const receipt of receipts) {
    const getAction = createColumnReader(trace(receipt), "requested");
    assert.equal(Array.from({ length: receipt.steps }).findIndex((_, step) => getAction(step)[0] !== 0), 20);
  }
});

Deno.test("episodes that exceed a limit only in total all keep their results", async () => {
  using directory = new TestDirectory({
    "suite.json": createSuite(...Array(8).fill({})),
    "cpu.js": createPluginSource({ start: "let sum = 0; for (let i = 0; i < 4e6; i++) sum += Math.sin(i);" }),
    "memory.js": createPluginSource({ start: "globalThis.table = new Uint8Array(20 << 20).fill(1);" }),
  });
  const options = ["--suite", "suite.json", "--cpu-limit", "0.4", "--memory-limit", "64", "--jobs", "1"];
  const { record } = await directory.runPlugins("cpu.js", "memory.js", ...options);
  assert.deepEqual(record.summary.map(({ outcomes }) => outcomes), [{ success: 8 }, { success: 8 }]);
});

Deno.test("the result of prepare reaches every worker, unless it is nested too deeply to clone", async () => {
  using directory = new TestDirectory({ "suite.json": createSuite({}) });
  for (const depth of [200, 201]) {
    const top = `export const prepare = () => JSON.parse("[".repeat(${depth}) + "]".repeat(${depth}));`;
    const start = "console.log(JSON.stringify(episode.prepared));";
    directory.writeFile(`d${depth}/controller.js`, createPluginSource({ top, start }));
    directory.writeFile(`d${depth}/plugin.json`, { prepare: true });
  }
  const { receipts, log } = await directory.runPlugins("d200", "d201", "--suite", "suite.json", "--jobs", "2");
  const [deep, deeper] = receipts;
  assert.deepEqual([deep.outcome, log(deep).trim().length, deeper.outcome], ["success", 400, "crashed"]);
  assert.match(deeper.reason, /nested more than 200 levels/);
});

Deno.test("a sandbox that cannot start is launched three times, and blocks every episode", async () => {
  using directory = new TestDirectory();
  const scene = await openScene("two-link");
  const scenarios = Array.from({ length: 9 }, (_, i) => ({ name: `s${i}`, goal: { joints: [0, 0] } }));
  const plan = { scenarios: createSharedList(scenarios), secret: "", settings: { out: directory.path } };
  const plugin = { name: "p", code: { language: "deno" }, grants: { read: [], net: [] } };
  // With a batch size above 1, the first launch is that of a shared guest, whose failure belongs to no episode.
  for (const [batchSize, launchNumbers] of [[1, [1, 2, 3]], [4, [2, 3, 3]]] as const) {
    let launchCount = 0;
    const supervisor = { launch: () => Promise.reject(new LaunchError(`launch ${++launchCount}`)) };
    const results = [];
    const worker = new RolloutWorker(plan, scene, supervisor, ({ outcome, reason }) => results.push([outcome, reason]));
    await worker.runWorkItem({ plugin, indices: [...scenarios.keys()], claimedCount: new Int32Array(1), batchSize });
    assert.deepEqual(results, [...launchNumbers, ...Array(6).fill(3)].map((n) => ["blocked", `launch ${n}`]));
  }
});
