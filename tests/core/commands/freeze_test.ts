import assert from "node:assert/strict";
import type { Param } from "../../../core/plugins/params.ts";
import { createPluginSource, createSuite, TestDirectory } from "../../support/armlock.ts";
import { loadTestPlugin } from "../plugins/load_test_plugin.ts";

Deno.test("a frozen hash covers a plugin's files, its parameters and their files", async () => {
  const manifest = { params: { gain: { type: "number", default: 1 }, table: { type: "file" } } };
  using directory = new TestDirectory({
    "mine/controller.ts": createPluginSource(),
    "mine/plugin.json": manifest,
    "suite.json": createSuite({}),
    "a.txt": "1",
    "renamed.txt": "1",
    "b.txt": "2",
  });
  const runFreeze = async (...args: string[]) => (await directory.runCommand("freeze", "mine", ...args)).stdout.trim();
  const [defaultHash, tunedHash] = [await runFreeze(), await runFreeze("--param", "table=a.txt")];
  const runArguments = ["mine", "--suite", "suite.json", "--frozen", tunedHash];
  const { record } = await directory.runPlugins(...runArguments, "--param", "table=renamed.txt", "--param", "gain=1.0");
  assert.deepEqual([record.settings.frozen, record.plugins[0].sha256], [[tunedHash], defaultHash]);
  assert.deepEqual([record.scenarios.origin, record.scenarios.public], ["suite", false]);

  const { code, stderr } = await directory.runCommand(
    "run",
    ...runArguments,
    "--param",
    "table=a.txt",
    "pd",
    "--out",
    "refused",
  );
  assert.equal(code, 2);
  assert.match(stderr, /pd is not what was frozen/);
  assert.throws(() => Deno.statSync(directory.resolvePath("refused")));

  const createTableParam = (file: string) => ({ key: "table", rawValue: file, path: directory.resolvePath(file) });
  const loadFrozenPlugin = (...params: Param[]) => loadTestPlugin(directory, "mine", { params, frozen: [tunedHash] });
  const assertLoadRefused = (...params: Param[]) =>
    assert.rejects(loadFrozenPlugin(...params), { status: 2, message: /is not what was frozen/ });
  assert.equal((await loadFrozenPlugin(createTableParam("a.txt"))).sha256, defaultHash);
  await assertLoadRefused(createTableParam("b.txt"));
  await assertLoadRefused(createTableParam("a.txt"), { key: "gain", rawValue: "2" });
  directory.writeFile("mine/controller.ts", createPluginSource({ top: "// later" }));
  await assertLoadRefused(createTableParam("a.txt"));
});
