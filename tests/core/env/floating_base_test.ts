import assert from "node:assert/strict";
import {
  assertInputError,
  assertNear,
  createPhysicsBatch,
  createScenario,
  createScene,
  createScratch,
} from "../../support/simulate.ts";
import { simulate, startEpisode } from "../../support/simulate.ts";
import type { Observation } from "../../../sandbox/sdk/contract.ts";
import type { Scene } from "../../../core/env/build_scene.ts";

const QUARTER_TURN = [Math.SQRT1_2, 0, 0, Math.SQRT1_2];
const goal = { point: [9, 9, 9] };
const drone = await createScene({}, {
  "model.xml": `<mujoco><option timestep="0.01"/><worldbody><body name="drone" pos="0 0 1"><freejoint/>
    <geom size="0.1" mass="2"/><site name="centre" pos="0.5 0 0"/></body></worldbody>
    <actuator><motor site="centre" gear="0 0 3 0 0 4"/></actuator></mujoco>`,
});
const walker = await createScene({ start: "home", observe: { objects: ["trunk", "hand"] } }, {
  "model.xml": `<mujoco><option timestep="0.01" gravity="0 0 0"/><worldbody>
    <body name="trunk" pos="0 0 1"><freejoint/><geom size="0.1" mass="2"/>
      <body pos="0.3 0 0"><joint name="hip"/><geom size="0.05" mass="1"/>
        <body name="hand" pos="0.3 0 0"><joint name="wristBall" type="ball"/><geom size="0.05" mass="1"/>
          <site name="centre" pos="0.1 0 0"/></body></body></body></worldbody>
    <actuator><motor joint="hip"/><motor joint="wristBall" gear="0 0 2"/></actuator>
    <keyframe><key name="home" qpos="0 0 0.2 1 0 0 0 0 1 0 0 0"/></keyframe></mujoco>`,
});

function collectObservations(scene: Scene, scenarioKeys: object, count = 1) {
  using episode = startEpisode(scene, { goal, ...scenarioKeys });
  const observations: Observation[] = [];
  while (observations.length < count) {
    episode.stepPolicy((observation) => (observations.push(observation), scene.robot.actuators.map(() => 0)));
  }
  return observations;
}

Deno.test("a robot without joints observes its base, which a scenario sets at the start", () => {
  const base = { position: [1, 2, 3], orientation: [2, 0, 0, 2], velocity: [1, 0, 0], angularVelocity: [0, 0, 2] };
  const [first, second] = collectObservations(drone, { base }, 2);
  assert.deepEqual([first.position, first.velocity, drone.robot.base], [[], [], { name: "drone", body: 1 }]);
  assertNear(Object.values(first.base!).flat(), [1, 2, 3, ...QUARTER_TURN, 1, 0, 0, 0, 0, 2]);
  assertNear(first.tool, [1, 2.5, 3]);
  assertNear(second.base!.velocity, [1, 0, -0.0981]);
});

Deno.test("a rotor has its wrench on the base", () => {
  assertNear(drone.robot.actuators[0].wrench, [0, 0, 3, 0, -1.5, 4]);
});

Deno.test("the tool point follows the readings of the base and the ball joints, and the true state is unchanged", () => {
  const bias = { base: { position: 1, orientation: [0, 0, Math.PI / 2], velocity: 0.5 }, ballJoints: [0, 0, Math.PI] };
  const [{ base, tool, objects }] = collectObservations(walker, { bias });
  assertNear([base!.position, base!.orientation, base!.velocity].flat(), [1, 1, 1.2, ...QUARTER_TURN, 0.5, 0.5, 0.5]);
  assertNear(tool, [1, 1.5, 1.2]);
  assert.deepEqual(objects!.trunk, base);
  const getTrueHeights = (keys: object) => simulate(walker, { goal, ...keys }, () => [0.1, 0]).getColumn("qpos", 1);
  assert.deepEqual(getTrueHeights({ bias, noise: { base: 0.1 } }), getTrueHeights({}));
  const scratch = createScratch(walker);
  const noise = { position: 0.1, base: { position: 0.1, orientation: 0.1 }, ballJoints: 0.1, objects: 0.1 };
  for (const observation of collectObservations(walker, { noise, delay: 0.02 }, 5)) {
    assertNear(observation.tool, scratch.toolAt(observation.position, observation));
    assertNear(Math.hypot(...observation.base!.orientation), 1);
  }
});

Deno.test("a bias on objects applies to the base and the tool point if the base is one of them", () => {
  const [{ base, tool }] = collectObservations(walker, { bias: { objects: 1 } });
  assertNear([...base!.position, ...tool!], [1, 1, 1.2, 1.7, 1, 1.2]);
});

Deno.test("an object's velocity is in the world frame, and its angular velocity is in its own", () => {
  const base = { orientation: QUARTER_TURN, velocity: [0, 0, 1], angularVelocity: [0, 0, 2] };
  const [{ objects }] = collectObservations(walker, {
    base,
    ballJoints: { wristBall: { angularVelocity: [3, 0, 0] } },
  });
  assertNear([...objects!.hand.velocity, ...objects!.hand.angularVelocity], [-1.2, 0, 1, 3, 0, 2]);
});

Deno.test("a sampled goal starts from the keyframe and the scenario's base", () => {
  const getHeight = (keys: object) =>
    (createScenario(walker, { goal: { reachable: {} }, ...keys }).goal as typeof goal).point[2];
  assertNear([getHeight({}), getHeight({ base: { position: [0, 0, 5] } })], [0.2, 5]);
});

Deno.test("the full mass matrix has the base, the joints and the ball joints, and a state lasts for one call", () => {
  const scratch = createScratch(walker);
  const matrix = scratch.fullMassMatrix([0]);
  assertNear([matrix.length, matrix[0][0], matrix[6][6], matrix[9][9]], [10, 4, scratch.massMatrix([0])[0][0], 0.001]);
  assertNear(scratch.fullMassMatrix([0], { base: { orientation: QUARTER_TURN } })[0][5], -matrix[1][5]);
  assert.throws(() => scratch.toolAt([0], { base: { position: [5, 5, 5], orientation: [1] } }), /must be 4 numbers/);
  assert.deepEqual(scratch.fullMassMatrix([0]), matrix);
  assertNear(scratch.toolAt([0]), [0.7, 0, 1]);
  assertNear(createScratch(drone).fullBiasForces([]), [0, 0, 19.62, 0, 0, 0]);
});

Deno.test("the tool's orientation is its site's", async () => {
  const scene = await createScene({}, {
    "model.xml": `<mujoco><worldbody><body euler="90 0 0"><joint name="j"/><geom size="0.1"/>
      <site name="centre" euler="0 0 90"/></body></worldbody><actuator><motor joint="j"/></actuator></mujoco>`,
  });
  using physics = createPhysicsBatch(scene);
  const orientation = new Float64Array(4);
  physics.reset(0, {}).readToolOrientation(orientation);
  assertNear([...orientation], [0.5, 0.5, -0.5, 0.5]);
});

Deno.test("the state and the disturbances of a base or a ball joint that does not exist are refused", async () => {
  const cart = await createScene();
  for (
    const [scene, keys, message] of [
      [cart, { base: { position: [0, 0, 0] } }, /base: the robot's root body has no free joint/],
      [cart, { noise: { base: 1 } }, /noise.base: the scene observes no base/],
      [drone, { base: { orientation: [0, 0, 0, 0] } }, /a quaternion cannot be zero/],
      [drone, { bias: { base: { orientation: [1, 0, 0, 0] } } }, /expected one number, or 3, but got 4/],
      [walker, { ballJoints: { wrist: {} } }, /no ball joint "wrist".*wristBall/],
    ] as const
  ) await assertInputError(() => createScenario(scene, { goal, ...keys }), message);
});
