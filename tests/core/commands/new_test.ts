import assert from "node:assert/strict";
import { ROOT, TestDirectory } from "../../support/armlock.ts";

Deno.test("a new plugin runs, and Deno resolves its types", async () => {
  using directory = new TestDirectory({ "pd/notes.txt": "mine" });
  assert.match((await directory.runCommand("new", "pd")).stdout, /armlock run \.\/pd /);
  assert.equal(directory.readFile("pd/notes.txt"), "mine");
  const { receipts } = await directory.runPlugins("./pd", "--scene", "two-link", "--episodes", "2");
  assert.deepEqual(receipts.map(({ outcome }) => outcome), ["success", "success"]);

  directory.writeFile(
    "pd/wrong.ts",
    `import type { Scratch } from "armlock"; export const f = (s: Scratch): string => s.model.nq;`,
  );
  const { stderr } = await new Deno.Command(Deno.execPath(), {
    args: ["check", "controller.ts", "wrong.ts"],
    cwd: directory.resolvePath("pd"),
    env: { NO_COLOR: "1" },
  }).output();
  const errors = new TextDecoder().decode(stderr).match(/TS\d+ .*/g);
  assert.deepEqual(errors, ["TS2322 [ERROR]: Type 'number' is not assignable to type 'string'."]);
});

Deno.test("new writes nothing where it would overwrite or shadow a file", async () => {
  using directory = new TestDirectory({ "a/tsconfig.json": "mine", "b/controller.py": "mine" });
  assert.equal((await directory.runCommand("new", "")).code, 2);
  for (const [name, file] of [["a", "tsconfig.json"], ["b", "controller.py"]]) {
    const { code, stderr } = await directory.runCommand("new", "--exercise", name);
    assert.deepEqual(
      [code, [...Deno.readDirSync(directory.resolvePath(name))].length, directory.readFile(name, file)],
      [
        2,
        1,
        "mine",
      ],
    );
    assert.match(stderr, new RegExp(`${name}/${file} exists`));
  }
});

Deno.test("new --scene writes a scene, and creates no directory for an invalid model", async () => {
  using directory = new TestDirectory({ "bad.xml": "<mujoco><nothing/></mujoco>" });
  assert.equal((await directory.runCommand("new", "--scene", `${ROOT}/scenes/models/two_link.xml`, "arm")).code, 0);
  assert.match(directory.readFile("arm/scene.json"), /"mjcf"/);
  assert.equal((await directory.runCommand("new", "--scene", "bad.xml", "bad")).code, 2);
  assert.throws(() => Deno.statSync(directory.resolvePath("bad")));
});
