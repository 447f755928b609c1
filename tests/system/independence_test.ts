import assert from "node:assert/strict";
import { assertIndependentEpisodes } from "./episode_cases.ts";

Deno.test("a global variable belongs to one episode, and an unawaited rejection is never lost", async () => {
  const expectedOutcomes = { "global_goal.js": { success: 20 }, "rejection.js": { crashed: 20 } };
  const receipts = await assertIndependentEpisodes("suite.json", expectedOutcomes);
  assert.equal(receipts.at(-1).reason, "Error: calibration failed (at rejection.js:3)");
});

Deno.test("a plugin cannot remember the sensor bias of another scenario", async () => {
  await assertIndependentEpisodes("bias_suite.json", { "remembers_bias.js": { success: 1, timeout: 9 } });
});
