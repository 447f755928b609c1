import assert from "node:assert/strict";
import { TestDirectory } from "../support/armlock.ts";
import { writeSolution } from "../support/exercise.ts";

Deno.test("a new Python plugin passes its check", async () => {
  using directory = new TestDirectory();
  await directory.runCommand("new", "--python", "mine");
  const { code, stdout } = await directory.runCommand("check", "mine");
  assert.equal(code, 0, stdout);
  assert.match(stdout, /in two-link: 2 success/);
});

Deno.test("the Python exercise has the same checks, with snake_case names", async () => {
  using directory = new TestDirectory();
  await directory.runCommand("new", "--python", "--exercise", "mine");
  const unmodified = await directory.runCommand("check", "mine");
  assert.equal(unmodified.code, 1);
  assert.match(unmodified.stdout, /FAIL +tip_position +not written yet \(at controller\.py:\d+\)/);

  writeSolution(
    directory,
    "mine/controller.py",
    (text) => text.replace("forearm_angle = shoulder + elbow", "forearm_angle = elbow; print(forearm_angle)"),
  );
  const incorrect = await directory.runCommand("check", "mine");
  assert.equal(incorrect.code, 1);
  assert.match(incorrect.stdout, /ok +torque .*\nFAIL +tip_position [^]*printed +0\n +hint .*not absolute/);

  writeSolution(directory, "mine/controller.py");
  const { code, stdout } = await directory.runCommand("check", "mine", "--param", "gain=0.02");
  assert.equal(code, 0, stdout);
  assert.equal(stdout.match(/^ok/gm)!.length, 8);
  assert.match(stdout, /in two-link: 3 success/);
});

Deno.test("without Deno's extension, TypeScript resolves a new plugin's types", async () => {
  using directory = new TestDirectory();
  await directory.runCommand("new", "--exercise", "mine");
  directory.writeFile("mine/incorrect.ts", `import { clip } from "armlock"; clip(Deno.readTextFileSync("a"), null);`);
  const { stdout } = await new Deno.Command("tsc", { args: ["--project", "."], cwd: directory.resolvePath("mine") })
    .output();
  assert.match(new TextDecoder().decode(stdout), /^incorrect\.ts.* TS2345: Argument of type 'string' .*\n$/);
});
