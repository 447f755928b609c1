import assert from "node:assert/strict";
import { findMenagerieModel, TestDirectory } from "../support/armlock.ts";

Deno.test("pick-place retries when the cube is pushed away, and gives up on one that is out of reach", async () => {
  const createObjects = (x: number) => ({ cube: { position: [x, 0.05, 0.0125] } });
  const scenarios = [
    { name: "far", objects: createObjects(0.6) },
    { name: "pushed", objects: createObjects(0.2), push: { body: "cube", force: [0, 2, 0], at: 0.1, duration: 0.01 } },
    {
      name: "noisy",
      objects: createObjects(0.2),
      noise: { position: 0.002, objects: 0.001 },
      delay: 0.05,
      scale: { mass: { cube: 3 } },
    },
  ];
  using directory = new TestDirectory({ "suite.json": { scene: "so101-cube-to-tray", scenarios } });
  const { receipts: [far, noisy, pushed] } = await directory.runPlugins("pick-place", "--suite", "suite.json");
  assert.deepEqual([far.outcome, far.steps, pushed.outcome, noisy.outcome], ["gave-up", 0, "success", "success"]);
  assert.ok(pushed.simTime > noisy.simTime + 1);
});

const model = findMenagerieModel("so101/scene.xml");
Deno.test("pick-place succeeds on Menagerie's unmodified model", { ignore: !model }, async () => {
  using directory = new TestDirectory();
  const { receipts } = await directory.runPlugins("pick-place", "--scene", "so101-cube-to-tray", "--mjcf", model!);
  assert.deepEqual(receipts.map(({ outcome }) => outcome), ["success", "success"]);
});
