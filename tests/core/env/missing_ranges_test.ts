import { buildScene } from "../../../core/env/build_scene.ts";
import { listScenarios } from "../../../core/env/list_scenarios.ts";
import { readSelection } from "../../../core/env/read_selection.ts";
import { ROOT, TestDirectory } from "../../support/armlock.ts";
import { assertInputError } from "../../support/simulate.ts";

Deno.test("--episodes on a scene without ranges says how to add them", async () => {
  using directory = new TestDirectory({
    "arm.xml": Deno.readTextFileSync(`${ROOT}/scenes/models/two_link.xml`),
    "scene.json": { mjcf: "arm.xml", task: { kind: "reach-joints", tolerance: 0.1, dwell: 0 }, timeLimit: 1 },
  });
  await assertInputError(async () => {
    const selection = await readSelection({ scene: directory.resolvePath("scene.json"), seed: 0, episodes: 3 });
    return listScenarios(await buildScene(selection.source), selection);
  }, /"ranges", which is missing\. Add it as a scenario without a name.*or omit --episodes/);
});
