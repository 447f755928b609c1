// The success rates of the built-in plugins, on hundreds of sampled scenarios each.
import assert from "node:assert/strict";
import { readJson } from "../../core/base/json_document.ts";
import { FIXTURES, ROOT, TestDirectory } from "../support/armlock.ts";

Deno.test("ik reaches at least 99% of 500 sampled targets", async () => {
  using directory = new TestDirectory();
  const { record } = await directory.runPlugins("ik", "--scene", "so101-reach", "--episodes", "500", "--seed", "11");
  assert.ok(record.summary[0].succeeded >= 495, JSON.stringify(record.summary));
});

Deno.test("pick-place succeeds on at least 95% of 200 sampled scenarios", async () => {
  using directory = new TestDirectory();
  const { record } = await directory.runPlugins(
    "pick-place",
    "--scene",
    "so101-cube-to-tray",
    "--episodes",
    "200",
    "--seed",
    "3",
  );
  assert.ok(record.summary[0].succeeded >= 190, JSON.stringify(record.summary));
});

for (const [plugin, scene] of [["swing-up", "cartpole"], ["geometric", "quadrotor"]]) {
  Deno.test(`${plugin} succeeds on at least 95% of 200 sampled scenarios, and a zero controller on none`, async () => {
    using directory = new TestDirectory({
      "zero.js": "export default ({ robot }) => () => robot.actuators.map(() => 0);",
    });
    const { record } = await directory.runPlugins(plugin, "zero.js", "--scene", scene, "--episodes", "200");
    const [reference, zero] = record.summary;
    assert.ok(reference.succeeded >= 190, JSON.stringify(reference.outcomes));
    assert.deepEqual(zero.outcomes, { timeout: 200 });
  });
}

Deno.test("the estimator succeeds in 90% of 200 sampled scenarios whose noise makes pd fail in half", async () => {
  const noise = { position: 0.05, velocity: 0.15 };
  const { ranges } = readJson(`${ROOT}/scenes/two-link.json`, "the scene").value as { ranges: object };
  using directory = new TestDirectory({ "noisy.json": { scene: "two-link", ranges: { ...ranges, noise } } });
  const { record } = await directory.runPlugins(
    "pd",
    "estimator",
    "--suite",
    "noisy.json",
    "--episodes",
    "200",
    "--seed",
    "5",
  );
  const [pd, estimator] = record.summary;
  assert.ok(pd.succeeded <= 100 && estimator.succeeded >= 180, JSON.stringify(record.summary));
});

Deno.test("a seed gives the same bytes, and seeds 7, 19 and 41 each solve 90% of what pd solves", async () => {
  using directory = new TestDirectory();
  const releasedPolicy = Deno.readTextFileSync(`${FIXTURES}/exercise/policy-7.json`);
  const names = { 7: "imitation", 19: "imitation (2)", 41: "imitation (3)" };
  for (const seed of Object.keys(names)) {
    const { stdout } = await directory.runCommand("train", "--seed", seed, "--out", `${seed}.json`);
    assert.match(stdout, /loss\n +0 +\d\.\d+\n[^]* 800 +0\.00\d+\n/);
  }
  assert.equal(directory.readFile("7.json"), releasedPolicy);
  assert.equal((await directory.runCommand("train", "--seed", "19", "--out", "7.json")).code, 2);
  assert.equal(directory.readFile("7.json"), releasedPolicy);

  const params = Object.entries(names).flatMap(([seed, name]) => ["--param", `${name}:weights=${seed}.json`]);
  const samplingOptions = ["--scene", "two-link", "--episodes", "100", "--seed", "3"];
  const { receipts } = await directory.runPlugins(
    "pd",
    "imitation",
    "imitation",
    "imitation",
    ...params,
    ...samplingOptions,
  );
  const getSuccesses = (name: string) =>
    receipts.filter(({ plugin, outcome }) => plugin === name && outcome === "success");
  const getSolvedScenarios = (name: string) => new Set(getSuccesses(name).map(({ scenario }) => scenario));
  assert.ok(getSolvedScenarios("pd").size >= 90);
  for (const name of Object.values(names)) {
    assert.ok(
      getSolvedScenarios(name).intersection(getSolvedScenarios("pd")).size >= 0.9 * getSolvedScenarios("pd").size,
    );
  }
  assert.equal(new Set(Object.values(names).map((name) => getSuccesses(name)[0].trace.sha256)).size, 3);
});
