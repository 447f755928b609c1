import assert from "node:assert/strict";
import { listScenarios } from "../../../core/env/list_scenarios.ts";
import { parseJson } from "../../../core/base/json_document.ts";
import type { Scene } from "../../../core/env/build_scene.ts";
import { assertInputError, assertNear, createScene, createSliderModel, simulate } from "../../support/simulate.ts";

const rest = () => [0];
const AT_START = { goal: { point: [0, 0, 0] } };
const REDUCERS = ["last", "sum", "mean", "rms", "min", "max"];

function createCustomScene(verdict: string, metrics: object = {}, overrides: object = {}) {
  const files = {
    "task.ts": `export default ({ goal }) => ({ judge: ({ time }) => ({ accepted: true, error: 2, ${verdict} }) });`,
  };
  const task = { module: "task.ts", dwell: 0, metrics };
  return createScene({ task, timeLimit: 0.04, runToTimeLimit: true, ...overrides }, files);
}

function listSuiteScenarios(scene: Scene, keys: object) {
  const suite = parseJson("suite.json", new TextEncoder().encode(JSON.stringify(keys)));
  return listScenarios(scene, { source: scene.source, suite });
}

Deno.test("declared metrics are reduced over the physics steps, and a failure keeps only the last values", async () => {
  const declarations = Object.fromEntries(REDUCERS.map((reduce) => [reduce, { reduce }]));
  const scene = await createCustomScene(
    `reward: -1, metrics: { ${REDUCERS.map((name) => `${name}: [9, 3, -4, undefined, 1][Math.round(100 * time)]`)} },
    failure: time >= goal.fallTime ? { outcome: "failed", reason: "Fell" } : undefined`,
    { ...declarations, unused: { reduce: "sum" } },
  );
  const { outcome, metrics } = simulate(scene, {}, rest);
  assert.equal(outcome, "success");
  assertNear(REDUCERS.map((name) => metrics[name]), [1, 0, 0, Math.sqrt(26 / 3), -4, 3]);
  assert.deepEqual([metrics.return, metrics.rmsError, metrics.settlingTime, metrics.unused], [-4, 2, 0, null]);

  const failed = simulate(scene, { goal: { fallTime: 0.02 } }, rest);
  assert.deepEqual([failed.outcome, failed.reason, failed.metrics.return], ["failed", "Fell", -2]);
  const names = [...REDUCERS, "rmsError", "settlingTime"];
  assert.deepEqual(names.map((name) => failed.metrics[name]), [-4, null, null, null, null, null, null, null]);
});

Deno.test("invalid metrics, rewards and objectives are refused", async () => {
  const declared = { height: { reduce: "max" } };
  const simulateVerdict = async (verdict: string) => simulate(await createCustomScene(verdict, declared), {}, rest);
  await assertInputError(() => simulateVerdict("metrics: { hieght: 1 }"), /"hieght".*does not declare.*height/);
  await assertInputError(() => simulateVerdict("metrics: { height: Infinity }"), /metrics.height: expected a finite/);
  await assertInputError(() => simulateVerdict("reward: '1'"), /reward: expected number/);
  for (const name of ["effort", "success", "toString"]) {
    await assertInputError(() => createCustomScene("", { [name]: { reduce: "sum" } }), /is reserved/);
  }
  await assertInputError(() => createCustomScene("", { "a b": { reduce: "sum" } }), /expected a metric name/);
  await assertInputError(() => createCustomScene("", { height: { reduce: "avg" } }), /reduce: expected/);
  const objective = { metric: "heigth", direction: "maximize" };
  await assertInputError(() => createCustomScene("", declared, { objective }), /unknown metric "heigth".*height/);
});

Deno.test("the built-in return is highest for an early success, and settlingTime precedes the dwell", async () => {
  const scene = await createScene();
  assertNear(simulate(scene, AT_START, rest).metrics.return, 1);
  const missed = simulate(scene, { goal: { point: [0.2, 0, 0] } }, rest).metrics;
  assertNear([missed.return, missed.rmsError], [0.1, 0.2]);
  assert.equal(missed.settlingTime, null);
  const reached = simulate(scene, { goal: { point: [0.2, 0, 0] } }, ({ position, velocity }) => [
    100 * (0.2 - position[0]) - 20 * velocity[0],
  ]);
  assertNear(reached.metrics.settlingTime, reached.simTime - 0.1);
  assert.ok(reached.metrics.return! > 1 - reached.metrics.settlingTime! && reached.metrics.return! < 1);
});

Deno.test("runToTimeLimit judges the last dwell, and a scenario overrides the suite and the scene", async () => {
  const scene = await createScene({ runToTimeLimit: true });
  const simulateTimes = [{}, { timeLimit: 2 }, { runToTimeLimit: false }]
    .map((keys) => simulate(scene, { ...AT_START, ...keys }, rest)).map(({ outcome, simTime }) => [outcome, simTime]);
  assert.deepEqual(simulateTimes, [["success", 1], ["success", 2], ["success", 0.1]]);
  const drifted = simulate(scene, AT_START, () => [0.4]);
  assert.equal(drifted.outcome, "timeout");
  assert.match(drifted.reason, /^Held the goal for 0.49 s, but not for the last 0.10 s; ended/);

  const scenarios = [{ name: "a", ...AT_START }, { name: "b", ...AT_START, runToTimeLimit: true }];
  const resolved = listSuiteScenarios(scene, { runToTimeLimit: false, scenarios });
  assert.deepEqual(resolved.map(({ runToTimeLimit }) => runToTimeLimit), [false, true]);
  for (const [timeLimit, message] of [[0.05, /timeLimit: 0.05 s is shorter than/], [1e6, /are more than/]] as const) {
    await assertInputError(() => listSuiteScenarios(scene, { scenarios: [{ ...scenarios[0], timeLimit }] }), message);
  }
});

Deno.test("success waits until the dwell has been held after the last push", async () => {
  const scene = await createScene();
  const simulatePush = (force: number, duration: number) =>
    simulate(scene, { ...AT_START, push: { body: "cart", force: [force, 0, 0], at: 0.5, duration } }, rest);
  const [weak, strong, constant] = [simulatePush(0.01, 0.1), simulatePush(10, 0.1), simulatePush(0.01, 100)];
  assert.deepEqual([weak.outcome, weak.simTime, constant.outcome, constant.simTime], ["success", 0.7, "success", 1]);
  assert.equal(strong.outcome, "timeout");
  assert.match(strong.reason, /but not for 0.10 s after the last push/);
});

Deno.test("the error of a hinge wraps around, unless the hinge has limits", async () => {
  const files = { "model.xml": createSliderModel().replace('type="slide"', 'type="hinge"') };
  const task = { kind: "reach-joints", tolerance: 0.01, dwell: 0.1 };
  const scenario = { start: [-3.14], goal: { joints: [3.14] } };
  const wrapped = simulate(await createScene({ task }, files), scenario, rest);
  assert.equal(wrapped.outcome, "success");
  assertNear([wrapped.metrics.finalError, wrapped.metrics.overshoot], [2 * Math.PI - 6.28, 0]);
  const limited = simulate(await createScene({ task, limits: { position: 4 } }, files), scenario, rest);
  assert.deepEqual([limited.outcome, limited.metrics.finalError], ["timeout", 6.28]);
});

Deno.test("a custom task reads a body's velocity", async () => {
  const task = { module: "task.ts", dwell: 0 };
  const source = `export default () => ({
    judge: ({ bodyVelocity }) => ({ accepted: false, error: bodyVelocity("cart").velocity[0] }),
  });`;
  const { getColumn } = simulate(await createScene({ task }, { "task.ts": source }), {}, () => [2]);
  assertNear(getColumn("error"), getColumn("time").map((time) => 2 * time));
});
