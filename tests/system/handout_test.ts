import assert from "node:assert/strict";
import { readdirSync } from "node:fs";
import { unzipSync } from "fflate";
import { createPluginSource } from "../support/armlock.ts";
import { createAssignment, HIDDEN_TEXT, SCALE } from "../support/assignment.ts";
import { BASELINE_COMPILERS } from "../support/v8_flags.ts";

Deno.test("a handout has nothing hidden, a bare check scores it, and its autograder grades", async () => {
  using directory = createAssignment();
  const createHandout = (starter: string, reference: string) =>
    directory.runCommand("handout", "suite.json", "--starter", starter, "--reference", reference, "--out", "out");
  const swapped = await createHandout("starter", "starter");
  assert.equal(swapped.code, 1, swapped.stderr);
  assert.match(swapped.stderr, /reference does not earn full points/);
  assert.throws(() => Deno.statSync(directory.resolvePath("out")), Deno.errors.NotFound);
  assert.match((await createHandout("solution", "solution")).stderr, /reference .* is inside the starter/);
  directory.writeFile("solved/controller.ts", directory.readFile("solution/controller.ts"));
  assert.match((await createHandout("solved", "solution")).stderr, /starter already earns full points/);
  const { code, stdout, stderr } = await createHandout("starter", "solution");
  assert.equal(code, 0, stderr);
  assert.match(stdout, /The reference, solution: 10 of 10 points.\nThe starter, starter: 7 of 10 points/);

  const paths = (readdirSync(directory.resolvePath("out/student"), { recursive: true }) as string[]).sort();
  const files = paths.filter((path) => path.includes("."));
  assert.deepEqual(files, ["assignment.json", "controller.ts", "scene/arm.json", "scene/model/arm.xml"]);
  for (const path of files) assert.doesNotMatch(directory.readFile("out/student", path), HIDDEN_TEXT, path);
  const check = await directory.spawnCommand(["check"], { ARMLOCK_CWD: directory.resolvePath("out/student") }).output();
  const output = new TextDecoder().decode(check.stdout);
  assert.equal(check.code, 1);
  assert.match(
    output,
    /FAIL +scale_by +wrong for 5 of 5 inputs\n.*\n +expected +6\n +actual +-6\n +hint +Check the sign/,
  );
  assert.match(output, /actions in arm: 1 success[^]*practice +overshoot +1\/1 [^]*Visible points: 4 of 5 points/);

  for (
    const [path, bytes] of Object.entries(unzipSync(Deno.readFileSync(directory.resolvePath("out/autograder.zip"))))
  ) {
    directory.writeFile(`gradescope/source/${path}`, bytes);
  }
  directory.writeFile("gradescope/run_autograder", directory.readFile("gradescope/source/run_autograder"));
  directory.writeFile("gradescope/submission/controller.ts", createPluginSource({ top: SCALE }));
  directory.writeFile("gradescope/results/stdout", "");
  // These links replace what setup.sh downloads.
  const info = new Deno.Command(Deno.execPath(), { args: ["info", "--json"] }).outputSync();
  const { denoDir } = JSON.parse(new TextDecoder().decode(info.stdout));
  Deno.symlinkSync(denoDir, directory.resolvePath("gradescope/source/cache"));
  Deno.mkdirSync(directory.resolvePath("gradescope/source/tools/bin"), { recursive: true });
  Deno.symlinkSync(Deno.execPath(), directory.resolvePath("gradescope/source/tools/bin/deno"));
  const args = [directory.resolvePath("gradescope/run_autograder")];
  const autograder = await new Deno.Command("bash", { args, env: { ...BASELINE_COMPILERS, TMPDIR: directory.path } })
    .output();
  assert.equal(autograder.code, 0, new TextDecoder().decode(autograder.stderr));
  const { score, tests, leaderboard } = JSON.parse(directory.readFile("gradescope/results/results.json"));
  assert.equal(score, 8);
  assert.deepEqual(tests.map(({ name, score, visibility }: Record<string, unknown>) => [name, score, visibility]), [
    ["practice: success", 3, "visible"],
    ["practice: overshoot", 1, "visible"],
    ["Hidden scenario 1: success", 3, "after_published"],
    ["Check scale_by", 1, "visible"],
    ["Hidden check 1", 0, "after_published"],
  ]);
  assert.deepEqual(leaderboard, [{ name: "timeToSuccess", value: leaderboard[0].value, order: "asc" }]);
  assert.ok(leaderboard[0].value > 0);
});
