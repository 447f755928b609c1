import assert from "node:assert/strict";
import { parse as parseCsv } from "csv-parse/sync";
import { parseSweepAxis, validateSweep } from "../../../core/cli/sweep_option.ts";
import { readSelection } from "../../../core/env/read_selection.ts";
import { applyScenarioOverrides } from "../../../core/plugins/sweep.ts";
import { createRunPlan } from "../../../core/rollout/plan.ts";
import type { RunSettings } from "../../../core/rollout/settings.ts";
import type { Scenario } from "../../../core/schema/scene_schema.ts";
import { createSuite, TestDirectory } from "../../support/armlock.ts";

async function createPlan(sweeps: string[], options: object = {}) {
  const selection = await readSelection({ scene: "two-link", seed: 0, ...options });
  return (await createRunPlan(selection, { sweep: sweeps.map(parseSweepAxis) } as RunSettings)).plan;
}

Deno.test("a variant of a sweep has the traces of a run with its values, and the sweep replays", async () => {
  using directory = new TestDirectory({
    "suite.json": createSuite({ noise: { position: 0.001 } }, {}, {}),
    "heavy.json": createSuite({ noise: { position: 0.001 }, scale: { mass: 2 } }),
  });
  const args = ["pd", "--suite=suite.json", "--scenario=s1", "--scenario=s3", "--sweep=kp=4,16"];
  const sweepArgs = [...args, "--sweep=scenario.scale.mass=1,2"];
  const sweep = await directory.runPlugins(...sweepArgs);
  const name = "pd (kp=16, scenario.scale.mass=2)";
  assert.deepEqual(sweep.receipts.map(({ scenario }) => scenario), Array(4).fill(["s1", "s3"]).flat());
  assert.equal(new Set(sweep.receipts.map(({ trace }) => trace.sha256)).size, 8);
  const single = await directory.runPlugins("pd", "--suite=heavy.json", "--param=pd:kp=16", "--param=kp=1");
  assert.equal(sweep.receipts.find(({ plugin }) => plugin === name)!.trace.sha256, single.receipts[0].trace.sha256);

  assert.deepEqual(sweep.record.sweep[1], { key: "scenario.scale.mass", values: ["1", "2"] });
  assert.match(sweep.stdout, /^pd +16 +2 +\d\/2 /m);
  const csv = directory.readFile(sweep.out, "sweep.csv");
  const rows = parseCsv(csv, { columns: true }) as Record<string, string>[];
  assert.deepEqual(rows.map((row) => `${row.kp} ${row["scenario.scale.mass"]}`), ["4 1", "4 2", "16 1", "16 2"]);
  assert.equal(Number(rows[3]["rmsError.mean"]), sweep.record.summary[3].metrics.rmsError.mean);
  const replay = await directory.runCommand("replay", sweep.out, "--suite=suite.json", "--plugin=pd", "--only", name);
  assert.equal(replay.code, 0, replay.stdout + replay.stderr);
  assert.match(replay.stdout, /only the scenarios that --scenario named: s1, s3/);

  // The second shard is interrupted after one episode, and resumed.
  const shards = [
    await directory.runPlugins(...sweepArgs, "--shard=1/2"),
    await directory.runPlugins(...sweepArgs, "--shard=2/2"),
  ];
  const { out, record, receipts } = shards[1];
  directory.writeFile(`${out}/run.json`, { ...record, complete: false });
  directory.writeFile(`${out}/episodes.jsonl`, `${JSON.stringify(receipts[0])}\n`);
  const resumeArgs = ["--shard=2/2", "--resume", "--out", out];
  const refused = await directory.runCommand("run", ...args, "--sweep=scenario.scale.mass=1,3", ...resumeArgs);
  assert.match(refused.stderr, /the run has changed: --sweep is/);
  assert.match((await directory.runCommand("run", ...sweepArgs, ...resumeArgs)).stderr, /3 episodes remaining/);
  assert.match((await directory.runCommand("merge", shards[0].out, out, "--out=merged")).stdout, /^pd +16 +2 /m);
  assert.equal(directory.readFile("merged/sweep.csv"), csv);

  const merged = directory.openRun("merged").record;
  merged.plugins[3].variant.overrides["scenario.scale.mass"] = "1";
  directory.writeFile("merged/run.json", merged);
  const { problems } = JSON.parse((await directory.runCommand("replay", "merged", "--json")).stdout);
  for (const pattern of [/mass=2\) in s1: /, /has the settings of/, /^sweep\.csv: /]) {
    assert(problems.some((problem: string) => pattern.test(problem)), `${pattern} in ${problems}`);
  }
});

Deno.test("a parameter that is given twice is an error", async () => {
  using directory = new TestDirectory();
  const { code, stderr } = await directory.runCommand("run", "pd", "--scene=two-link", "--param=kp=4", "--param=kp=8");
  assert.equal(code, 2);
  assert.match(stderr, /kp is given twice.*--sweep kp=4,8/);
  const validate = (...texts: string[]) => validateSweep(texts.map(parseSweepAxis), [{ key: "kd", rawValue: "1" }]);
  assert.throws(() => validate("kd=1,2"), /by --param and by --sweep/);
  assert.throws(() => validate("kp=1,2", "pd:kp=3"), /set the same value/);
  assert.throws(() => validate("scenario.scale={}", "scenario.scale.mass=1"), /set the same value/);
  assert.throws(() => validate("kp=1,2,1.0"), /1\.0 is given twice/);
  validate("pd:kd=1,2", "pd:kp=1", "ik:kp=1", "scenario.scale.mass=1", "scenario.scale.gain=1");
});

Deno.test("values are split at the commas outside JSON, and replace a path in a copy of the scenario", () => {
  assert.deepEqual(parseSweepAxis('a=[1,2], {"b":[3,4]},"c,]",d').values, ["[1,2]", '{"b":[3,4]}', '"c,]"', "d"]);
  assert.throws(() => parseSweepAxis("a=1,,2"), /each side of every comma/);
  assert.throws(() => parseSweepAxis("scenario.weight=1,2"), /All variants share/);
  const scenario = { start: [0, 0], scale: { gain: 2 } } as Scenario;
  const overrides = { kp: "4", "scenario.start.1": "-.5", "scenario.scale.mass": "3" };
  assert.deepEqual(applyScenarioOverrides(scenario, { overrides }), { start: [0, -0.5], scale: { gain: 2, mass: 3 } });
  assert.deepEqual(scenario, { start: [0, 0], scale: { gain: 2 } });
});

Deno.test("swept scenarios and the names of --scenario are validated before a run", async () => {
  await createPlan(["scenario.goal.joints.0=0.1,0.2", "scenario.timeLimit=1,2"]);
  await assert.rejects(createPlan(["scenario.scale.mass=1,0"]), /scale.mass=0 in the scenario "\w+": scale.mass: exp/);
  await assert.rejects(createPlan(["scenario.scale.mas=1"]), /mass/);
  await assert.rejects(createPlan(["scenario.goal.joints.2=1"]), /index from 0 to 1/);
  await assert.rejects(createPlan(["scenario.goal.joints=[1]"]), /Cannot sweep.*goal/);
  await assert.rejects(createPlan(['scenario.goal.joints.0={"min":0,"max":1}']), /with no range/);
  await assert.rejects(createPlan([], { scenario: ["biasd"] }), /no scenario "biasd".*biased/);
  const [all, one] = [
    await createPlan([], { episodes: 3 }),
    await createPlan([], { episodes: 3, scenario: ["drawn-3"] }),
  ];
  assert.deepEqual(one.scenarios, all.scenarios.slice(2));
});
