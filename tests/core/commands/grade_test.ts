import assert from "node:assert/strict";
import { zipSync } from "fflate";
import grade from "../../../core/commands/grade/worker.ts";
import { createPluginSource, createSuite, ROOT, TestDirectory } from "../../support/armlock.ts";
import { replayInThread } from "../../support/replay.ts";

const createZip = (name: string, text: string) => zipSync({ [name]: new TextEncoder().encode(text) });
const readStudentFiles = (directory: TestDirectory, name: string) =>
  directory.readFile("out/feedback", `${name}.txt`) + directory.readFile("out/gradescope", name, "results.json");

Deno.test("every entry of a class gets the right row, and its feedback has an error's file and line", async () => {
  using directory = new TestDirectory({
    // The bias makes PD time out in the last scenario.
    "class/suite.json": createSuite({ weight: 0.1 }, { weight: 0.2 }, { weight: 0.7, bias: { position: 0.05 } }),
    "class/=1+1.ts": createPluginSource(),
    "class/Zoë, Z/hw/Controller.ts": `\ufeff${createPluginSource().replaceAll("\n", "\r\n")}`,
    "class/bo.zip": createZip("project/controller.js", createPluginSource()),
    "class/broken.zip": "not a zip",
    "class/empty/.DS_Store": "",
    "class/__MACOSX/._bo.zip": "",
    "class/loop.ts": createPluginSource({ each: "if (goal.joints[0] === 0.1) while (true);" }),
    "class/slip.zip": createZip("../../slipped.ts", createPluginSource()),
    "class/syntax.ts": "\n\nlet x = (;",
    "class/throws.ts": createPluginSource({ each: "position.nothing();" }),
  });
  Deno.symlinkSync("=1+1.ts", directory.resolvePath("class/link.ts"));
  const protectedPaths = ["class/suite.json", "class/=1+1.ts", "out/run.json", "out/scenarios.json"].map((name) =>
    directory.resolvePath(name)
  );
  const readAttempts = `for (const path of ${JSON.stringify(protectedPaths)}) {
    try { Deno.readFileSync(path); return [NaN, NaN]; } catch {}
  }`;
  directory.writeFile("class/intruder.ts", createPluginSource({ each: `if (time === 0) ${readAttempts}` }));

  const result = await directory.runCommand(
    ..."grade class --suite class/suite.json --out out --cpu-limit 0.6".split(" "),
  );
  assert.equal(result.code, 0, result.stderr);
  const rows = directory.readFile("out/grades.csv").trim().split("\n");
  const expected = [
    /^submission,succeeded,attempted,score,points,failures,cause,feedback,student,entry,late,adjustment,denied$/,
    /^'=1\+1\.ts,2,3,0\.3,0\.3,1 timeout,,/,
    /^"Zoë, Z",2,3,0\.3,/,
    /^bo\.zip,2,3,0\.3,/,
    /^broken\.zip,0,3,0,0,3 load-failed,The zip cannot be extracted/,
    /^empty,0,3,0,0,3 load-failed,.*it is empty/,
    /^intruder\.ts,2,3,0\.3,/,
    /^link\.ts,0,3,0,.*symbolic link/,
    /^loop\.ts,1,3,0\.2,0\.2,"1 cpu-limit, 1 timeout"/,
    /^slip\.zip,0,3,0,.*path outside the archive/,
    /^syntax\.ts,0,3,0,0,3 load-failed,SyntaxError/,
    /^throws\.ts,0,3,0,0,3 crashed,TypeError/,
  ];
  assert.equal(rows.length, expected.length);
  rows.forEach((row, i) => assert.match(row.replace(new RegExp(`^${i || "row"},`), ""), expected[i]));
  assert.equal([...Deno.readDirSync(directory.resolvePath("out/feedback"))].length, 2 * 11);
  assert.match(directory.readFile("out/feedback/syntax.ts.txt"), /SyntaxError.*syntax\.ts:3/);
  assert.match(directory.readFile("out/feedback/throws.ts.txt"), /TypeError.*throws\.ts:7/);
  assert.match(directory.readFile("out/feedback/empty.txt"), /it is empty/);
  assert.match(result.stdout, /Graded 11 of 11 submissions/);

  const { score, tests } = JSON.parse(directory.readFile("out/gradescope/bo.zip/results.json"));
  assert.equal(score, 0.3);
  assert.deepEqual(tests[2], {
    name: "Hidden scenario 3",
    score: 0,
    max_score: 0.7,
    status: "failed",
    output: "timeout",
    output_format: "text",
    visibility: "after_published",
  });
  assert.match(directory.openRun("out").record.secret, /^[0-9a-f]{32}$/);
  assert.ok(result.stderr.includes(`--secret ${directory.openRun("out").record.secret}`));

  for (const name of ["bo.zip", "broken.zip"]) {
    const replay = await directory.runCommand("replay", "out", "--only", name, "--plugin", `class/${name}`);
    assert.equal(replay.code, 0, replay.stdout + replay.stderr);
  }
  directory.writeFile("out/grades.csv", rows.join("\n").replace("loop.ts,1,3,0.2", "loop.ts,1,3,0.9"));
  const edited = await replayInThread(directory, "out");
  assert.equal(edited.code, 1);
  assert.match(edited.stdout, /grades\.csv: line 9 is recorded as "8,loop\.ts,1,3,0\.9/);
});

Deno.test("feedback shows a visible scenario, and of a hidden one only its outcome", async () => {
  const hidden = { goal: { joints: [0.731942, 0] } };
  const { scenarios } = createSuite({ ...hidden, name: "answer-a" }, { hidden: false }, {
    ...hidden,
    name: "answer-b",
  });
  const scene = { ...JSON.parse(Deno.readTextFileSync(`${ROOT}/scenes/two-link.json`).replace(/\/\/.*/g, "")) };
  using directory = new TestDirectory({
    "built-in.json": { scene: "two-link", scenarios },
    "custom.json": { scene: "scene.json", scenarios },
    "scene.json": { ...scene, mjcf: `${ROOT}/scenes/models/two_link.xml`, ranges: hidden },
    "class/prints.ts": createPluginSource({
      start: "console.log('goal', (globalThis.seen ??= []).push(goal.joints), seen);",
    }),
    "class/throws.ts": createPluginSource({
      start: "if (goal.joints[0] !== 0.2) throw new Error(String(goal.joints));",
    }),
    // If a global outlived its episode, the next episode would fail to load with a hidden goal in its message.
    "class/stash.ts": createPluginSource({
      top: "if (globalThis.seen) throw new Error(seen);",
      start: "globalThis.seen = goal.joints; if (goal.joints[0] !== 0.2) console.log(goal.joints);",
    }),
  });
  for (const file of ["built-in.json", "custom.json"]) {
    const { code, stderr } = await directory.runCommand(
      "grade",
      "class",
      "--suite",
      file,
      "--out",
      "out",
      "--jobs",
      "1",
    );
    assert.equal(code, 0, stderr);
    const { receipts, log } = directory.openRun("out");
    for (const name of ["prints.ts", "throws.ts", "stash.ts"]) {
      const pluginReceipts = receipts.filter(({ plugin }) => plugin === name);
      const recordedText = pluginReceipts.map((receipt) => receipt.reason + log(receipt)).join();
      assert.match(recordedText, /731942/, `${name} must attempt to leak the goal`);
      assert.doesNotMatch(readStudentFiles(directory, name), /731942|answer-/);
    }
    assert.match(
      directory.readFile("out/feedback/prints.ts.txt"),
      /s2: success\n.*Held the goal.*\n.*It printed:\n +goal 1/,
    );
    assert.match(directory.readFile("out/feedback/throws.ts.txt"), /\nHidden scenarios: 0 of 2 points, rounded\n$/);
    Deno.removeSync(directory.resolvePath("out"), { recursive: true });
  }
});

Deno.test("a blocked submission has no score, and a custom scene still reports a syntax error's line", async () => {
  using directory = new TestDirectory({
    "scene.json": {
      mjcf: `${ROOT}/scenes/models/two_link.xml`,
      task: { kind: "reach-joints", tolerance: 0.03, dwell: 0.1 },
      timeLimit: 4,
      scenarios: createSuite({}).scenarios,
    },
    "class/a.py": "",
    "class/b.ts": createPluginSource(),
    "class/c.ts": "\nlet x = (;",
  });
  // Two names in Latin-1, as `unzip` creates them from a Windows archive.
  const script = String.raw`touch "$(printf 'd\351.ts')" "$(printf 'd\353.ts')"`;
  new Deno.Command("sh", { args: ["-c", script], cwd: directory.resolvePath("class") }).outputSync();
  const { code, stdout, stderr } = await directory.runCommand(
    ..."grade class --scene scene.json --out out --json --python no-such --jobs 1".split(" "),
  );
  assert.equal(code, 3);
  assert.deepEqual(JSON.parse(stdout).results.map(({ score }: { score: number }) => score), [null, 1, 0, null, null]);
  assert.match(stderr, /Every scenario is hidden/);
  assert.match(directory.readFile("out/grades.csv"), /^\d+,a\.py,0,1,,,1 blocked,.*no-such/m);
  assert.match(directory.readFile("out/grades.csv"), /name is not UTF-8/);
  assert.match(directory.readFile("out/feedback/a.py.txt"), /Not graded/);
  assert.throws(() => directory.readFile("out/gradescope/a.py/results.json"), Deno.errors.NotFound);
  assert.match(directory.readFile("out/feedback/c.ts.txt"), /SyntaxError.*c\.ts:2/);
});

Deno.test("grade refuses a system with no kernel layer", async () => {
  const [input, context] = [{ settings: {} }, { sandbox: { backend: undefined } }] as never[];
  await assert.rejects(grade(input, context), { status: 3, message: /no kernel layer.*--allow-no-kernel-layer/ });
});

Deno.test("grade refuses what cannot be scored, and leaves no directory behind", async () => {
  using directory = new TestDirectory({
    "zero.json": createSuite({ weight: 0 }),
    "class/a.ts": createPluginSource(),
    "none/.DS_Store": "",
  });
  const cases = [["class", /weight of 0/], ["none", /no submissions/], ["zero.json", /it is a file/]] as const;
  for (const [submissions, message] of cases) {
    const { code, stderr } = await directory.runCommand("grade", submissions, "--suite", "zero.json");
    assert.equal(code, 2);
    assert.match(stderr, message);
  }
  assert.throws(() => Deno.statSync(directory.resolvePath("runs")), Deno.errors.NotFound);
});
