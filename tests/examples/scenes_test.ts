import assert from "node:assert/strict";
import { createColumnReader, getRowCount } from "../../core/base/npy.ts";
import { createSuite, ROOT, TestDirectory } from "../support/armlock.ts";

Deno.test("the moving target can be followed, but not with a delay", async () => {
  using directory = new TestDirectory();
  const example = `${ROOT}/examples/moving_target`;
  const { receipts: [delayed, undelayed] } = await directory.runPlugins(`${example}/follow.ts`, "--scene", example);
  assert.deepEqual([delayed.outcome, undelayed.outcome], ["timeout", "success"]);
});

Deno.test("computed torque tracks its path closely, and less so when the arm is heavier than its model", async () => {
  const goal = { joints: [1, -1] };
  using directory = new TestDirectory({ "suite.json": createSuite({ goal }, { goal, scale: { mass: 1.5 } }) });
  const { receipts, trace } = await directory.runPlugins(`${ROOT}/examples/computed_torque`, "--suite", "suite.json");
  const [nominal, heavy] = receipts.map(trace).map((table) =>
    Math.max(
      ...Array.from({ length: getRowCount(table) }, (_, row) =>
        createColumnReader(table, "signal.tracking_error")(row)[0]),
    )
  );
  assert.deepEqual(receipts.map(({ outcome }) => outcome), ["success", "success"]);
  assert.ok(nominal < 0.002 && heavy > 10 * nominal, `${nominal}, ${heavy}`);
});
