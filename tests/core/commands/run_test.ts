import assert from "node:assert/strict";
import defineRunCommand from "../../../core/commands/run/cli.ts";
import { ARMLOCK, createPluginSource, createSuite, TestDirectory } from "../../support/armlock.ts";
import { assertInvalidArguments } from "../../support/command_errors.ts";

/** `pd` succeeds in the first scenario and times out in the second. */
const SUITE = createSuite({}, { bias: { position: 0.05 } });

Deno.test("run prints each episode and a summary, and records every input that the result depends on", async () => {
  using directory = new TestDirectory({ "suite.json": SUITE });
  const { code, stdout, stderr } = await directory.runCommand(
    ..."run pd --suite suite.json --param kp=9 --min-success 0.5".split(" "),
  );
  assert.equal(code, 0, stderr);
  assert.match(stdout, /^pd +s1 +success +\d\.\d\d s +0\.0\d\d rad$/m);
  assert.match(stdout, /^pd +s2 +timeout +6\.00 s .*Never reached the goal/m);
  assert.match(stdout, /^pd +1\/2 \(50%\) +1\/2 \(50%\) +\d\.\d\d s +1 timeout$/m);

  const [, firstOutputPath] = /armlock report (runs\/\S+)/.exec(stdout)!;
  const { record, receipts } = directory.openRun(firstOutputPath);
  assert.deepEqual([record.format, record.command, record.complete, record.secret], [2, "run", true, null]);
  assert.deepEqual([record.versions.deno, record.versions.mujoco], [Deno.version.deno, "4.2.0"]);
  const { cpuLimit, memoryLimit, diskLimit, jobs, shard, episodes } = record.settings;
  assert.deepEqual([cpuLimit, memoryLimit, diskLimit], [5, 512, 64]);
  assert.deepEqual([jobs, shard, episodes], [navigator.hardwareConcurrency, null, null]);
  assert.deepEqual(record.plugins[0].params, { kp: 9, kd: 3 });
  for (const { sha256 } of [record.plugins[0], record.scene, record.scenarios]) assert.match(sha256, /^[0-9a-f]{64}$/);
  assert.equal(record.confinement.layers[0], "runtime");
  assert.equal(record.summary[0].steps, receipts[0].steps + 1200);
  assert.equal(record.summary[0].meanTimeToSuccess, receipts[0].simTime);

  // A second run in the same working directory gets its own run directory.
  const second = await directory.runCommand(..."run pd --suite suite.json --json --min-success 0.51".split(" "));
  assert.equal(second.code, 1);
  assert.match(second.stderr, /pd succeeded in 1 of 2/);
  const { out, results: [{ plugin, attempted, executed, succeeded }] } = JSON.parse(second.stdout);
  assert.deepEqual([plugin, attempted, executed, succeeded], ["pd", 2, 2, 1]);
  assert.ok(out.startsWith(directory.resolvePath("runs/")));
  assert.notEqual(out, directory.resolvePath(firstOutputPath));
});

Deno.test("invalid input exits 2, overwrites no file and leaves no file", async () => {
  using directory = new TestDirectory({ "full/notes.txt": "notes", "a.ts": createPluginSource() });
  const optionCases = [
    [["--out", directory.resolvePath("full")], /not an empty directory/],
    [["--out", directory.resolvePath("full"), "--resume"], /not an empty directory/],
    [["--out", directory.resolvePath("a.ts")], /Cannot create the run directory/],
    [["--resume"], /--resume needs --out/],
    [["--disk-limit", "-1"], /--disk-limit.* Expected a number from 0 to/],
  ] as const;
  for (const [options, message] of optionCases) {
    await assertInvalidArguments(defineRunCommand, ["pd", "--scene", "two-link", ...options], message);
  }
  const commandCases = {
    "a.ts --scene two-link --out /dev/shm/armlock-test": /run directory .* is under \/dev, .* Use another path/,
    "/dev/shm/a.ts --scene two-link": /"\/dev\/shm\/a\.ts" is under \/dev/,
    "a.ts --scene two-link --shard 0/2": /I from 1 to N/,
    "a.ts --scene tow-link": /Did you mean "two-link"/,
    "pd --scene two-link --param kq=1 --out new/nested/out": /Did you mean "kp"/,
  };
  for (const [commandLine, message] of Object.entries(commandCases)) {
    const { code, stderr } = await directory.runCommand("run", ...commandLine.split(" "));
    assert.equal(code, 2, commandLine);
    assert.match(stderr, message);
  }
  const listNames = (path: string) => [...Deno.readDirSync(directory.resolvePath(path))].map(({ name }) => name).sort();
  assert.deepEqual([listNames("."), listNames("full")], [["a.ts", "full"], ["notes.txt"]]);
});

Deno.test("a harness failure exits 3", async () => {
  using directory = new TestDirectory({ "a.py": "" });
  const { code, stderr } = await directory.runCommand(
    ..."run a.py --scene two-link --episodes 1 --python no-such".split(" "),
  );
  assert.equal(code, 3);
  assert.match(stderr, /not the plugin's/);
});

Deno.test("the error for an unusable TMPDIR names that variable and the cause", async () => {
  using directory = new TestDirectory();
  for (const [TMPDIR, message] of [["/dev/shm", /TMPDIR.*: .* is under \/dev/], ["missing", /TMPDIR.*: No such/]]) {
    const { code, stderr } = await directory.spawnCommand(["run", "pd", "--scene", "two-link"], { TMPDIR }).output();
    assert.equal(code, 3);
    assert.match(new TextDecoder().decode(stderr), message);
  }
});

Deno.test("a suite that is a pipe is refused as not a regular file", async () => {
  using directory = new TestDirectory();
  const args = ["-c", '"$@" run pd --suite <(echo {})', "bash", ...ARMLOCK];
  const { stderr } = await new Deno.Command("bash", { args, cwd: directory.path }).output();
  assert.match(new TextDecoder().decode(stderr), /Cannot read the suite .*: it is not a regular file/);
});
