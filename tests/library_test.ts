import assert from "node:assert/strict";
import { join } from "node:path";
import { ArmlockError, run } from "../mod.ts";
import { createPluginSource, createSuite, ROOT, TestDirectory } from "./support/armlock.ts";

Deno.test("the library returns the command's receipts, in order", async () => {
  using directory = new TestDirectory({ "suite.json": createSuite({}, {}), "-mine.ts": createPluginSource() });
  const { out, results, receipts } = await run({
    plugins: ["pd", directory.resolvePath("-mine.ts")],
    suite: directory.resolvePath("suite.json"),
    params: { "pd:kp": 0 },
    processPerEpisode: true,
    out: directory.resolvePath("out"),
  });
  assert.deepEqual([out, results.map(({ succeeded }) => succeeded)], [directory.resolvePath("out"), [0, 2]]);
  const storedRun = directory.openRun("out");
  assert.deepEqual(receipts, [2, 3, 0, 1].map((index) => storedRun.receipts[index]));
  assert.equal(storedRun.record.settings.processPerEpisode, true);
});

Deno.test("the library throws the command's message for invalid input", async () => {
  await assert.rejects(
    run({ plugins: ["--pd"], scene: "two-link" }),
    (error) =>
      error instanceof ArmlockError && error.status === 2 && /Cannot find the plugin "--pd"/.test(error.message),
  );
});

Deno.test("the gain sweep example type-checks and runs outside the project, without its import map", async () => {
  const source = Deno.readTextFileSync(join(ROOT, "examples/gain_sweep.ts"));
  using directory = new TestDirectory({
    "sweep.ts": source.replace("../mod.ts", join(ROOT, "mod.ts")).replace(": 100", ": 3"),
  });
  const args = ["run", "--check", "--allow-run", "--allow-read", "sweep.ts"];
  const { code, stdout, stderr } = await new Deno.Command(Deno.execPath(), { args, cwd: directory.path }).output();
  assert.equal(code, 0, new TextDecoder().decode(stderr));
  assert.match(new TextDecoder().decode(stdout), /│ +8 │ +3 │ +3 │ 2\.\d+/);
  assert.equal([...Deno.readDirSync(directory.resolvePath("runs"))].length, 6);
});
