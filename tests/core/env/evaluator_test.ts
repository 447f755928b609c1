import assert from "node:assert/strict";
import { findMenagerieModel, FIXTURES } from "../../support/armlock.ts";
import {
  assertNear,
  createScene,
  createSliderModel,
  openScene,
  type Policy,
  simulate,
  startEpisode,
} from "../../support/simulate.ts";

const cart = await createScene();
const twoLink = await openScene("two-link");
const createGoal = (x: number) => ({ goal: { point: [x, 0, 0] } });

/** Returns a policy that moves the slider to `path(step)` after each step. MuJoCo's Euler step is v += a dt, then x += v dt. */
const followPath = (path: (step: number) => number): Policy => ({ position: [x], velocity: [v] }, step) => [
  ((path(step) - x) / 0.01 - v) / 0.01,
];

Deno.test("the tool point that is evaluated and observed is that of the integrated state", () => {
  const { getColumn } = simulate(cart, createGoal(10), () => [5]);
  assertNear(getColumn("error"), getColumn("position").map((x) => 10 - x), 1e-12);
  assertNear(getColumn("observed.tool").slice(1), getColumn("position").slice(0, -1), 1e-12);
  assert.ok(getColumn("position")[0] > 1e-4);
});

Deno.test("an action that is not finite is rejected before it can be clipped, and moves nothing", () => {
  for (const value of [NaN, Infinity, -Infinity]) {
    const { outcome, steps, final } = simulate(twoLink, { goal: { joints: [0, 0] } }, () => [1, value]);
    assert.deepEqual([outcome, steps, final.velocity], ["invalid-action", 0, [0, 0]]);
  }
});

Deno.test("a huge action is clipped where the actuator has a range, and both are recorded", () => {
  const { getColumn } = simulate(twoLink, { goal: { joints: [1, 1] } }, () => [1e300, -9]);
  assert.deepEqual([getColumn("requested")[0], getColumn("applied")[0], getColumn("applied", 1)[0]], [1e300, 8, -8]);
});

Deno.test("a control that MuJoCo would silently zero is unstable, though doing nothing succeeds", () => {
  assert.equal(simulate(cart, createGoal(0), () => [0]).outcome, "success");
  for (const value of [1.1e10, -1e300]) {
    const { outcome, steps, metrics } = simulate(cart, createGoal(0), () => [value]);
    assert.deepEqual([outcome, steps, metrics.effort, metrics.finalError], ["unstable", 1, 0, null]);
  }
});

Deno.test("a diverged episode is unstable, though MuJoCo's reset would put it on the goal", async () => {
  for (const integrator of ["Euler", "RK4", "implicit", "implicitfast"]) {
    const actuator = '<motor joint="rail" gear="1e6"/>';
    const scene = await createScene({}, {
      "model.xml": createSliderModel({ option: `integrator="${integrator}"`, actuator }),
    });
    const diverged = simulate(scene, { start: [1], ...createGoal(0) }, (_, step) => [step === 3 ? 1e9 : 0]);
    assert.deepEqual([diverged.outcome, diverged.steps], ["unstable", 4]);
    assert.deepEqual(simulate(scene, createGoal(0), () => [0]).final, { position: [0], velocity: [0] });
  }
});

Deno.test("dwell is counted in whole steps, and one rejected step restarts it", () => {
  const simulateAcceptance = (isAccepted: (step: number) => boolean) =>
    simulate(cart, createGoal(1), followPath((n) => isAccepted(n) ? 1 : 0));
  const uninterrupted = simulateAcceptance((step) => step >= 5);
  assert.deepEqual([uninterrupted.outcome, uninterrupted.steps, uninterrupted.metrics.timeToSuccess], [
    "success",
    15,
    0.15,
  ]);
  const interruptedOnce = simulateAcceptance((step) => step !== 9);
  assert.deepEqual([interruptedOnce.outcome, interruptedOnce.steps], ["success", 20]);
  const interruptedOften = simulateAcceptance((step) => step % 10 !== 9);
  assert.deepEqual([interruptedOften.outcome, interruptedOften.steps, interruptedOften.metrics.timeToSuccess], [
    "timeout",
    100,
    null,
  ]);
  assert.match(interruptedOften.reason, /^At best held 0.09 s of 0.10 s/);
  const passingThrough = simulate(cart, createGoal(1), followPath((step) => step / 25));
  assert.deepEqual([passingThrough.outcome, passingThrough.getColumn("accepted").filter(Boolean).length], [
    "timeout",
    3,
  ]);
});

Deno.test("with a long control period, every physics step is still evaluated", async () => {
  const scene = await createScene({ controlPeriod: 0.04 });
  const stationary = simulate(scene, createGoal(0), () => [0]);
  assert.deepEqual([stationary.outcome, stationary.steps, stationary.simTime], ["success", 3, 0.1]);
  // The slider moves 60 mm away and back between control steps, and is on the goal at each control step.
  const oscillatingScene = await createScene({ controlPeriod: 0.04, start: "go" }, {
    "model.xml": createSliderModel({
      joint: 'stiffness="20000"',
      rest: '<keyframe><key name="go" qvel="6"/></keyframe>',
    }),
  });
  const { outcome, getColumn } = simulate(oscillatingScene, createGoal(0), () => [0]);
  assert.deepEqual([outcome, getColumn("accepted").every(Boolean)], ["timeout", true]);
});

Deno.test("termination conditions apply in order with their details, and the violating step uninterrupted in the trace", async () => {
  // One step at 3.5 m/s for 0.01 s violates every active limit, and reaches the goal on the last allowed step.
  const task = { kind: "reach-point", tolerance: 0.01, dwell: 0 };
  const obstacles = [{ center: [0.23, 0, 0], radius: 0.1 }];
  const terminations = [];
  for (
    const [limits, scenario] of [
      [{ position: 0.03, speed: 3 }, { ...createGoal(0.035), obstacles }],
      [{ position: 0.03, speed: 3 }, createGoal(0.035)],
      [{ speed: 3 }, createGoal(0.035)],
      [{}, createGoal(0.035)],
      [{}, createGoal(1)],
    ]
  ) terminations.push(simulate(await createScene({ task, limits, timeLimit: 0.01 }), scenario, () => [350]));
  assert.deepEqual(terminations.map(({ outcome, details }) => [outcome, details]), [
    ["collision", { body: "cart", obstacle: 0 }],
    ["joint-limit", { joint: "rail" }],
    ["speed-limit", { joint: "rail" }],
    ["success", undefined],
    ["timeout", undefined],
  ]);

  const goal = { joints: [0, 1] };
  const fast = simulate(twoLink, { goal }, () => [8, 0]);
  assert.deepEqual([fast.outcome, fast.getColumn("velocity", 1).findIndex((v) => Math.abs(v) > 3)], [
    "speed-limit",
    fast.steps - 1,
  ]);
  const far = simulate(twoLink, { start: [2.59, 0], goal }, () => [0.2, 0.05]);
  assert.deepEqual([far.outcome, far.getColumn("position").findIndex((q) => q > 2.6)], ["joint-limit", far.steps - 1]);
  assert.equal(simulate(twoLink, { goal }, () => [0, 0]).steps, 1200);
  assert.equal(simulate(twoLink, { start: [0, 1], goal }, () => [0, 0]).steps, 100);
});

Deno.test("an obstacle touches a link anywhere along it", () => {
  for (const x of [0.02, 0.5, 1, 1.37, 1.8]) {
    const simulateAtOffset = (y: number) =>
      simulate(twoLink, { goal: { joints: [0, 0] }, obstacles: [{ center: [x, y, 0], radius: 0.1 }] }, () => [0, 0]);
    assert.deepEqual([simulateAtOffset(0.1399).outcome, simulateAtOffset(0.1401).outcome], ["collision", "success"]);
    assertNear(simulateAtOffset(0.3).metrics.clearance, 0.16);
  }
});

for (const mjcf of [undefined, findMenagerieModel("so101/scene.xml") ?? null]) {
  const modelLabel = mjcf === undefined ? "the built-in" : "Menagerie's";
  Deno.test(
    `${modelLabel} SO-101 follows native MuJoCo's held targets within 1e-6`,
    { ignore: mjcf === null },
    async () => {
      const scene = await openScene("so101-reach", mjcf!);
      const reference = JSON.parse(Deno.readTextFileSync(`${FIXTURES}/reference/so101_held_targets.json`));
      for (const { action, samples } of reference) {
        const episode = startEpisode(scene, { goal: { point: [1, 0, 1] } });
        for (const { step, position, tool } of samples) {
          while (episode.handle.stepCount < step) episode.stepPolicy(() => action);
          assertNear(
            [...episode.handle.getObservation().subarray(1, 7), ...episode.handle.getObservation().subarray(13)],
            [...position, ...tool],
            1e-6,
          );
        }
      }
    },
  );
}
