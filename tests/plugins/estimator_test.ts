import assert from "node:assert/strict";
import { createSuite, TestDirectory } from "../support/armlock.ts";

const noise = { position: 0.05, velocity: 0.15 };

Deno.test("the estimator rejects a velocity bias, a model error and a push, but not a position bias", async () => {
  using directory = new TestDirectory({
    "suite.json": createSuite(
      { goal: { joints: [0, 0] } },
      { bias: { velocity: [0.2, -0.3] } },
      { noise, scale: { mass: 1.3, damping: 2 } },
      { noise, push: { body: "fore", force: [1, 2, 0], at: 0.5, duration: 0.2 } },
      { bias: { position: [0.05, 0] } },
    ),
  });
  const { receipts } = await directory.runPlugins("estimator", "pd", "--suite", "suite.json", "--jobs", "1");
  assert.deepEqual(receipts.map(({ outcome }) => outcome), [
    ...["success", "success", "success", "success", "timeout"],
    ...["success", "timeout", "timeout", "timeout", "timeout"],
  ]);
  assert.ok(Math.abs(receipts[4].metrics.finalError! - 0.05) < 0.001);
});
