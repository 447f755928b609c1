import assert from "node:assert/strict";
import type { EpisodeListener } from "../../../core/env/episode_listener.ts";
import { TraceFormat, TraceRecorder } from "../../../core/env/trace.ts";
import { VectorEnvironment } from "../../../core/env/vector_environment.ts";
import { mujoco } from "../../../core/physics/mujoco.ts";
import {
  createPhysicsBatch,
  createScenario,
  createScene,
  createSliderModel,
  openScene,
  type Policy,
  simulate,
  startEpisode,
} from "../../support/simulate.ts";

const sensors = '<sensor><accelerometer name="imu" site="centre"/></sensor>';
const cart = await createScene({ observe: { sensors: ["imu"] } }, {
  "model.xml": createSliderModel({ rest: sensors }),
});
const so101 = await openScene("so101-reach");
const goal = { point: [1, 0, 0] };
const intoTable = [0, 1.7, 0, 0, 0, 0];

Deno.test("an episode does not depend on earlier or concurrent episodes in the same environment", () => {
  using environment = new VectorEnvironment(so101, { slotCount: 2, secret: "" });
  const scenario = { goal: { point: [1, 0, 1] } };
  const oscillate: Policy = (_, step) => [0.5, Math.sin(step / 30), 0.5, 0, 1, 1];
  function recordTrace(afterStep = () => {}) {
    const episode = startEpisode(so101, scenario, environment);
    for (let step = 0; step < 300; step++) episode.stepPolicy(oscillate), afterStep();
    episode.handle.terminate({ outcome: "gave-up", reason: "" });
    return episode.trace.table.values;
  }
  const expected = recordTrace();
  const push = { body: "wrist", force: [0, 3, 0], at: 0, duration: 9 };
  const other = startEpisode(so101, { ...scenario, push }, environment);
  for (let step = 0; step < 200; step++) other.step(intoTable);
  assert.deepEqual(recordTrace(), expected);
  assert.deepEqual(recordTrace(() => other.step(intoTable)), expected);

  // The other episode is a valid test only if it leaves contacts and a warm start in the shared MjData.
  using data = new mujoco.MjData(so101.model);
  data.ctrl.set(intoTable);
  for (let step = 0; step < 200 * so101.substeps; step++) mujoco.mj_step(so101.model, data);
  assert.ok(data.qacc_warmstart.some(Boolean) && data.ncon > 0);
});

Deno.test("slots that step together give the traces that they give alone, and end independently", () => {
  const cases = [
    { keys: { goal, noise: { position: 0.1, sensors: 0.1 }, delay: 0.02 }, action: 1 },
    { keys: { goal: { point: [0, 0, 0] } }, action: 0 },
    { keys: { goal, scale: { mass: 2 } }, action: NaN },
    { keys: { goal, scale: { mass: 3 }, obstacles: [{ center: [0.5, 0, 0], radius: 0.1 }] }, action: 4 },
  ];
  using environment = new VectorEnvironment(cart, { slotCount: cases.length, secret: "" });
  const episodes = cases.map(({ keys }) => startEpisode(cart, keys, environment));
  while (true) {
    const slots = episodes.filter(({ handle }) => !handle.termination).map(({ handle }) => handle.slot).reverse();
    if (slots.length === 0) break;
    environment.step(slots, Float64Array.from(slots, (slot) => cases[slot].action));
  }
  const outcomes = episodes.map(({ handle }) => handle.termination!.outcome);
  assert.deepEqual(outcomes, ["timeout", "success", "invalid-action", "collision"]);
  cases.forEach(({ keys, action }, slot) => {
    const { table, metrics } = simulate(cart, keys, () => [action]);
    assert.deepEqual([episodes[slot].trace.table, episodes[slot].handle.result!.metrics], [table, metrics]);
  });
});

Deno.test("the final observation is the one that a longer episode has at that step, even after another slot steps", () => {
  const keys = { goal, noise: { position: 0.1, sensors: 0.1 }, delay: 0.01 };
  const longer = simulate(cart, keys, () => [2]);
  const shorter = { ...cart, maxSteps: 10 };
  using environment = new VectorEnvironment(shorter, { slotCount: 2, secret: "" });
  for (const delay of [keys.delay, 0]) {
    const [episode, other] = [
      startEpisode(shorter, { ...keys, delay }, environment),
      startEpisode(shorter, { goal }, environment),
    ];
    while (!episode.step([2]));
    while (!other.step([-7]));
    const { table } = delay ? longer : simulate(cart, { ...keys, delay }, () => [2]);
    const expected = table.values.subarray(10 * episode.trace.format.rowWidth).subarray(0, cart.observation.size);
    assert.deepEqual([episode.handle.getObservation(), episode.handle.getObservation()], [expected, expected]);
  }
});

Deno.test("a diverged episode keeps its last finite observation", () => {
  using episode = startEpisode(cart, { goal });
  const expected = episode.handle.getObservation().slice();
  assert.equal(episode.step([1e300])?.outcome, "unstable");
  assert.deepEqual(episode.handle.getObservation(), expected);
});

Deno.test("terminate ends an episode once, notifies listeners, frees the slot, and leaves past steps readable", () => {
  using environment = new VectorEnvironment(cart, { slotCount: 1, secret: "" });
  const events: unknown[] = [];
  const listener: EpisodeListener = {
    onStep: ({ state }) => events.push(state.stepCount),
    onEnd: ({ outcome }, { steps }) => events.push([outcome, steps]),
  };
  const trace = new TraceRecorder(new TraceFormat(cart));
  const episode = environment.reset(0, createScenario(cart, { goal, noise: { position: 1 } }), [listener, trace]);
  const observations = [3, 4].map((action) => {
    const observation = episode.getObservation().slice();
    environment.step([0], Float64Array.of(action));
    return observation;
  });
  assert.deepEqual([trace.getObservation(0), trace.getObservation(1)], observations);
  assert.deepEqual([...trace.getRequestedAction(1)], [4]);
  assert.equal(environment.findFreeSlot(), -1);
  episode.terminate({ outcome: "crashed", reason: "" });
  episode.terminate({ outcome: "gave-up", reason: "" });
  assert.deepEqual(events, [1, 2, ["crashed", 2]]);
  assert.deepEqual([environment.findFreeSlot(), episode.termination?.outcome], [0, "crashed"]);
  assert.throws(() => environment.reset(1, createScenario(cart, { goal })), /slot 1: slotCount is 1/);
});

Deno.test("overwriting an observation does not change the state, and an ended episode cannot step", () => {
  using episode = startEpisode(cart, { goal });
  do episode.handle.getObservation().fill(1); while (!episode.step([0]));
  const { termination, result } = episode.handle;
  assert.deepEqual([termination!.outcome, result!.final.position], ["timeout", [0]]);
  assert.throws(() => episode.step([0]), /no episode in progress/);
});

Deno.test("reading derived quantities between physics steps does not change the motion", async () => {
  const scene = await createScene({ tool: { site: "centre" } }, {
    "model.xml": createSliderModel({
      world: '<geom type="plane" size="0 0 1"/><body pos="0 1 0.09" euler="9 9 9"><freejoint/>' +
        '<geom type="box" size="0.1 0.1 0.1"/></body>',
      rest: sensors,
    }).replace('gravity="0 0 0"', ""),
  });
  using physics = createPhysicsBatch(scene);
  const [expected, actual] = [false, true].map((readsState) => {
    const state = physics.reset(0, {});
    const output = new Float64Array(scene.model.nq + scene.model.nv);
    physics.step(Int32Array.of(0), 1, Float64Array.of(1), {
      afterPhysicsStep() {
        if (readsState) {
          state.readSensor(0, output);
          state.findContacts();
          state.readBodyVelocity(1, output);
          state.computeToolPosition([{ qposAddresses: [0], values: Float64Array.of(1) }], output);
        }
        return state.stepCount < 50;
      },
      afterControlStep: () => state.readGeneralizedState(output, 0),
    });
    return output;
  });
  assert.deepEqual(actual, expected);
});
