import assert from "node:assert/strict";
import { createPluginSource, ROOT } from "../support/armlock.ts";
import { createAssignment, HIDDEN_TEXT, SCALE, SUITE, SUM } from "../support/assignment.ts";
import { readPage } from "../support/report_page.ts";
import { replayInThread } from "../support/replay.ts";

Deno.test("a student's page has no hidden goal, classmate or path, and the rubric survives merge and replay", async () => {
  using directory = createAssignment();
  const printsAll = "export const unseenSum = (a, b) => { console.log(a); throw new Error(String(a)); };\n";
  const start = `console.log(goal.joints, ${JSON.stringify(directory.resolvePath("class/x"))}, "/usr/lib/y.py");`;
  directory.writeFile("class/ada.ts", createPluginSource({ top: SCALE + SUM }));
  directory.writeFile("class/grace.ts", createPluginSource({ top: SCALE + printsAll, start }));
  const gradeShard = async (index: number, ...options: string[]) => {
    const args = `grade class --suite suite.json --shard ${index}/2 --jobs 1 --out shards/${index}`.split(" ");
    const { code, stderr } = await directory.runCommand(...args, ...options);
    assert.equal(code, 0, stderr);
  };
  await gradeShard(1);
  await gradeShard(2);
  const merge = await directory.runCommand("merge", "shards/1", "shards/2", "--out", "out");
  assert.equal(merge.code, 0, merge.stderr);
  assert.match(merge.stdout, /check:unseenSum +1\/2 +1\/2/);
  const rows = directory.readFile("out/grades.csv").trim().split("\n");
  assert.match(rows[0], /,criterion:success,criterion:overshoot,check:scale_by,check:unseenSum\b/);
  assert.match(rows[2], /grace\.ts,2,2,0\.8,8,.*,6,1,1,0\b/);
  assert.match(directory.readFile("out/checks/grace.ts.json"), /918273/);

  for (const [name, classmate] of [["ada.ts", "grace"], ["grace.ts", "ada.ts"]]) {
    const { html, groups, attempts, readEpisode } = readPage(directory.resolvePath(`out/feedback/${name}.html`));
    assert.deepEqual(attempts.map(({ receipt }) => [receipt.plugin, receipt.scenario]), [[name, "practice"]]);
    assert.equal(html.match(/<script type="application\/octet-stream">/g)!.length, 2);
    const { value, arrays } = readEpisode(attempts[0]);
    assert.equal(arrays[0].length, attempts[0].receipt.steps);
    const text = JSON.stringify([groups, value]) + directory.readFile(`out/gradescope/${name}/results.json`);
    assert.doesNotMatch(text + html, HIDDEN_TEXT);
    for (const withheld of [classmate, directory.path, ROOT, "/usr/lib"]) assert.ok(!text.includes(withheld), withheld);
    assert.equal(groups[0].feedback, directory.readFile(`out/feedback/${name}.txt`));
  }
  const feedback = directory.readFile("out/feedback/grace.ts.txt");
  assert.match(
    feedback,
    /Score: about 80%[^]*…\/x …\/y\.py[^]*\nHidden scenarios and checks: 3 of 5 points, rounded\n$/,
  );
  assert.doesNotMatch(feedback, /Hidden scenario 1/);

  await gradeShard(2, "--resume", "--show-hidden");
  const listedFeedback = directory.readFile("shards/2/feedback/grace.ts.txt");
  assert.match(listedFeedback, /Hidden scenario 1: success, 3 of 3 points[^]*Hidden check 1: failed, 0 of 2 points/);
  assert.doesNotMatch(listedFeedback, HIDDEN_TEXT);

  const replay = await directory.runCommand("replay", "out", "--suite", "suite.json");
  assert.equal(replay.code, 0, replay.stdout + replay.stderr);
  directory.writeFile("edited.json", {
    ...SUITE,
    checks: SUITE.checks.with(1, { ...SUITE.checks[1], weight: 5 } as never),
  });
  assert.match((await replayInThread(directory, "out", { suite: "edited.json" })).stdout, /checks\[1\]\.weight/);
  directory.writeFile("other.ts", createPluginSource({ top: SCALE }));
  const rerun = await directory.runCommand("replay", "out", "--only", "ada.ts", "--plugin", "other.ts");
  assert.match(rerun.stdout, /the check unseenSum fails[^]*Problems: 1\./);
  directory.writeFile("out/checks/grace.ts.json", directory.readFile("out/checks/ada.ts.json"));
  assert.match((await replayInThread(directory, "out")).stdout, /grades\.csv: line 3/);
});
