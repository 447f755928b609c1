import assert from "node:assert/strict";
import type { Outcome } from "../../../core/schema/outcomes.ts";
import { compareControllers } from "../../../core/viewer/paired_comparison.ts";

const createResults = (count: number, outcome: Outcome, simTime: number) => Array(count).fill({ outcome, simTime });

Deno.test("an early failure does not count as faster", () => {
  const { success, speed, meanTimes } = compareControllers(
    [...createResults(10, "collision", 0.1), ...createResults(1, "success", 3)],
    [...createResults(10, "success", 5), ...createResults(1, "success", 2)],
  );
  assert.deepEqual([success.winCounts, success.winner], [[0, 10], 1]);
  assert.deepEqual([speed.winCounts, speed.winner, meanTimes], [[0, 1], undefined, [3, 2]]);
});

Deno.test("a scenario with a missing attempt or a harness outcome is excluded", () => {
  const { pairCount, bothFailedCount, success } = compareControllers(
    [...createResults(16, "success", 1), ...createResults(1, "timeout", 6)],
    [...createResults(8, "model-unavailable", 0), ...Array(8).fill(undefined), ...createResults(1, "crashed", 0)],
  );
  assert.deepEqual([pairCount, bothFailedCount, success.winCounts, success.winner], [1, 1, [0, 0], undefined]);
});
