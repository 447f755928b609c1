// Records episodes on the native engine, and replays them on the WebAssembly engine.
import assert from "node:assert/strict";
import { globSync } from "node:fs";
import { dirname, join } from "node:path";
import { createColumnReader } from "../../../core/base/npy.ts";
import { Random } from "../../../core/base/random.ts";
import type { RecordedEpisode } from "../../../core/commands/replay/replay_episode.ts";
import { replayNativeEpisode } from "../../../core/commands/replay/replay_native_episode.ts";
import { NATIVE_TOLERANCE } from "../../../core/commands/replay/tolerance.ts";
import type { Scene } from "../../../core/env/build_scene.ts";
import type { StepEvent } from "../../../core/env/episode_listener.ts";
import { TraceFormat, TraceRecorder } from "../../../core/env/trace.ts";
import { VectorEnvironment } from "../../../core/env/vector_environment.ts";
import type { Receipt } from "../../../core/schema/receipt.ts";
import { createScenario, createScene, createSliderModel } from "../../support/simulate.ts";
import { LIBRARY_PATH } from "./open_library.ts";

const FAR_GOAL = { goal: { point: [9, 9, 9] } };

/** After each step, `stateEdit` is added to the position and the velocity of a model that has one joint. */
function recordEpisode(scene: Scene, keys: object, getAction: (step: number) => number[], stateEdit = 0) {
  using environment = new VectorEnvironment(scene, { slotCount: 1, secret: "", engine: "native" });
  const scenario = createScenario(scene, keys);
  const recorder = new TraceRecorder(new TraceFormat(scene, "native"));
  const editState = ({ state }: StepEvent) => {
    const [qpos, qvel] = [state.jointPositions, state.jointVelocities].map((array) => array.map((x) => x + stateEdit));
    environment.setGeneralizedState(0, qpos, qvel);
  };
  const episode = environment.reset(0, scenario, stateEdit ? [{ onStep: editState }, recorder] : [recorder]);
  while (!episode.termination) environment.step([0], Float64Array.from(getAction(episode.stepCount)));
  const receipt = { ...episode.termination, ...episode.result, stage: "control" } as Receipt;
  return { scenario, receipt, trace: recorder.table, isCurrentVersion: true };
}

function replayOnWasm(scene: Scene, recorded: RecordedEpisode) {
  using environment = new VectorEnvironment(scene, {
    slotCount: 1,
    secret: "",
    engine: "wasm",
    hasContactDigest: true,
  });
  return replayNativeEpisode(environment, new TraceFormat(scene, "native"), recorded);
}

/** The cart's actuator also pushes it away from the origin, so every error grows 22,000 times in a second. */
function createUnstableScene(overrides: object) {
  const actuator = '<general name="drive" joint="rail" biastype="affine" biasprm="0 100 0"/>';
  return createScene(overrides, { "model.xml": createSliderModel({ actuator }) });
}

Deno.test("random motion of every MuJoCo model of Gymnasium is confirmed", async () => {
  const paths = globSync(join(dirname(LIBRARY_PATH), "../gymnasium/envs/mujoco/assets/*.xml"));
  assert.ok(paths.length > 12);
  for (const mjcf of paths) {
    const scene = await createScene({ mjcf, tool: { body: "world" }, timeLimit: 2 });
    const recorded = recordEpisode(scene, FAR_GOAL, (step) => {
      const random = new Random("test", Math.floor(step / 40));
      return scene.robot.actuators.map(({ range }) => random.between(...range ?? [-1, 1]));
    });
    assert.equal(replayOnWasm(scene, recorded).problem, undefined, mjcf);
  }
});

Deno.test("an edit just above the tolerance is found at its step, and one just below is measured", async () => {
  const scene = await createScene({ observe: { tool: true } });
  for (const column of ["observed.position", "applied", "position", "velocity"]) {
    const [above, below] = [1.01, 0.99].map((factor) => {
      const recorded = recordEpisode(scene, { goal: { point: [0.5, 0, 0] } }, () => [0.1]);
      createColumnReader(recorded.trace, column)(40)[0] += factor * NATIVE_TOLERANCE;
      return replayOnWasm(scene, recorded);
    });
    assert.ok(above.problem?.startsWith(`step 41: ${column}[0] is recorded as`), above.problem);
    assert.equal(above.hasOtherContacts, false);
    assert.equal(below.problem, undefined);
    assert.ok(Math.abs(below.maxDifference / NATIVE_TOLERANCE - 0.99) < 1e-3);
  }
  const recorded = recordEpisode(scene, FAR_GOAL, () => [0.1]);
  recorded.receipt.metrics.effort! += 1.01 * NATIVE_TOLERANCE;
  assert.match(replayOnWasm(scene, recorded).problem!, /the last: metrics\.effort is recorded as/);
});

Deno.test("a value that is not finite never matches a finite one", async () => {
  const scene = await createScene();
  for (const value of [NaN, Infinity]) {
    const recorded = recordEpisode(scene, FAR_GOAL, () => [0.1]);
    createColumnReader(recorded.trace, "velocity")(3)[0] = value;
    assert.match(replayOnWasm(scene, recorded).problem!, /^step 4: velocity\[0\]/);
  }
});

Deno.test("edits within the tolerance at every step are noticed, and named if they change the outcome", async () => {
  const edit = 0.9 * NATIVE_TOLERANCE;
  const scene = await createUnstableScene({ timeLimit: 3, task: { kind: "reach-point", tolerance: 0.1, dwell: 0 } });
  const keys = { goal: { point: [0.5, 0, 0] } };
  const unedited = recordEpisode(scene, keys, () => [0]);
  assert.equal(unedited.receipt.outcome, "timeout");
  assert.equal(replayOnWasm(scene, unedited).isStepwise, false);

  const edited = recordEpisode(scene, keys, () => [0], edit);
  const { problem, isStepwise, openLoopEnd } = replayOnWasm(scene, edited);
  assert.deepEqual([edited.receipt.outcome, problem, isStepwise], ["success", undefined, true]);
  assert.match(openLoopEnd!, /^it is recorded as success at step \d+, but the actions alone give no outcome by then$/);

  const stableScene = await createScene();
  const stable = replayOnWasm(stableScene, recordEpisode(stableScene, keys, () => [0], edit));
  assert.deepEqual([stable.problem, stable.isStepwise, stable.openLoopEnd], [undefined, true, undefined]);
});

Deno.test("a step with other contacts is reported as that, and an edit of a step with the same contacts is not", async () => {
  // A wall that is displaced in the replay causes what a different collision result would.
  const createWallScene = (wall: string) =>
    createScene({}, { "model.xml": createSliderModel({ world: `<geom ${wall}/>` }) });
  const scene = await createWallScene('type="box" pos="0.3 0 0" size="0.1 1 1"');
  const record = () => recordEpisode(scene, FAR_GOAL, () => [1]);
  const getContacts = createColumnReader(record().trace, "contacts");
  const row = Array.from({ length: 100 }).findIndex((_, i) => getContacts(i)[0] > 0);
  assert.ok(row > 0);
  assert.equal(replayOnWasm(scene, record()).problem, undefined);

  for (const [position, detail] of [[0.4, "1 recorded, 0 replayed"], [0.3 + 1e-7, "at other points"]]) {
    const otherScene = await createWallScene(`type="box" pos="${position} 0 0" size="0.1 1 1"`);
    const { problem, hasOtherContacts } = replayOnWasm(otherScene, record());
    assert.ok(problem?.startsWith(`step ${row + 1}: the engines find different contacts (${detail})`), problem);
    assert.equal(hasOtherContacts, true);
  }

  const edited = record();
  createColumnReader(edited.trace, "position")(row)[0] += 1e-6;
  const { problem, hasOtherContacts } = replayOnWasm(scene, edited);
  assert.ok(problem?.startsWith(`step ${row + 1}: position[0]`), problem);
  assert.equal(hasOtherContacts, false);
});

Deno.test("a step starts from its recorded state if the scene lists the joints in another order", async () => {
  const body = '<body><joint name="lift" type="slide" axis="0 0 1"/><geom size="0.01" mass="1"/></body>';
  const actuator = ["rail", "lift"].map((joint) => `<general joint="${joint}" biastype="affine" biasprm="0 100 0"/>`);
  const scene = await createScene({ joints: ["lift", "rail"] }, {
    "model.xml": createSliderModel({ body, actuator: actuator.join("") }),
  });
  const recorded = recordEpisode(scene, FAR_GOAL, () => [1e-4, 2e-4]);
  // A first mismatch in the last row makes the replay compare every earlier step from its recorded state.
  createColumnReader(recorded.trace, "position")(99)[0] += 1e-3;
  assert.match(replayOnWasm(scene, recorded).problem!, /^step 100: position\[0\]/);
});
