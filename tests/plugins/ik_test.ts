import assert from "node:assert/strict";
import { findMenagerieModel, TestDirectory } from "../support/armlock.ts";

Deno.test("ik reaches left and right, and gives up on a far target before any step", async () => {
  const targets = { far: [1, 0, 0.2], left: [0.18, 0.08, 0.2], right: [0.18, -0.08, 0.2] };
  const scenarios = Object.entries(targets).map(([name, point]) => ({ name, goal: { point } }));
  using directory = new TestDirectory({ "suite.json": { scene: "so101-reach", scenarios } });
  const { receipts: [far, left, right], record } = await directory.runPlugins("ik", "--suite", "suite.json");
  assert.deepEqual([far.outcome, far.steps, left.outcome, right.outcome], ["gave-up", 0, "success", "success"]);
  assert.deepEqual([record.summary[0].attempted, record.summary[0].executed], [3, 2]);
});

const model = findMenagerieModel("so101/scene.xml");
Deno.test("ik reaches left and right on Menagerie's unmodified model", { ignore: !model }, async () => {
  using directory = new TestDirectory();
  const { receipts } = await directory.runPlugins("ik", "--scene", "so101-reach", "--mjcf", model!);
  assert.deepEqual(receipts.map(({ outcome }) => outcome), ["success", "success"]);
});
