import assert from "node:assert/strict";
import { parse } from "csv-parse/sync";
import { unzipSync, zipSync } from "fflate";
import { createPluginSource, createSuite, TestDirectory } from "../support/armlock.ts";

const WORKING = createPluginSource();
const STARTER = "export default function start() { return () => [0, 0]; }";
const createZip = (files: Record<string, string>) =>
  zipSync(Object.fromEntries(Object.entries(files).map(([name, text]) => [name, new TextEncoder().encode(text)])));

Deno.test("an export is graded, and a regrade simulates only what is new and lists who changed", async () => {
  const exportedFiles = {
    "ada_1_10_controller.ts": STARTER,
    "ada_1_11_controller (1).ts": WORKING,
    "bo_2_20_controller.ts": `${STARTER} // An attempt.`,
    "bo_2_21_final.ts": WORKING,
    "cy_3_30_a.ts": WORKING,
    "cy_3_31_b.ts": `${WORKING} // Another.`,
  };
  const createWeightedSuite = (weight: number) =>
    createSuite({ noise: { position: 0.001 } }, { weight, bias: { position: 0.05 } });
  using directory = new TestDirectory({
    "suite.json": createWeightedSuite(1),
    "starter/controller.ts": STARTER,
    "export.zip": createZip(exportedFiles),
    "roster.csv": "Student,ID,HW (7)\nPoints Possible,,10.00\nAda,1,\nBo,2,\nCy,3,\nDi,4,\n",
    "adjustments.csv": "student,entry,score,penalty\n2,final.ts,,\n3,,90%,\n(late),,,20%\n",
  });
  const grade = (options: string) =>
    directory.runCommand(...`grade export.zip --suite suite.json --roster roster.csv --jobs 1 ${options}`.split(" "));
  const readColumns = (path: string, ...columns: string[]) =>
    parse<Record<string, string>>(directory.readFile(path), { columns: true })
      .map((row) => columns.map((column) => row[column]).join());

  const first = await grade("--out first");
  assert.equal(first.code, 3, first.stderr);
  assert.match(first.stdout, /Submitted nothing: Di \(4\)/);
  assert.deepEqual(readColumns("first/grades.csv", "student", "score", "entry"), [
    "1,0.5,controller (1).ts",
    "2,,controller.ts",
    "3,,",
  ]);
  assert.match(directory.readFile("first/grades.csv"), /Which file is the work: controller\.ts, final\.ts/);
  assert.match(directory.readFile("first/feedback/ada_1.txt"), /File that ran: controller \(1\)\.ts/);
  assert.deepEqual(readColumns("first/gradebook.csv", "HW (7)"), ["10.00", "5.00", "", "", ""]);
  const uploadedNames = Object.keys(unzipSync(Deno.readFileSync(directory.resolvePath("first/feedback.zip"))));
  assert.deepEqual(uploadedNames.filter((name) => name.endsWith(".txt")), ["ada_1_11_feedback.txt"]);

  // The shards agree on a secret that the suite lacks, and their merge is the same as the first run.
  for (const index of [1, 2]) await grade(`--out shard-${index} --shard ${index}/2`);
  await directory.runCommand("merge", "shard-1", "shard-2", "--out", "merged");
  assert.deepEqual(directory.openRun("merged").receipts, directory.openRun("first").receipts);
  assert.equal(directory.readFile("merged/gradebook.csv"), directory.readFile("first/gradebook.csv"));

  directory.writeFile("export.zip", createZip({ ...exportedFiles, "di_LATE_4_40_controller-1.ts": WORKING }));
  const second = await grade("--from first --adjustments adjustments.csv --out second");
  assert.equal(second.code, 0, second.stderr);
  assert.match(second.stderr, /Reusing 2 episodes, and simulating 4/);
  assert.deepEqual(readColumns("second/changes.csv", "student", "score", "reason"), [
    "2,0.5,files changed",
    "3,0.9,adjusted",
    "4,0.4,new",
  ]);
  assert.equal(readColumns("second/grades.csv", "late", "adjustment").at(-1), "true,penalty of 20%");
  const replay = await directory.runCommand(..."replay second --only bo_2 --plugin export.zip".split(" "));
  assert.equal(replay.code, 0, replay.stdout + replay.stderr);

  directory.writeFile("suite.json", createWeightedSuite(3));
  const third = await grade("--from second --out third");
  assert.match(third.stderr, /Keeping 3 adjustments[^]*Reusing 6 episodes, and simulating 0/);
  assert.deepEqual(readColumns("third/changes.csv", "score_change"), ["-0.25", "-0.25", "0", "-0.2"]);

  const editedGrades = directory.readFile("third/grades.csv").replace("0.25", "1");
  directory.writeFile("third/grades.csv", editedGrades);
  const resumed = await grade("--out third --resume");
  assert.equal(resumed.code, 3);
  assert.match(resumed.stderr, /grades\.csv has been edited/);
  assert.equal(directory.readFile("third/grades.csv"), editedGrades);
});
