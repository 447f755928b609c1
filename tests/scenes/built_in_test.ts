// Conformance tests that run on every scene in scenes/.
import assert from "node:assert/strict";
import { listBuiltInScenes } from "../../core/env/read_scene.ts";
import { getElementNames } from "../../core/physics/names.ts";
import { TestDirectory } from "../support/armlock.ts";
import { openScene } from "../support/simulate.ts";

/** Returns zero actions, and logs everything that a plugin can read except the observed values. */
const ZERO_PLUGIN = `export default async function start(episode) {
  const { model, data } = await episode.scratch();
  const arrays = [model.body_mass, model.body_inertia, model.body_pos, model.dof_damping, model.dof_frictionloss,
    model.geom_friction, model.geom_size, model.geom_pos, model.qpos0, data.qpos, data.xfrc_applied, data.geom_xpos];
  console.log(JSON.stringify([episode, arrays.map((array) => [...array])]));
  return (observation) => {
    if (observation.time === 0) console.log(JSON.stringify(observation, (_, x) => typeof x === "number" ? 0 : x));
    return episode.robot.actuators.map(() => 0);
  };
}`;
/** Depends on every observed value and on `Math.random`, so that any difference between two runs is amplified. */
const CHAOTIC_PLUGIN = `export default ({ robot, giveUp }) => (observation) => {
  if (observation.time > 1) giveUp("Enough");
  const sum = JSON.stringify(observation).match(/[\\d.]{3,}/g).reduce((sum, x) => sum + Number(x), 0);
  return robot.actuators.map((_, i) => 0.2 * Math.sin(sum + i + Math.random()));
};`;

for (const name of listBuiltInScenes()) {
  Deno.test(name, async (test) => {
    const { definition, model, robot } = await openScene(name);
    const nominal = definition.scenarios[0] as object;
    const wrapReadings = (readings: object) => robot.joints.length > 0 ? readings : { base: readings };
    const disturbed = {
      ...nominal,
      name: "with a secret name",
      bias: wrapReadings({ position: 0.0123 }),
      noise: wrapReadings({ position: 0.001, velocity: 0.01 }),
      delay: 0.02,
      scale: { mass: 1.3, damping: 0.7, friction: 0.8 },
      push: { body: getElementNames(model, "body")[robot.tool!.body], force: [0, 0.01, 0], at: 0.1, duration: 0.1 },
      obstacles: [{ center: [3, 3, 3], radius: 0.1 }],
      objects: Object.fromEntries(definition.observe.objects.map((name) => [name, { position: [0.2, 0.1, 0.02] }])),
      seed: 987654321,
      weight: 3,
    };
    const scenarios = [...definition.scenarios, disturbed];
    using directory = new TestDirectory({
      "zero.js": ZERO_PLUGIN,
      "chaotic.js": CHAOTIC_PLUGIN,
      "suite.json": { scene: name, secret: "hush", scenarios },
      "reversed.json": { scene: name, secret: "hush", scenarios: scenarios.toReversed() },
    });
    const { receipts, log } = await directory.runPlugins(
      "zero.js",
      "chaotic.js",
      "--suite",
      "suite.json",
      "--jobs",
      "1",
    );
    const [zero, chaotic] = ["zero.js", "chaotic.js"].map((name) => receipts.filter(({ plugin }) => plugin === name));

    await test.step("a zero controller runs to the time limit without success", () => {
      assert.deepEqual(
        zero.map(({ outcome, simTime }) => [outcome, simTime]),
        scenarios.map(() => ["timeout", definition.timeLimit]),
      );
    });
    await test.step("receipts are deterministic", async () => {
      const repeatedRun = await directory.runPlugins(
        "chaotic.js",
        "--suite",
        "reversed.json",
        "--jobs",
        "1",
        "--process-per-episode",
      );
      assert.ok(chaotic.every(({ steps }) => steps > 20));
      assert.deepEqual(repeatedRun.receipts, chaotic);
    });
    await test.step("a plugin cannot read hidden scenario values", () => {
      const [nominalLog, disturbedLog] = [nominal as { name: string }, disturbed]
        .map(({ name }) => log(zero.find(({ scenario }) => scenario === name)!));
      assert.match(nominalLog, /"goal".*\n\{"time":0,/);
      assert.equal(disturbedLog, nominalLog);
      assert.doesNotMatch(nominalLog, /hush/);
    });
  });
}
