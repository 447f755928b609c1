import assert from "node:assert/strict";
import { cpSync } from "node:fs";
import { join } from "node:path";
import { FIXTURES, TestDirectory } from "../../support/armlock.ts";

for (const { name } of Deno.readDirSync(join(FIXTURES, "released"))) {
  Deno.test(`replay, trace, report and merge read all of the released run ${name}`, async () => {
    using directory = new TestDirectory();
    cpSync(join(FIXTURES, "released", name), directory.resolvePath("run"), { recursive: true });
    const { receipts, record } = directory.openRun("run");
    const replay = await directory.runCommand("replay", "run", "--json");
    assert.equal(replay.code, 0, replay.stdout + replay.stderr);
    assert.equal(JSON.parse(replay.stdout).episodes, receipts.length);

    const { plugin, scenario, steps, final } = receipts.find(({ outcome }) => outcome === "success")!;
    const trace = await directory.runCommand(
      "trace",
      "run",
      "--plugin",
      plugin,
      "--scenario",
      scenario,
      "--format",
      "jsonl",
    );
    const rows = trace.stdout.trim().split("\n").map((line) => JSON.parse(line));
    assert.deepEqual([rows.length, rows.at(-1).position], [steps, final.position]);

    const report = await directory.runCommand("report", "run", "--out", "page.html");
    assert.equal(report.code, 0, report.stderr);
    assert.match(report.stdout, new RegExp(`Receipts: ${receipts.length}\\. With motion: ${receipts.length}\\.`));

    const merge = await directory.runCommand("merge", "run", "--out", "merged");
    assert.equal(merge.code, 0, merge.stderr);
    assert.deepEqual(directory.openRun("merged").record.summary, record.summary);
  });
}
