import assert from "node:assert/strict";
import { createColumnReader } from "../../core/base/npy.ts";
import { createSuite, FIXTURES, TestDirectory } from "../support/armlock.ts";

Deno.test("pd gives native MuJoCo's outcomes, step counts and final states", async () => {
  using directory = new TestDirectory();
  const { receipts } = await directory.runPlugins("pd", "--suite", `${FIXTURES}/reference/two_link_suite.json`);
  const expected = JSON.parse(Deno.readTextFileSync(`${FIXTURES}/reference/two_link_pd_expected.json`));
  assert.equal(receipts.length, expected.length);
  for (const { scenario, outcome, steps, position, velocity } of expected) {
    const receipt = receipts.find((candidate) => candidate.scenario === scenario)!;
    assert.deepEqual([scenario, receipt.outcome, receipt.steps], [scenario, outcome, steps]);
    const state = [...receipt.final.position, ...receipt.final.velocity];
    [...position, ...velocity].forEach((value, i) => assert.ok(Math.abs(state[i]! - value) < 1e-9, scenario));
  }
});

Deno.test("pd takes its gains as parameters, and ik gives up on a joint goal", async () => {
  using directory = new TestDirectory({ "suite.json": createSuite({}) });
  const { receipts: [ik, pd], trace } = await directory.runPlugins(
    "pd",
    "ik",
    "--suite",
    "suite.json",
    "--param",
    "kp=20",
    "--jobs",
    "1",
  );
  assert.deepEqual([...createColumnReader(trace(pd), "requested")(0)], [2, -4]);
  assert.deepEqual([ik.outcome, ik.stage, ik.steps], ["gave-up", "start", 0]);
  assert.match(ik.reason, /needs a point goal/);
});
