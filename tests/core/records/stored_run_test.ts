import assert from "node:assert/strict";
import { cpSync, readdirSync } from "node:fs";
import { StoredRun } from "../../../core/records/stored_run.ts";
import { FIXTURES, ROOT, TestDirectory } from "../../support/armlock.ts";
import { replayInThread } from "../../support/replay.ts";

function editFile(directory: TestDirectory, file: string, transform: (text: string) => string) {
  directory.writeFile(file, transform(directory.readFile(file)));
}

function copyReleasedGrade(): TestDirectory {
  const directory = new TestDirectory();
  cpSync(`${FIXTURES}/released/1-grade`, directory.resolvePath("run"), { recursive: true });
  return directory;
}

function convertToCrlf(directory: TestDirectory, subdirectory: string) {
  for (const file of readdirSync(directory.resolvePath(subdirectory), { recursive: true }) as string[]) {
    if (/\.(jsonl?|xml|txt|csv)$/.test(file)) {
      editFile(directory, `${subdirectory}/${file}`, (text) => text.replaceAll("\n", "\r\n"));
    }
  }
}

Deno.test("a run with CRLF line endings and reformatted JSON replays, and merges like the original", async () => {
  using directory = copyReleasedGrade();
  const expectedFeedback = directory.readFile("run/feedback/logs.ts.txt");
  editFile(directory, "run/scenarios.json", (text) => JSON.stringify(JSON.parse(text), null, 2));
  convertToCrlf(directory, "run");
  const replay = await replayInThread(directory, "run");
  assert.equal(replay.code, 0, replay.stdout);
  const merge = await directory.runCommand("merge", "run", "--out", "merged", "--json");
  assert.deepEqual(JSON.parse(merge.stdout).results.map(({ score }: { score: number }) => typeof score), [
    "number",
    "number",
  ]);
  assert.equal(directory.readFile("merged/feedback/logs.ts.txt"), expectedFeedback);
  assert.doesNotMatch(directory.readFile("merged/scene/model/0-two_link.xml"), /\r/);
});

Deno.test("the user's copy of a scene and its task may have different line endings", async () => {
  using directory = new TestDirectory();
  for (const path of ["examples/moving_target", "scenes"]) {
    cpSync(`${ROOT}/${path}`, directory.resolvePath(path), { recursive: true });
  }
  const scene = "examples/moving_target";
  const { out } = await directory.runPlugins(`${scene}/follow.ts`, "--scene", scene);
  convertToCrlf(directory, "scenes");
  editFile(directory, `${scene}/task.ts`, (text) => text.replaceAll("\n", "\r\n"));
  const { code, stdout, stderr } = await directory.runCommand("replay", out, "--scene", scene);
  assert.equal(code, 0, stdout + stderr);
});

Deno.test("merge and report refuse a run in which a scenario's weight was edited", async () => {
  using directory = copyReleasedGrade();
  editFile(directory, "run/scenarios.json", (text) => text.replace('"weight":', '"weight":9'));
  for (const command of ["merge", "report"]) {
    const { code, stderr } = await directory.runCommand(command, "run", "--out", "output.html");
    assert.equal(code, 2);
    assert.match(stderr, /is (corrupt|damaged).*scenarios\.json does not have the hash/);
  }
});

Deno.test("a corrupt receipt line is an error in a complete run, and is skipped in an incomplete one", () => {
  using directory = copyReleasedGrade();
  const readReceipts = () => [...new StoredRun(directory.resolvePath("run")).readReceipts()];
  const allReceipts = readReceipts();
  editFile(directory, "run/episodes.jsonl", (text) => text.replace(/.*/, "\0\0\0"));
  assert.throws(readReceipts, /episodes\.jsonl:1 is truncated or corrupt/);
  editFile(directory, "run/run.json", (text) => text.replace('"complete": true', '"complete": false'));
  assert.deepEqual(readReceipts(), allReceipts.slice(1));
});
