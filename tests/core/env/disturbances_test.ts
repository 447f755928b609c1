import assert from "node:assert/strict";
import { listScenarios } from "../../../core/env/list_scenarios.ts";
import { assertNear, createScene, createSliderModel, simulate } from "../../support/simulate.ts";

const goal = { point: [50, 0, 0] };
const sensors =
  '<sensor><accelerometer name="acceleration" site="centre"/><jointpos name="encoder" joint="rail"/></sensor>';
const ball = '<body name="ball" pos="0 3 0"><freejoint/><geom size="0.1" mass="2"/></body>';
const scene = await createScene({ observe: { sensors: ["acceleration", "encoder"], objects: ["ball"] } }, {
  "model.xml": createSliderModel({ world: ball, rest: sensors }),
});
const nominal = simulate(scene, { goal }, () => [2]);

Deno.test("sensors and objects are read in the integrated state", () => {
  const { getColumn } = simulate(scene, { goal, objects: { ball: { position: [1, 2, 3], yaw: Math.PI } } }, () => [2]);
  assertNear(getColumn("observed.sensors.encoder").slice(1), getColumn("position").slice(0, -1), 0);
  assertNear(getColumn("observed.sensors.acceleration").slice(0, 3), [0, 2, 2]);
  assertNear([0, 1, 2].map((i) => getColumn("observed.objects.ball.position", i)[9]), [1, 2, 3]);
  assertNear(getColumn("observed.objects.ball.orientation", 3)[9], 1);
});

Deno.test("bias and noise change the observation, including the tool point, but not the true state", () => {
  const bias = { position: 0.5, velocity: [-1], objects: [0, 0, 0.25], sensors: [0, 0, 0, 7] };
  const { getColumn, final } = simulate(scene, { goal, bias, noise: { position: 0.01 } }, () => [2]);
  const getOffsets = (name: string, i = 0) =>
    getColumn(name, i).map((value, step) => value - nominal.getColumn(name, i)[step]);
  assert.deepEqual([final, getColumn("error")], [nominal.final, nominal.getColumn("error")]);
  assertNear(getOffsets("observed.velocity"), Array(100).fill(-1));
  assertNear(getOffsets("observed.objects.ball.position", 2), Array(100).fill(0.25));
  assertNear(getOffsets("observed.sensors.encoder"), Array(100).fill(7));
  assertNear(getColumn("observed.tool"), getColumn("observed.position"));
  assertNear(Math.hypot(...getOffsets("observed.position").map((value) => value - 0.5)) / 10, 0.01, 0.003);
});

Deno.test("a delay shifts every field except the time by whole control steps", () => {
  const { getColumn } = simulate(scene, { goal, delay: 0.03 }, () => [2]);
  for (const name of ["observed.position", "observed.velocity", "observed.tool", "observed.sensors.encoder"]) {
    assert.deepEqual(getColumn(name), [0, 0, 0, ...nominal.getColumn(name).slice(0, -3)]);
  }
  assert.deepEqual(getColumn("observed.time"), nominal.getColumn("observed.time"));
});

Deno.test("a push applies its impulse to its body at its start time, and sensors measure it", () => {
  const push = { body: "cart", force: [3, 0, 0], at: 0.2, duration: 0.1 };
  const { getColumn, final } = simulate(scene, { goal, push }, () => [0]);
  assertNear(getColumn("velocity").slice(19, 21), [0, 0.03]);
  assertNear(final.velocity, [0.3]);
  assertNear(getColumn("observed.sensors.acceleration")[25], 3);
  const other = simulate(scene, { goal, push: { ...push, body: "ball" } }, () => [0]);
  assertNear([...other.final.velocity as number[], other.getColumn("qvel", 1)[99]], [0, 0.15]);
});

Deno.test("scaling mass, damping and friction is equivalent to editing the model", async () => {
  const createModel = (mass: number, damping: number, friction: number) =>
    createSliderModel({
      joint: `damping="${damping}" frictionloss="${friction / 10}"`,
      body:
        `<body name="sled" pos="0 0 -0.2"><joint name="sink" type="slide"/><geom size="0.1" mass="1" friction="${friction}"/></body>`,
      world: `<geom type="plane" size="0 0 1" pos="0 0 -0.3" friction="0.001"/>`,
    }).replace('gravity="0 0 0"', "").replace('mass="1"', `mass="${mass}"`);
  const base = await createScene({}, { "model.xml": createModel(1, 1, 0.1) });
  const getFinalSpeed = (scene: typeof base, scale?: object) =>
    simulate(scene, { goal, scale }, () => [5]).final.velocity[0]!;
  const nominalSpeed = getFinalSpeed(base);
  for (
    const [scale, editedModel] of [
      [{ mass: { cart: 3 } }, createModel(3, 1, 0.1)],
      [{ damping: 4 }, createModel(1, 4, 0.1)],
      [{ damping: { rail: 0 } }, createModel(1, 0, 0.1)],
      [{ friction: 2 }, createModel(1, 1, 0.2)],
    ] as const
  ) {
    assertNear(getFinalSpeed(base, scale), getFinalSpeed(await createScene({}, { "model.xml": editedModel })));
    assert.ok(Math.abs(getFinalSpeed(base, scale) - nominalSpeed) > 0.1);
  }
  assert.equal(getFinalSpeed(base), nominalSpeed);
});

Deno.test("any number of a scenario can be sampled from a range", async () => {
  const createRange = (min: number, max: number) => ({ min, max });
  const ranges = {
    goal,
    delay: createRange(0.01, 0.05),
    scale: { mass: { cart: createRange(2, 3) } },
    push: { body: "cart", force: [createRange(4, 5), 0, 0], at: createRange(0.2, 0.3), duration: 0.1 },
    obstacles: [{ center: [0, createRange(6, 7), 0], radius: 0.1 }],
  };
  const scene = await createScene({ ranges });
  const samples = listScenarios(scene, { source: scene.source, sampling: { episodes: 200, seed: 1 } })
    .map((
      { delay, scale, push, obstacles },
    ) => [delay!, Object.values(scale!.mass!)[0], push!.force[0], obstacles![0].center[1]]);
  [[0.01, 0.05], [2, 3], [4, 5], [6, 7]].forEach(([min, max], i) => {
    const fractions = samples.map((values) => (values[i] - min) / (max - min));
    assertNear([Math.min(...fractions), Math.max(...fractions)], [0.025, 0.975], 0.025);
  });
});

Deno.test("metrics equal their closed-form values", async () => {
  const scene = await createScene({ task: { kind: "reach-point", tolerance: 0.001, dwell: 0.1 } }, {
    "model.xml": createSliderModel({ actuator: '<motor joint="rail" gear="2" ctrlrange="-1 1"/>' }),
  });
  // 2 N for 25 steps and then none: x = 2 × 0.01² × (25 × 26 / 2) + 0.5 m/s × 0.75 s = 0.44 m.
  const scenario = { goal: { point: [0.3, 0, 0] }, obstacles: [{ center: [0.2, 0.5, 0], radius: 0.15 }] };
  const { metrics } = simulate(scene, scenario, (_, step) => [step < 25 ? 9 : 0]);
  const { timeToSuccess, finalError, overshoot, effort, saturation, clearance } = metrics;
  assert.equal(timeToSuccess, null);
  assertNear([finalError, overshoot, effort, saturation, clearance], [0.14, 0.14, 1, 0.25, 0.25]);
});

Deno.test("a servo is saturated at its force limit, and not at the end of its range", async () => {
  const actuator = '<position joint="rail" kp="100" kv="20" ctrlrange="0 1" forcerange="-0.5 0.5"/>';
  const scene = await createScene({}, { "model.xml": createSliderModel({ actuator }) });
  assert.deepEqual([0, 1].map((target) => simulate(scene, { goal }, () => [target]).metrics.saturation), [0, 1]);
});

Deno.test("obstacles collide with meshes and with arms that have only visual geoms, and rangefinders ignore them", async () => {
  const mesh = '<asset><mesh name="spike" vertex="0 -1 -1  0 1 -1  0 0 1  2 0 0"/></asset>';
  const obstacles = [{ center: [3, 0, 0], radius: 0.25 }];
  const meshScene = await createScene({}, {
    "model.xml": createSliderModel({ body: '<geom type="mesh" mesh="spike"/>', rest: mesh }),
  });
  assertNear(simulate(meshScene, { goal, obstacles }, () => [0]).metrics.clearance, 0.75, 1e-5);
  const visualOnlyScene = await createScene({ observe: { sensors: ["range"] }, start: [-1] }, {
    "model.xml": createSliderModel({
      body: '<site name="range" zaxis="1 0 0"/>',
      rest:
        '<default><geom contype="0" conaffinity="0"/></default><sensor><rangefinder name="range" site="range"/></sensor>',
    }),
  });
  const { outcome, final, getColumn } = simulate(visualOnlyScene, { goal, obstacles }, () => [10]);
  assert.deepEqual([outcome, new Set(getColumn("observed.sensors.range"))], ["collision", new Set([-1])]);
  assertNear(final.position, [2.7], 0.05);
});

Deno.test("several pushes act at their own times, and add where they overlap", async () => {
  const scene = await createScene();
  const push = [[1, 0, 0.2], [2, 0.1, 0.2], [-5, 0.8, 0.1]]
    .map(([force, at, duration]) => ({ body: "cart", force: [force, 0, 0], at, duration }));
  const velocities = simulate(scene, { goal: { point: [9, 0, 0] }, push }, () => [0]).getColumn("velocity");
  assertNear([velocities[19], velocities[50], velocities[99]], [0.4, 0.6, 0.1]);
});

Deno.test("action bias and noise change the applied action within its range, and not the observation noise", async () => {
  const scene = await createScene({}, {
    "model.xml": createSliderModel({ actuator: '<motor joint="rail" ctrlrange="-1 1"/>' }),
  });
  const run = (keys: object) => simulate(scene, { goal: { point: [9, 0, 0] }, ...keys }, () => [0.5]);
  assertNear(run({ bias: { action: 0.25 } }).final.velocity, [0.75]);
  const noisy = run({ noise: { action: 0.5, position: 0.1 } });
  const applied = noisy.getColumn("applied");
  assert.deepEqual([Math.max(...applied), new Set(noisy.getColumn("requested"))], [1, new Set([0.5])]);
  assertNear(noisy.final.velocity, [applied.reduce((sum, force) => sum + 0.01 * force, 0)]);
  const getLastNoise = ({ getColumn }: typeof noisy) => getColumn("observed.position")[99] - getColumn("position")[98];
  assertNear(getLastNoise(noisy), getLastNoise(run({ noise: { position: 0.1 } })));
});

Deno.test("scale.gain scales a motor's force, and a servo's stiffness but not its setpoint", async () => {
  const getFinalState = async (actuator: string, scale?: object) => {
    const scene = await createScene({}, { "model.xml": createSliderModel({ actuator }) });
    return simulate(scene, { goal: { point: [9, 0, 0] }, scale }, () => [1]).final;
  };
  assertNear((await getFinalState('<motor name="drive" joint="rail"/>', { gain: { drive: 0.5 } })).velocity, [0.5]);
  assert.deepEqual(
    await getFinalState('<position joint="rail" kp="8" kv="2"/>', { gain: 0.5 }),
    await getFinalState('<position joint="rail" kp="4" kv="1"/>'),
  );
});
