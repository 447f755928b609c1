import assert from "node:assert/strict";
import { estimateMean } from "../../../core/base/statistics.ts";
import { MetricAccumulator } from "../../../core/records/metric_summary.ts";
import { type ObjectiveResult, testObjective } from "../../../core/records/objective_comparison.ts";
import type { Receipt } from "../../../core/schema/receipt.ts";
import { TestDirectory } from "../../support/armlock.ts";
import { assertNear, createSceneFile, createSliderModel } from "../../support/simulate.ts";
import { replayInThread } from "../../support/replay.ts";

Deno.test("a mean has Student's t interval, whatever the order of the values", () => {
  for (const [count, quantile] of [[2, 12.7062], [11, 2.2281], [12, 2.2010], [31, 2.0423], [1001, 1.9623]]) {
    const values = Array.from({ length: count }, (_, i) => i / 10);
    const { mean, low, high } = estimateMean(values);
    const standardError = Math.sqrt((count + 1) / 12) / 10;
    assertNear([(mean! - low!) / standardError, (high! - mean!) / standardError], [quantile, quantile], 1e-4);
    assert.deepEqual(estimateMean(values.toReversed()), { mean, low, high, count });
  }
  assert.deepEqual(estimateMean([]), { mean: null, low: null, high: null, count: 0 });
  assert.deepEqual(estimateMean([3]), { mean: 3, low: null, high: null, count: 1 });
});

Deno.test("a mean covers finished episodes, and those that ended in failed have their own", () => {
  const accumulator = new MetricAccumulator();
  for (const [outcome, value] of Object.entries({ success: 2, timeout: 4, failed: 9, collision: 0, "gave-up": 0 })) {
    accumulator.addReceipt({ outcome, metrics: { effort: value, distance: value } } as unknown as Receipt);
  }
  assert.deepEqual(accumulator.summarizeMetrics(), {
    metrics: { effort: estimateMean([2, 4]), distance: estimateMean([2, 4]) },
    metricsAtFailure: { distance: estimateMean([9]) },
  });
});

Deno.test("a failure loses to a finished episode, whatever their values", () => {
  const ranking = [["timeout", 5], ["success", 6], ["timeout", null], ["failed", 1], ["failed", 2], ["gave-up", 0]];
  for (const [direction, sign] of [["minimize", 1], ["maximize", -1]] as const) {
    const results = ranking.map(([outcome, value]) => ({ outcome, value: value && sign * +value }) as ObjectiveResult);
    const pairs = results.flatMap((better, i) => results.slice(i + 1).map((worse) => [worse, better]));
    const ignored = [[results[0], undefined], [results[0], { outcome: "blocked" as const, value: null }]];
    const test = testObjective([...pairs, [results[5], results[5]], ...ignored], { metric: "m", direction });
    assert.deepEqual([test.winCounts, test.pairCount, test.winner, test.difference.mean], [[0, 15], 16, 1, sign]);
  }
});

Deno.test("run and merge name the winner on the objective, and replay confirms every metric", async () => {
  const path = [{ time: 0.8, joints: [{ min: 0.1, max: 0.3 }] }];
  using directory = new TestDirectory({
    "model.xml": createSliderModel(),
    "scene.json": createSceneFile({
      task: { kind: "track", tolerance: 0.5, dwell: 0.1 },
      start: [0],
      ranges: { goal: { path }, timeLimit: 1.5, instruction: "Follow" },
    }),
    "quits.js": `export default ({ giveUp, instruction, timeLimit }) =>
      ({ time }) => time < 0.02 ? [0] : giveUp(instruction + " " + timeLimit);`,
  });
  const options = ["--scene", "scene.json", "--episodes", "6", "--param", "pd (2):kp=40", "--json", "--jobs", "1"];
  const { stdout, out, record, receipts } = await directory.runPlugins("pd", "pd", "quits.js", ...options);
  const { results, comparisons } = JSON.parse(stdout);
  assert.deepEqual(comparisons.map(({ winner }: { winner: string }) => winner), ["pd (2)", "pd", "pd (2)"]);
  assert.deepEqual(
    results[0].metrics.rmsError,
    estimateMean(receipts.filter(({ plugin }) => plugin === "pd").map(({ metrics }) => metrics.rmsError!)),
  );
  assert.deepEqual([results[2].metrics.rmsError.count, results[2].metrics.effort.mean], [0, null]);
  assert.deepEqual([receipts[0].simTime, receipts.at(-1)!.reason], [1.5, "Follow 1.5"]);

  const merge = await directory.runCommand("merge", out, "--out", "merged");
  assert.match(merge.stdout, /^rmsError \(minimize\) +pd +0\.\d+ m +0\.\d+ to 0\.\d+ +6 of 6$/m);
  assert.match(merge.stdout, /^pd \(2\) beats pd on rmsError: 6 to 0 in 6 scenarios \(sign test, p = 0\.031\)\.$/m);
  const replay = await directory.runCommand("replay", "merged");
  assert.equal(replay.code, 0, replay.stdout);

  receipts[0].metrics.return! += 1;
  record.scoring.objective.direction = "maximize";
  directory.writeFile(`${out}/episodes.jsonl`, receipts.map((receipt) => `${JSON.stringify(receipt)}\n`).join(""));
  directory.writeFile(`${out}/run.json`, record);
  const forged = await replayInThread(directory, out);
  assert.equal(forged.code, 1);
  assert.match(forged.stdout, /last: metrics\.return is[^]*scoring\.objective\.direction[^]*metrics\.return\.mean/);
});
