import assert from "node:assert/strict";
import type { PoseGoal } from "../../../sandbox/sdk/contract.ts";
import {
  assertInputError,
  assertNear,
  createScenario,
  createScene,
  createSliderModel,
  simulate,
} from "../../support/simulate.ts";

const TASK = { kind: "reach-pose", tolerance: 0.01, angleTolerance: 0.1, dwell: 0.1 };
/** The tool is on the hinge's axis, and its frame is turned by 90° about that axis. */
const FILES = {
  "model.xml": createSliderModel().replace('type="slide"', 'type="hinge"').replace(
    '"centre"',
    '"centre" euler="90 0 0"',
  ),
};
const getOrientation = (angle: number) => [Math.cos(angle / 2), Math.sin(angle / 2), 0, 0];
const rest = () => [0];

Deno.test("reach-pose needs both the point and the orientation of the tool's site", async () => {
  const scene = await createScene({ task: TASK }, FILES);
  const simulateGoal = (point: number[], orientation: number[]) =>
    simulate(scene, { goal: { point, orientation } }, rest);
  const near = simulateGoal([0, 0, 0], getOrientation(Math.PI / 2 + 0.05).map((value) => -3 * value));
  assert.equal(near.outcome, "success");
  assertNear(near.metrics.orientationError, 0.05);
  assert.match(simulateGoal([0, 0, 0], [1, 0, 0, 0]).reason, /ended 1.571 rad from the orientation, where 0.1 is/);
  assert.match(simulateGoal([0.02, 0, 0], getOrientation(Math.PI / 2)).reason, /ended 20.0 mm from the target/);
  await assertInputError(() => simulateGoal([0, 0, 0], [0, 0, 0, 0]), /a quaternion cannot be zero/);
});

Deno.test("a reachable pose is one that the joints can take", async () => {
  const scene = await createScene({ task: TASK }, FILES);
  const goal = createScenario(scene, { goal: { reachable: {} } }).goal as PoseGoal;
  const angle = 2 * Math.atan2(goal.orientation[1], goal.orientation[0]) - Math.PI / 2;
  assert.equal(simulate(scene, { start: [angle], goal }, rest).outcome, "success");
});
