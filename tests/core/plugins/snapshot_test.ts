import assert from "node:assert/strict";
import { readJson } from "../../../core/base/json_document.ts";
import { describeWithheldContent } from "../../../core/plugins/withheld_content.ts";
import { readPluginFiles } from "../../../core/plugins/snapshot.ts";
import { createPluginSource, createSuite, TestDirectory } from "../../support/armlock.ts";
import { loadTestPlugin } from "./load_test_plugin.ts";

const runShellScript = (directory: TestDirectory, script: string) =>
  assert.ok(new Deno.Command("/bin/sh", { args: ["-ec", script], cwd: directory.path }).outputSync().success);

Deno.test("a plugin sees its regular files, and no external link, suite or run directory", async () => {
  const top = `const listFiles = (prefix) => [...Deno.readDirSync(prefix)].flatMap(({ name, isDirectory, isFile }) =>
    isDirectory ? listFiles(prefix + name + "/") : isFile ? [prefix + name] : ["NOT A FILE: " + name]);
    console.log(listFiles("./").sort().join(" "), Deno.readTextFileSync("alias.txt"));`;
  using directory = new TestDirectory({
    "secret.txt": "secret",
    "p/controller.js": createPluginSource({ top }),
    "p/data/own.txt": "own",
    "p/data/gains.json": { scene: "two-link", ranges: [0, 8], scenarios: [{ name: "s1", gain: 8 }] },
    "p/.env": "KEY=secret",
    "p/suite.json": createSuite({}),
    "p/old/suite.json.bak": `\uFEFF// Saved by an editor\r\n${JSON.stringify(createSuite({}))}`,
    "p/old/reweighted.json": createSuite({ weight: 2 }, {}),
    "p/sampled.json": { scene: "two-link", secret: "key" },
    "p/earlier/episodes.jsonl": "",
    "p/earlier/scenarios.json": "[]",
    "p/.git/config": "",
    "p/.controller.js.swp": "",
    "p/controller.js~": "",
    "p/.ipynb_checkpoints/controller-checkpoint.js": "",
    "p/env/conda-meta/history": "",
  });
  runShellScript(
    directory,
    `cd p; ln -s data/own.txt alias.txt; ln -s ../secret.txt out; ln -s "$PWD/../secret.txt" absolute; ln -s out chain
    ln -s .. parent; ln -s . self; ln -s loop loop; ln -s nothing broken; mkfifo pipe
    ln -s .env keys; ln -s suite.json suite.js; ln -s earlier/scenarios.json answers`,
  );
  const { code, stderr } = await directory.runCommand(
    "run",
    "p",
    ..."--suite p/suite.json --secret key --out p/out-1".split(" "),
  );
  assert.equal(code, 0, stderr);
  const { receipts, log, record } = directory.openRun("p/out-1");
  assert.equal(log(receipts[0]), "./alias.txt ./controller.js ./data/gains.json ./data/own.txt own\n");

  directory.writeFile("secret.txt", "changed");
  directory.writeFile("p/suite.json", createSuite({}, {}));
  const withheld = describeWithheldContent({
    suite: readJson(directory.resolvePath("p/suite.json"), ""),
    secret: "key",
  });
  const computeHash = async () => (await loadTestPlugin(directory, "p", { withheld })).sha256;
  const { omittedFiles } = await loadTestPlugin(directory, "p", { withheld });
  const reasons = new Map(omittedFiles!.map(({ path, reason }) => [path, reason]));
  assert.deepEqual(
    [".env", "keys", "suite.json", "earlier", "env", ".git", "pipe"].map((path) => reasons.get(path)),
    ["credential", "link", "scenarios", "run-directory", "environment", "ignored", "special-file"],
  );
  const frozen = [(await loadTestPlugin(directory, "p")).sha256!];
  assert.equal((await loadTestPlugin(directory, "p", { withheld, frozen })).sha256, record.plugins[0].sha256);
  assert.equal(await computeHash(), record.plugins[0].sha256);
  directory.writeFile("p/data/own.txt", "changed");
  assert.notEqual(await computeHash(), record.plugins[0].sha256);
});

Deno.test("a plugin that is a single file includes no other file", () => {
  using directory = new TestDirectory({ "one.ts": "", "beside.txt": "" });
  assert.deepEqual([...readPluginFiles(directory.resolvePath("one.ts"), { sizeLimit: 1, fileLimit: 1 }).keys()], [
    "one.ts",
  ]);
});

Deno.test("node_modules has its own size limit, of twice the plugin's", async () => {
  const createBytes = (megabytes: number) => new Uint8Array(megabytes * 2 ** 20);
  using directory = new TestDirectory({ "p/controller.py": createBytes(1), "p/node_modules/a/a.wasm": createBytes(2) });
  const getFailure = async () => (await loadTestPlugin(directory, "p", { sizeLimit: 1 })).failure?.reason ?? "";
  assert.equal(await getFailure(), "");
  directory.writeFile("p/node_modules/a/b.js", "1");
  assert.match(await getFailure(), /node_modules is larger than 2 MB/);
});

Deno.test("a plugin that exceeds a limit on its files fails to load, and the others run", async () => {
  const expectedReasons = {
    deep: /nested more than 32 deep/,
    large: /larger than 128 MB \(--size-limit/,
    long: /path in the plugin is longer than 800 bytes/,
    many: /more than 40 files \(--file-limit/,
  };
  using directory = new TestDirectory({
    "suite.json": createSuite({}),
    ...Object.fromEntries(
      [...Object.keys(expectedReasons), "reencoded"].map((name) => [`${name}/controller.js`, createPluginSource()]),
    ),
    ...Object.fromEntries(Array.from({ length: 40 }, (_, i) => [`many/${i}`, ""])),
    [`deep/${"d/".repeat(33)}file`]: "",
    [`long/${`${"d".repeat(200)}/`.repeat(4)}file`]: "",
    "large/sparse": "",
  });
  Deno.truncateSync(directory.resolvePath("large/sparse"), 2 ** 36);
  // A name in Latin-1, as an old archive may contain.
  if (Deno.build.os === "linux") runShellScript(directory, `: > "reencoded/caf$(printf '\\351')"`);
  const { receipts } = await directory.runPlugins(
    ...Object.keys(expectedReasons),
    "reencoded",
    "--suite",
    "suite.json",
    "--file-limit",
    "40",
    "--jobs",
    "1",
  );
  assert.deepEqual(receipts.map(({ outcome }) => outcome), [...Array(4).fill("load-failed"), "success"]);
  Object.values(expectedReasons).forEach((reason, i) => assert.match(receipts[i].reason, reason));
});
