import assert from "node:assert/strict";
import { cpSync } from "node:fs";
import { sha256 } from "../../../core/base/hash.ts";
import { listBuiltInPlugins } from "../../../core/plugins/locate_plugin.ts";
import { writeEpisodeFile } from "../../../core/records/episode_files.ts";
import { createColumnReader, encodeNpy, getRowWidth, type NumericTable } from "../../../core/base/npy.ts";
import type { Receipt } from "../../../core/schema/receipt.ts";
import { listBuiltInScenes } from "../../../core/env/read_scene.ts";
import { createPluginSource, createSuite, ROOT, TestDirectory } from "../../support/armlock.ts";
import { createSceneFile, createSliderModel } from "../../support/simulate.ts";
import { replayInThread } from "../../support/replay.ts";

type Run = ReturnType<TestDirectory["openRun"]>;

/** Edits a trace, and updates the hash in its receipt to match. */
function forgeTrace(directory: TestDirectory, run: Run, receipt: Receipt, edit: (table: NumericTable) => unknown) {
  const table = run.trace(receipt);
  edit(table);
  writeEpisodeFile(directory.resolvePath(run.out), receipt.trace.file, ...encodeNpy(table));
  receipt.trace.sha256 = sha256(...encodeNpy(table));
}

function saveRun(directory: TestDirectory, { out, receipts, record }: Run) {
  directory.writeFile(`${out}/episodes.jsonl`, receipts.map((receipt) => `${JSON.stringify(receipt)}\n`).join(""));
  directory.writeFile(`${out}/run.json`, record);
}

Deno.test("a run of every built-in plugin is confirmed, after its directory is moved", async () => {
  using directory = new TestDirectory();
  const pluginsByScene = {
    "cartpole": ["swing-up"],
    "quadrotor": ["geometric"],
    "so101-cube-to-tray": ["pick-place"],
    "so101-reach": ["ik", "pd"],
    "two-link": ["estimator", "ik", "imitation", "learner", "pd"],
  };
  // Without a model, llm takes no step. tests/system/resume_test.ts replays it.
  const plugins = listBuiltInPlugins().filter((name) => name !== "llm");
  assert.deepEqual(new Set(Object.values(pluginsByScene).flat()), new Set(plugins));
  const steppedPlugins = new Set<string>();
  for (const scene of listBuiltInScenes()) {
    const options = ["--scene", scene, "--episodes", "1", "--secret", "s", "--jobs", "1"];
    const { out, receipts } = await directory.runPlugins(...pluginsByScene[scene], ...options);
    for (const { plugin, steps } of receipts) if (steps > 0) steppedPlugins.add(plugin);
    Deno.renameSync(directory.resolvePath(out), directory.resolvePath(scene));
    const { code, stdout } = await replayInThread(directory, scene);
    assert.equal(code, 0, stdout);
  }
  // The exercise's stubs throw until a student implements them.
  assert.deepEqual(plugins.filter((name) => !steppedPlugins.has(name)), ["learner"]);
});

Deno.test("each edit is found, at the first step that differs", async () => {
  const obstacles = [{ center: [9, 9, 0], radius: 0.1 }, { center: [1.5, 0, 0], radius: 0.1 }];
  using directory = new TestDirectory({
    "suite.json": createSuite(...Array(10).fill({ noise: { position: 0.001 } }), { bias: { position: 0.05 } }, {
      obstacles,
    }, { obstacles }),
  });
  const run = await directory.runPlugins("pd", "--suite", "suite.json", "--secret", "s");
  const getReceipt = (index: number) => run.receipts.find(({ scenario }) => scenario === `s${index}`)!;
  getReceipt(11).outcome = "success";
  assert.deepEqual(getReceipt(12).details, { body: "fore", obstacle: 1 });
  getReceipt(12).details!.obstacle = 0;
  delete getReceipt(13).details;
  getReceipt(1).steps--;
  forgeTrace(directory, run, getReceipt(2), (table) => createColumnReader(table, "requested")(40)[1] += 1e-9);
  forgeTrace(directory, run, getReceipt(3), (table) => createColumnReader(table, "position")(7)[0] += 1e-12);
  forgeTrace(
    directory,
    run,
    getReceipt(4),
    (table) => table.values = table.values.subarray(0, 50 * getRowWidth(table.columns)),
  );
  getReceipt(5).metrics.effort = 0;
  getReceipt(6).trace.sha256 = "0";
  Deno.removeSync(directory.resolvePath(run.out, getReceipt(7).trace.file));
  getReceipt(8).trace.file = "../suite.json";
  run.receipts = [...run.receipts.filter((receipt) => receipt !== getReceipt(9)), getReceipt(10)];
  saveRun(directory, run);
  const { code, stdout } = await directory.runCommand("replay", run.out);
  assert.equal(code, 1);
  for (
    const problem of [
      /s11: step 1200, the last: outcome is recorded as "success", but the replay gives "timeout"/,
      /s1: .*steps is recorded as/,
      /s2: step 41: applied\[1\] is recorded as/,
      /s3: step 8: position\[0\] is recorded as/,
      /s4: step 50: .*the episode has not ended/,
      /s5: .*metrics\.effort is recorded as 0/,
      /s6: .*does not have the hash/,
      /s7: .*lacks traces/,
      /s8: .*lacks \.\.\/suite\.json/,
      /s9: there is no receipt/,
      /s10: .*is a duplicate/,
      /s12: .*details\.obstacle is recorded as 0, but the replay gives 1/,
      /s13: .*details is recorded as nothing/,
      /run\.json: summary\[0\]\.attempted is recorded as 13/,
    ]
  ) assert.match(stdout, problem);
});

Deno.test("a different MuJoCo version is reported, and explains only differences in the physics", async () => {
  using directory = new TestDirectory({ "suite.json": createSuite({}) });
  const run = await directory.runPlugins("pd", "--suite", "suite.json");
  run.record.versions.mujoco = "3.3.0";
  forgeTrace(directory, run, run.receipts[0], (table) => createColumnReader(table, "position")(7)[0] += 1e-12);
  saveRun(directory, run);
  const { code, stdout } = await replayInThread(directory, run.out);
  assert.equal(code, 3);
  assert.match(stdout, /made with MuJoCo 3\.3\.0, and this is 4/);
  run.record.summary[0].succeeded++;
  saveRun(directory, run);
  assert.equal((await replayInThread(directory, run.out)).code, 1);
});

Deno.test("an easier scene or suite is not confirmed as the one that the run names", async () => {
  const scene = Deno.readTextFileSync(`${ROOT}/scenes/two-link.json`);
  using directory = new TestDirectory({
    "easy/two-link.json": scene.replace('"tolerance": 0.03', '"tolerance": 0.3'),
    "easy.json": createSuite({}),
    "hard.json": createSuite({ bias: { position: 0.05 } }),
  });
  cpSync(`${ROOT}/scenes/models/two_link.xml`, directory.resolvePath("easy/models/two_link.xml"));
  const run = await directory.runPlugins("pd", "--scene", "easy/two-link.json", "--episodes", "1");
  run.record.scene.builtIn = true;
  saveRun(directory, run);
  assert.match(
    (await replayInThread(directory, run.out)).stdout,
    /scene is not the built-in two-link\nNot confirmed/,
  );
  const { out } = await directory.runPlugins("pd", "--suite", "easy.json");
  assert.match(
    (await directory.runCommand("replay", out, "--suite", "hard.json")).stdout,
    /not the suite's: scenarios\[0\]\.bias/,
  );
});

Deno.test("--plugin confirms that this code, with the recorded parameters, gives the actions, from a start of -0.0", async () => {
  const createRandomPlugin = (size: number) =>
    createPluginSource({ each: `position[0] += time > 0.049 ? ${size} * episode.params.k * Math.random() : 0;` });
  // NumPy writes a negative zero as -0.0. The run must start from the +0 that scenarios.json stores.
  const suite = JSON.stringify(createSuite({})).replace("[0,0]", "[-0.0,0]");
  using directory = new TestDirectory({
    "suite.json": suite,
    "a.ts": createRandomPlugin(1),
    "b.ts": createRandomPlugin(2),
  });
  const { out, receipts, trace } = await directory.runPlugins(
    "a.ts",
    "--suite",
    "suite.json",
    "--param",
    "k=0.001",
    "--secret",
    "s",
  );
  assert.equal(createColumnReader(trace(receipts[0]), "observed.position")(0)[0], 0);
  assert.equal((await directory.runCommand("replay", out, "--plugin", "a.ts")).code, 0);
  const { code, stdout } = await directory.runCommand("replay", out, "--plugin", "b.ts", "--json");
  assert.equal(code, 1);
  assert.match(JSON.parse(stdout).problems[0], /a\.ts in s1: with --plugin, step 11: requested\[0\]/);
});

Deno.test("a custom task is taken only from the user's copy, and only when its hash matches", async () => {
  using directory = new TestDirectory();
  cpSync(`${ROOT}/examples/moving_target`, directory.resolvePath("other"), { recursive: true });
  const scene = `${ROOT}/examples/moving_target`;
  const { out } = await directory.runPlugins(`${scene}/follow.ts`, "--scene", scene);
  const code = `${directory.readFile("other/task.ts")}\nconsole.log("executed");`;
  directory.writeFile(`${out}/scene/task.ts.txt`, code);
  directory.writeFile("other/task.ts", code);
  directory.writeFile("other/scene.json", directory.readFile("other/scene.json").replaceAll("../..", ROOT));
  const results = [];
  for (const options of [[], ["--scene", "other"], ["--scene", scene]]) {
    results.push(await directory.runCommand("replay", out, ...options));
  }
  assert.deepEqual(results.map(({ code }) => code), [2, 2, 0]);
  assert.match(results[0].stderr, /name your own copy of the scene with --scene/);
  assert.match(results[1].stderr, /hashes differ/);
  for (const { stdout } of results) assert.doesNotMatch(stdout, /executed/);
});

Deno.test("a later release confirms a run whose built-in scene and wording it has changed", async () => {
  const scene = Deno.readTextFileSync(`${ROOT}/scenes/two-link.json`);
  using directory = new TestDirectory({
    "old/two-link.json": scene.replace('"tolerance": 0.03', '"tolerance": 0.04'),
    "then.json": { ...createSuite({}), scene: "old/two-link.json" },
    "now.json": createSuite({}),
    "other.json": createSuite({ bias: { position: 0.05 } }),
  });
  cpSync(`${ROOT}/scenes/models/two_link.xml`, directory.resolvePath("old/models/two_link.xml"));
  const run = await directory.runPlugins("pd", "--suite", "then.json");
  run.record.scene.builtIn = true;
  run.record.versions.armlock = "0.0.1";
  run.receipts[0].reason = "In other words";
  saveRun(directory, run);
  const results = [];
  for (const suite of [undefined, "now.json", "other.json"]) {
    results.push(await replayInThread(directory, run.out, { suite }));
  }
  assert.deepEqual(results.map(({ code }) => code), [0, 3, 1]);
  assert.match(results[1].stdout, /not the built-in two-link of this version\n.*made with Armlock 0\.0\.1/);
});

Deno.test("a replay on several threads reports each edit once, in receipt order", async () => {
  // The number of threads follows physics steps × degrees of freedom, so a free body makes a short run use two.
  const scenarios = Array.from({ length: 120 }, (_, i) => ({ name: `s${i}`, goal: { point: [1e6, 0, 0] } }));
  using directory = new TestDirectory({
    "model.xml": createSliderModel({ world: '<body pos="0 3 0"><freejoint/><geom size="0.1"/></body>' }),
    "scene.json": createSceneFile({ timeLimit: 10, controlPeriod: 1, scenarios }),
    "constant.js": "export default () => () => [1];",
  });
  const run = await directory.runPlugins("constant.js", "--scene", ".", "--jobs", "1");
  for (const receipt of run.receipts) receipt.metrics.effort = 0;
  saveRun(directory, run);
  const { problems } = JSON.parse((await directory.runCommand("replay", run.out, "--json")).stdout);
  assert.deepEqual(
    problems.map((problem: string) => problem.split(" is recorded")[0]),
    [
      ...run.receipts.map(({ scenario }) => `constant.js in ${scenario}: step 10, the last: metrics.effort`),
      "run.json: summary[0].metrics.effort.mean",
    ],
  );
});
