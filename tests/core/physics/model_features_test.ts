// Each model in tests/fixtures/models has one MuJoCo feature that needs its own handling.
import assert from "node:assert/strict";
import { type Episode, holdingAction, torqueAction } from "armlock";
import { describeModelChange, hadInfeasibleGoals } from "../../../core/commands/replay/model_changes.ts";
import { buildScene, type Scene } from "../../../core/env/build_scene.ts";
import { listScenarios } from "../../../core/env/list_scenarios.ts";
import { compileModel, getModelEdits } from "../../../core/physics/compile_model.ts";
import startIk from "../../../plugins/ik/controller.ts";
import { FIXTURES } from "../../support/armlock.ts";
import { assertInputError, assertNear, createScene, createScratch, createSliderModel } from "../../support/simulate.ts";
import { openScene, simulate } from "../../support/simulate.ts";

const openFixture = (name: string) => openScene(`${FIXTURES}/models/${name}`);
const simulateConstant = (scene: Scene, keys: object = {}) =>
  simulate(scene, { ...scene.definition.scenarios[0] as object, ...keys }, () => scene.robot.actuators.map(() => 1));
const goal = { point: [9, 9, 9] };

async function countIkSuccesses(scene: Scene, episodes?: number) {
  const scratch = createScratch(scene);
  let successCount = 0;
  for (const scenario of listScenarios(scene, { source: scene.source, sampling: episodes && { episodes, seed: 0 } })) {
    const episode = { robot: scene.robot, params: { speed: 1 }, scratch: () => scratch, giveUp: assert.fail };
    const controller = await startIk(
      { ...episode, goal: scene.task.describeGoal(scenario.goal) } as unknown as Episode,
    );
    if (simulate(scene, scenario, (observation) => controller(observation) as number[]).outcome === "success") {
      successCount++;
    }
  }
  return successCount;
}

Deno.test("visual geoms are kept when inertia, a sensor or a fluid depends on them", async () => {
  const withMass = await openFixture("inertia_from_geom");
  assert.deepEqual([getModelEdits(withMass.model).discardsVisualGeoms, simulateConstant(withMass).outcome], [
    false,
    "timeout",
  ]);
  assertNear(simulateConstant(await openFixture("distance_sensor")).getColumn("observed.sensors.gap")[0], 0.23);
  const body = '<geom size="0.2" group="2" contype="0" conaffinity="0" fluidshape="ellipsoid"/>';
  const inWater = await createScene({}, { "model.xml": createSliderModel({ option: 'density="1000"', body }) });
  assert.equal(getModelEdits(inWater.model).discardsVisualGeoms, false);
});

Deno.test("contact with an obstacle does not depend on whether visual geoms are discarded", async () => {
  for (const [group, expected] of [[0, "collision"], [2, "timeout"]]) {
    for (const rest of ["", '<sensor><rangefinder site="centre"/></sensor>']) {
      const body = `<geom size="0.1" pos="0 1 0" mass="0" group="${group}" contype="0" conaffinity="0"/>`;
      const scene = await createScene({}, { "model.xml": createSliderModel({ body, rest }) });
      assert.equal(getModelEdits(scene.model).discardsVisualGeoms, group === 2 && rest === "");
      assert.equal(
        simulate(scene, { goal, obstacles: [{ center: [0, 1, 0], radius: 0.1 }] }, () => [0]).outcome,
        expected,
      );
    }
  }
});

Deno.test("a small arena is enlarged, and one that overflows is the harness's error", async () => {
  const scene = await openFixture("arena_overflow");
  assertNear(simulateConstant(scene).getColumn("qpos", 3).at(-1), 0.05, 1e-3);
  for (const arenaBytes of [40 << 10, 8 << 10]) {
    const model = compileModel(scene.source.model);
    model.narena = arenaBytes;
    const { outcome, reason } = simulateConstant(await buildScene(scene.source, model));
    assert.equal(outcome, "harness-error");
    assert.match(reason, /Raise <size memory/);
  }
});

Deno.test("the actuator force range of a joint or a tendon counts as saturation", async () => {
  assert.equal(simulateConstant(await openFixture("joint_force_range")).metrics.saturation, 1);
  const scene = await createScene({}, {
    "model.xml": createSliderModel({
      actuator: '<motor tendon="cable"/><motor tendon="cable"/>',
      rest:
        '<tendon><fixed name="cable" actuatorfrclimited="true" actuatorfrcrange="-1 1"><joint joint="rail" coef="1"/></fixed></tendon>',
    }),
  });
  assert.deepEqual([0.4, 0.7].map((value) => simulate(scene, { goal }, () => [value, value]).metrics.saturation), [
    0,
    1,
  ]);
});

Deno.test("biasForces omits the gravity that the actuators already compensate", async () => {
  const scene = await openFixture("actuator_gravcomp");
  const scratch = createScratch(scene);
  const result = simulate(
    scene,
    { goal: { joints: [0] } },
    (state) => scratch.biasForces(state.position, state.velocity),
  );
  assert.equal(result.outcome, "success");
});

Deno.test("scale.damping applies to the linear and polynomial damping of joints, actuators and tendons", async () => {
  const arm = await openFixture("actuator_damping");
  assert.ok(
    simulateConstant(arm, { scale: { damping: 10 } }).final.position[0]! < simulateConstant(arm).final.position[0]!,
  );
  const createModels = (damping: string) => [
    { joint: `damping="${damping}"` },
    { actuator: `<motor joint="rail" damping="${damping}"/>` },
    { rest: `<tendon><fixed damping="${damping}"><joint joint="rail" coef="1"/></fixed></tendon>` },
  ];
  const getFinalPosition = async (fragments: object, scale?: object) =>
    simulateConstant(await createScene({}, { "model.xml": createSliderModel(fragments) }), { goal, scale }).final
      .position;
  for (const [i, fragments] of createModels("1 2 3").entries()) {
    assert.deepEqual(
      await getFinalPosition(fragments, { damping: 2 }),
      await getFinalPosition(createModels("2 4 6")[i]),
    );
  }
});

Deno.test("ik reaches every sampled goal of a servo with a narrow range, and of coupled joints", async () => {
  const coupled = await openFixture("joint_equality");
  assert.equal(await countIkSuccesses(await openFixture("control_range"), 20), 20);
  assert.deepEqual([await countIkSuccesses(coupled), await countIkSuccesses(coupled, 20)], [1, 20]);
});

Deno.test("ik reaches every sampled goal of a closed kinematic chain, and a floating base's goals start from its keyframe", async () => {
  const parallelogram = await createScene({
    timeLimit: 4,
    task: { kind: "reach-point", tolerance: 0.005, dwell: 0.5 },
    ranges: { goal: { reachable: {} } },
  }, {
    "model.xml": `<mujoco><option gravity="0 0 0" integrator="implicitfast"/>
      <default><geom size="0.02" mass="0.1" contype="0"/></default><worldbody>
      <body><joint name="crank" range="-50 50"/><geom pos="0.1 0 0"/>
        <body name="coupler" pos="0.3 0 0"><joint/><geom pos="0 0.1 0"/><site name="centre" pos="0.1 0.1 0"/></body></body>
      <body name="rocker" pos="0 0.2 0"><joint/><geom pos="0.1 0 0"/></body></worldbody>
      <equality><connect body1="rocker" body2="coupler" anchor="0.3 0 0"/></equality>
      <actuator><position joint="crank" kp="20" kv="1"/></actuator></mujoco>`,
  });
  assert.equal(await countIkSuccesses(parallelogram, 5), 5);
  const floating = await openFixture("floating_base");
  const [reachable] = listScenarios(floating, { source: floating.source });
  assertNear((reachable.goal as typeof goal).point[2], 0.15);
});

Deno.test("actuators on one joint share its torque", async () => {
  const scene = await openFixture("two_motors");
  const { getColumn } = simulate(scene, { goal: { joints: [3] } }, () => torqueAction(scene.robot, [1]));
  assert.equal(getColumn("observed.sensors.torque")[1], 1);
  const createSlider = (actuator: string) =>
    createScene({}, { "model.xml": createSliderModel({ actuator, joint: 'stiffness="6"' }) });
  const { robot } = await createSlider(
    '<motor joint="rail" ctrlrange="0 1"/><motor joint="rail" gear="-3" ctrlrange="-1 1"/>',
  );
  assertNear([2, -3, 0].flatMap((torque) => torqueAction(robot, [torque])), [0.5, -0.5, 0, 1, 0, 0]);
  const servos = await createSlider('<position joint="rail" kp="1"/><position joint="rail" kp="2"/>');
  assertNear(holdingAction(createScratch(servos), [1]), [3, 3]);
});

Deno.test("a free body with one thruster hovers, and the thrust counts as effort", async () => {
  const { outcome, metrics } = simulateConstant(await openFixture("free_body"));
  assert.equal(outcome, "success");
  assertNear(metrics.effort, 9.81 ** 2 * 0.25);
});

Deno.test('"actions" replaces the actuators, and keeps their names, limits and drive train', async () => {
  const files = {
    "model.xml": createSliderModel({
      joint: 'range="-2 2"',
      actuator: '<position name="drive" joint="rail" gear="2" forcerange="-1 2" armature="0.25" timeconst="1"/>',
      rest: `<default><general ctrlrange="-9 9"/></default><sensor><actuatorfrc name="force" actuator="drive"/></sensor>
        <keyframe><key name="home" qpos="0.5" ctrl="1" act="1"/></keyframe>`,
    }),
  };
  const torque = await createScene({ actions: "torque", start: "home" }, files);
  assert.deepEqual(torque.robot.actuators, [
    { name: "drive", kind: "torque", range: [-2, 4], joint: 0, gear: 1, stiffness: 0 },
  ]);
  assertNear(simulateConstant(torque, { goal }).final.velocity, [0.5]);
  const position = await createScene({ actions: "position" }, files);
  assert.deepEqual(position.robot.actuators, [
    { name: "drive", kind: "position", range: [-2, 2], joint: 0, gear: 1, stiffness: 4 },
  ]);
  const fromMotor = await createScene({ actions: "position" });
  assert.equal(simulateConstant(fromMotor, { goal: { point: [1, 0, 0] } }).outcome, "success");
});

Deno.test('a URDF file gets its actuators from "actions", and cannot have props', async () => {
  const keys = { mjcf: `${FIXTURES}/models/urdf/arm.urdf`, tool: { body: "link" } };
  assert.deepEqual((await createScene({ ...keys, actions: "torque" })).robot.actuators[0].range, [-5, 5]);
  await assertInputError(() => createScene(keys), /set "actions" to "torque" or "position"/);
  await assertInputError(() => createScene({ ...keys, props: "model.xml" }), /is a URDF file.*"actions"/);
});

Deno.test("a mismatch in an older run is attributed to a correction only if the model has that feature", async () => {
  const [limited, plain] = [await openFixture("joint_force_range"), await openScene("so101-reach")];
  const [scenario] = listScenarios(limited, { source: limited.source });
  const mismatch = "step 500, the last: metrics.saturation is recorded as 0, but the replay gives 1";
  assert.match(describeModelChange(limited, scenario, mismatch)!, /counts as saturation/);
  assert.equal(describeModelChange(limited, scenario, mismatch.replace("saturation", "effort")), undefined);
  assert.equal(describeModelChange(plain, scenario, mismatch), undefined);
  assert.deepEqual([await openFixture("control_range"), plain].map(hadInfeasibleGoals), [true, false]);
});
