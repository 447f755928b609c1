import assert from "node:assert/strict";
import { replayEpisode } from "../../../core/commands/replay/replay_episode.ts";
import { describeRuleChange } from "../../../core/commands/replay/rule_changes.ts";
import type { Scene } from "../../../core/env/build_scene.ts";
import { TraceFormat } from "../../../core/env/trace.ts";
import { VectorEnvironment } from "../../../core/env/vector_environment.ts";
import type { Receipt } from "../../../core/schema/receipt.ts";
import { createScenario, createScene, createSliderModel, simulate } from "../../support/simulate.ts";

/** Replays `episode`, which must not match, and returns the explanation for a run of 0.1.0 and for one of 0.2.0. */
function explainMismatch(scene: Scene, scenarioKeys: object, episode: ReturnType<typeof simulate>) {
  using environment = new VectorEnvironment(scene, { slotCount: 1, secret: "" });
  const receipt = { ...episode, stage: "control" } as unknown as Receipt;
  const scenario = createScenario(scene, scenarioKeys);
  const recorded = { scenario, receipt, trace: episode.table, isCurrentVersion: false };
  const mismatch = replayEpisode(environment, new TraceFormat(scene), recorded);
  assert.ok(mismatch);
  return ["0.1.0", "0.2.0"].map((version) => describeRuleChange(version, scene, recorded, mismatch));
}

Deno.test("a success of 0.1.0 before a push is a version difference, and a forged one is not", async () => {
  const scene = await createScene();
  const goal = { point: [0, 0, 0] };
  const pushed = { goal, push: { body: "cart", force: [9, 0, 0], at: 0.5, duration: 0.1 } };
  const [released, current] = explainMismatch(scene, pushed, simulate(scene, { goal }, () => [0]));
  assert.match(released!, /waits until the last push/);
  assert.equal(current, undefined);

  const withoutDwell = await createScene({ task: { kind: "reach-point", tolerance: 0.05, dwell: 0 } });
  assert.deepEqual(explainMismatch(scene, pushed, simulate(withoutDwell, { goal }, () => [0])), [undefined, undefined]);
});

Deno.test("an unwrapped error of 0.1.0 is a version difference", async () => {
  const files = { "model.xml": createSliderModel().replace('type="slide"', 'type="hinge"') };
  const task = { kind: "reach-joints", tolerance: 0.01, dwell: 0.1 };
  const scenario = { start: [-3.14], goal: { joints: [3.14] } };
  const unwrapped = simulate(await createScene({ task, limits: { position: 4 } }, files), scenario, () => [0]);
  const [released, current] = explainMismatch(await createScene({ task }, files), scenario, unwrapped);
  assert.match(released!, /wraps around/);
  assert.equal(current, undefined);
});
