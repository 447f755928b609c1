import assert from "node:assert/strict";
import { cpSync } from "node:fs";
import { checkShards } from "../../../core/commands/merge/check_shards.ts";
import { migrateFormat1Receipt } from "../../../core/records/migration.ts";
import { StoredRun } from "../../../core/records/stored_run.ts";
import { readResumableReceipts } from "../../../core/rollout/resume.ts";
import { FIXTURES, TestDirectory } from "../../support/armlock.ts";
import { hashRunDirectory } from "../../support/run_directories.ts";

const FORMAT_1_GRADE = `${FIXTURES}/released/1-grade`;
const readRawRecord = () => JSON.parse(Deno.readTextFileSync(`${FORMAT_1_GRADE}/run.json`));

/** Copies the format 1 grade to `name`, with `changes` applied to its run.json, and returns its absolute path. */
function copyFormat1Grade(directory: TestDirectory, name: string, changes: object = {}) {
  cpSync(FORMAT_1_GRADE, directory.resolvePath(name), { recursive: true });
  directory.writeFile(`${name}/run.json`, { ...readRawRecord(), ...changes });
  return directory.resolvePath(name);
}

Deno.test("a format 1 run is read as format 2, with every stored value and with termination details", () => {
  const run = new StoredRun(FORMAT_1_GRADE);
  const rawRecord = readRawRecord();
  assert.equal(run.storedFormat, 1);
  assert.deepEqual(run.record, {
    ...rawRecord,
    format: 2,
    engine: "wasm",
    settings: { ...rawRecord.settings, diskLimit: 0, stopAtContractFailure: false },
  });
  const rawReceipts = Deno.readTextFileSync(`${FORMAT_1_GRADE}/episodes.jsonl`).trim().split("\n")
    .map((line) => JSON.parse(line));
  assert.deepEqual(
    [...run.readReceipts()],
    rawReceipts.with(2, { ...rawReceipts[2], details: { body: "fore", obstacle: 0 } }),
  );
});

Deno.test("details are derived from the reason of a built-in check, and not from that of a custom task", () => {
  const [receipt] = new StoredRun(FORMAT_1_GRADE).readReceipts();
  const cases = [
    ["collision", '"fore" touched obstacle 12', -1e-5, { body: "fore", obstacle: 11 }],
    ["collision", '"a "b"\nc" touched obstacle 1', 0, { body: 'a "b"\nc', obstacle: 0 }],
    ["joint-limit", '"elbow" reached -2.601 rad, past its limit of -2.6', null, { joint: "elbow" }],
    ["joint-limit", '"rail" reached 0.001 m, past its limit of 1e-7', null, { joint: "rail" }],
    ["speed-limit", '"shoulder" reached 8.012 rad/s, past its limit of 8', 0.1, { joint: "shoulder" }],
    ["collision", '"fore" touched obstacle 1', null, undefined],
    ["collision", '"fore" touched obstacle 1', 0.1, undefined],
    ["joint-limit", "The pole fell over", null, undefined],
    ["speed-limit", '"elbow" reached 2.601 rad, past its limit of 2.6', null, undefined],
    ["gave-up", '"fore" touched obstacle 1', 0, undefined],
  ] as const;
  for (const [outcome, reason, clearance, expected] of cases) {
    const migrated = migrateFormat1Receipt({ ...receipt, outcome, reason, metrics: { ...receipt.metrics, clearance } });
    assert.deepEqual([migrated.reason, migrated.details], [reason, expected]);
  }
});

Deno.test("format 1 shards merge into a format 2 run with the same files and grades, which replays", async () => {
  using directory = new TestDirectory();
  const { settings, plugins } = readRawRecord();
  for (const [index, { name }] of plugins.entries()) {
    copyFormat1Grade(directory, name, { settings: { ...settings, shard: { index: index + 1, count: 2 } } });
    const lines = directory.readFile(name, "episodes.jsonl").split(/^/m);
    directory.writeFile(`${name}/episodes.jsonl`, lines.filter((line) => JSON.parse(line).plugin === name).join(""));
    const diagnoses = JSON.parse(directory.readFile(name, "diagnoses.json"));
    directory.writeFile(`${name}/diagnoses.json`, diagnoses.filter(([submission]) => submission === name));
  }
  const merge = await directory.runCommand("merge", "broken.ts", "logs.ts", "--out", "merged");
  assert.equal(merge.code, 0, merge.stderr);

  const [original, merged] = [FORMAT_1_GRADE, directory.resolvePath("merged")].map((path) => new StoredRun(path));
  assert.deepEqual([merged.storedFormat, merged.record.settings.diskLimit], [2, 0]);
  assert.deepEqual([[...merged.readReceipts()], merged.record.summary], [
    [...original.readReceipts()],
    original.record.summary,
  ]);
  const hashData = ({ directory }: StoredRun) =>
    Object.entries(hashRunDirectory(directory)).filter(([path]) => /^(traces|logs|scene|grades\.csv)/.test(path))
      .sort();
  assert.deepEqual(hashData(merged), hashData(original));
  const replay = await directory.runCommand("replay", "merged");
  assert.equal(replay.code, 0, replay.stdout + replay.stderr);
  assert.throws(() => checkShards([original, merged]), /merged is not from the same run .*: its format is 2, not 1/);
});

Deno.test("--resume refuses a format 1 run, even with equal settings, and names the version that can resume it", () => {
  using directory = new TestDirectory();
  const { record, directory: out } = new StoredRun(copyFormat1Grade(directory, "run", { complete: false }));
  assert.throws(() => readResumableReceipts({ ...record, settings: { ...record.settings, out } }, () => {}), {
    status: 3,
    message: /it has run directory format 1, .* Resume it with Armlock 0\.1\.0, or start again with another --out/,
  });
});

Deno.test("a newer format, an invalid format and an invalid setting are each refused with their cause", () => {
  using directory = new TestDirectory();
  const cases = [
    [{ format: 3, settings: "unknown" }, /has run directory format 3, .* reads formats 1 to 2\. Upgrade Armlock/],
    [{ format: 0 }, /run\.json:2: format: expected more than 0/],
    [{ format: 1.5 }, /run\.json:2: format: expected an integer/],
    [{ settings: null }, /run\.json:\d+: settings: expected object, but got null/],
    [{ settings: { ...readRawRecord().settings, cpuLimit: "5" } }, /settings\.cpuLimit: expected number, but got "5"/],
  ] as const;
  for (const [changes, message] of cases) {
    assert.throws(() => new StoredRun(copyFormat1Grade(directory, "run", changes)), { status: 2, message });
  }
});
