import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { parseJson } from "../../../core/base/json_document.ts";
import type { Scene } from "../../../core/env/build_scene.ts";
import { listScenarios } from "../../../core/env/list_scenarios.ts";
import { TestDirectory } from "../../support/armlock.ts";
import { assertInputError, createScene, createSliderModel, openScene } from "../../support/simulate.ts";

function listWithSuite(scene: Scene, keys: object, episodes?: number) {
  const suite = parseJson("suite.json", new TextEncoder().encode(JSON.stringify(keys)));
  return listScenarios(scene, { source: scene.source, suite, sampling: episodes && { episodes, seed: 0 } });
}

Deno.test("a suite's ranges replace the scene's key by key", async () => {
  const scene = await createScene({ ranges: { goal: { point: [1, 0, 0] }, delay: 0.1 } });
  const [{ goal, delay, start }] = listWithSuite(scene, { ranges: { delay: 0.2, start: [3] } }, 1);
  assert.deepEqual([goal, delay, start], [{ point: [1, 0, 0] }, 0.2, [3]]);
});

Deno.test("a range past a joint limit is refused, however unlikely a sample is to pass it", async () => {
  const scene = await openScene("two-link");
  const pose = [0, { min: -2, max: 2.600001 }];
  const goal = { joints: [0, 0] };
  for (
    const [keys, path] of [
      [{ start: pose, goal }, "start"],
      [{ goal: { joints: pose } }, "goal.joints"],
      [{ start: [0, 1], goal: { offset: [0, { min: 0, max: 1.600001 }] } }, "goal.offset"],
    ] as const
  ) {
    const message = new RegExp(`${path}\\[1\\]: 2.600001\\d* is outside the range`);
    await assertInputError(() => listWithSuite(scene, { ranges: keys, scenarios: [{ name: "a", goal }] }), message);
    await assertInputError(() => listWithSuite(scene, { scenarios: [{ name: "a", ...keys }] }), message);
  }
});

Deno.test("a model or a plugin in UTF-16 is refused with the remedy", async () => {
  for (const prefix of ["\ufeff", ""]) {
    const files = { "model.xml": Buffer.from(prefix + createSliderModel(), "utf16le") };
    await assertInputError(() => createScene({}, files), /model\.xml is not UTF-8 text: save it as UTF-8/);
  }
  using directory = new TestDirectory({ "a.js": Buffer.from("\ufeffexport default () => () => [0, 0];", "utf16le") });
  const { receipts: [{ outcome, reason }] } = await directory.runPlugins("a.js", "--scene", "two-link");
  assert.deepEqual([outcome, reason], ["load-failed", "a.js is not UTF-8 text: save it as UTF-8"]);
});
