import assert from "node:assert/strict";
import { cpSync } from "node:fs";
import { dirname } from "node:path";
import { createPluginSource, ROOT, TestDirectory } from "../support/armlock.ts";

Deno.test("the autograder, laid out as Gradescope does, writes results.json", async () => {
  using directory = new TestDirectory({
    "submission/my project/controller.ts": createPluginSource(),
    "results/stdout": "",
  });
  cpSync(`${ROOT}/examples/gradescope`, directory.resolvePath("source"), { recursive: true });
  Deno.copyFileSync(directory.resolvePath("source/run_autograder"), directory.resolvePath("run_autograder"));
  // These links replace what setup.sh downloads.
  const info = new Deno.Command(Deno.execPath(), { args: ["info", "--json"] }).outputSync();
  Deno.symlinkSync(JSON.parse(new TextDecoder().decode(info.stdout)).denoDir, directory.resolvePath("source/cache"));
  Deno.symlinkSync(ROOT, directory.resolvePath("source/armlock"));
  const env = { PATH: `${dirname(Deno.execPath())}:${Deno.env.get("PATH")}`, TMPDIR: directory.path };

  const { code, stderr } = await new Deno.Command(directory.resolvePath("run_autograder"), { env }).output();
  assert.equal(code, 0, new TextDecoder().decode(stderr));
  const { score, tests } = JSON.parse(directory.readFile("results/results.json"));
  assert.equal(score, 3);
  assert.deepEqual(tests.map(({ status }: { status: string }) => status), ["passed", "passed", "failed"]);
});
