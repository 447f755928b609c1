import assert from "node:assert/strict";
import { createPluginSource, createSuite, TestDirectory } from "../support/armlock.ts";
import { createPythonSource } from "./python/plugin_source.ts";

const FILE_PLUGINS = {
  "files_ts/controller.ts": createPluginSource({
    top: `import { readdirSync } from "node:fs"; import { tmpdir } from "node:os";`,
    start: `console.log(readdirSync(".").length, readdirSync("..").length, readdirSync(tmpdir()).length);
      console.log(Deno.readTextFileSync("data/gain.txt"));
      for (const path of ["data/gain.txt", "new.txt", "../new.txt", Deno.makeTempFileSync()]) Deno.writeTextFileSync(path, "9");
      Deno.removeSync("controller.ts");
      console.log(Deno.readTextFileSync("data/gain.txt"));`,
  }),
  "files_py/controller.py": createPythonSource({
    top: "import os, pathlib, tempfile",
    start: `print(*[len(os.listdir(path)) for path in (".", "..", tempfile.gettempdir())])
print(open("data/gain.txt").read())
for path in "data/gain.txt", "new.txt", "../new.txt", tempfile.mkstemp()[1]: pathlib.Path(path).write_text("9")
os.remove(__file__)
print(open("data/gain.txt").read())`,
  }),
  // The plugin's own files are larger than the disk limit, and do not count towards it.
  ...Object.fromEntries(
    ["files_ts", "files_py"].flatMap((name) => [
      [`${name}/data/gain.txt`, "8"],
      [`${name}/data/weights.bin`, new Uint8Array(2 << 20)],
    ]),
  ),
};

/** Each case is TypeScript and Python code that runs under a disk limit of 1 MB. */
const WRITES = {
  within_limit: [`write("a", 900e3)`, `write("a", 900_000)`],
  one_file: [`write("a", 1.1e6)`, `write("a", 1_100_000)`],
  both_directories: [
    `write("a", 600e3); write(Deno.makeTempFileSync(), 600e3)`,
    `write("a", 600_000); write(tempfile.mktemp(), 600_000)`,
  ],
  empty_files: ["for (let i = 0; i < 300; i++) write(`${i}`, 0)", "[write(str(i), 0) for i in range(300)]"],
  deleted_files: [
    `for (let i = 0; i < 8; i++) { write("a", 500e3); Deno.removeSync("a"); }`,
    `[(write("a", 500_000), os.remove("a")) for _ in range(8)]`,
  ],
  unlinked_file: [
    `globalThis.file = Deno.createSync("a"); Deno.removeSync("a"); file.writeSync(new Uint8Array(1.1e6))`,
    `files.append(tempfile.TemporaryFile(buffering=0)); files[0].write(bytes(1_100_000))`,
  ],
  sparse_file: [`Deno.createSync("a").truncateSync(2 ** 26)`, `open("a", "w").truncate(2**40)`],
};

for (const backend of ["landlock", "bubblewrap"]) {
  Deno.test(`under ${backend}, each episode has private directories that --disk-limit bounds`, async () => {
    using directory = new TestDirectory({ "suite.json": createSuite({}, {}) });
    for (const [name, content] of Object.entries(FILE_PLUGINS)) directory.writeFile(`plugins/${name}`, content);
    for (const [name, [typescript, python]] of Object.entries(WRITES)) {
      directory.writeFile(
        `plugins/${name}.ts`,
        createPluginSource({
          top: "const write = (path, size) => Deno.writeFileSync(path, new Uint8Array(size));",
          start: `if (goal.joints[0] === 0.1) { ${typescript}; }`,
        }),
      );
      directory.writeFile(
        `plugins/${name}.py`,
        createPythonSource({
          top:
            "import os, pathlib, tempfile\nfiles = []\ndef write(path, size): pathlib.Path(path).write_bytes(bytes(size))",
          start: `if episode.goal.joints[0] == 0.1: ${python}`,
        }),
      );
    }
    const args = ["grade", "plugins", "--suite", "suite.json", "--disk-limit", "1", "--jobs", "1", "--out", "out"];
    const { code, stderr } = await directory.spawnCommand(args, { ARMLOCK_KERNEL: backend }).output();
    assert.equal(code, 0, new TextDecoder().decode(stderr));
    const { receipts, record, log } = directory.openRun("out");
    assert.deepEqual([record.confinement.kernel, receipts.length], [backend, 4 * (1 + Object.keys(WRITES).length)]);
    for (const receipt of receipts) {
      const { plugin, scenario, outcome, reason } = receipt;
      const exceedsLimit = scenario === "s1" && !/^(files_|within_limit)/.test(plugin);
      assert.equal(outcome, exceedsLimit ? "output-limit" : "success", `${plugin} ${scenario}: ${reason}`);
      if (exceedsLimit) assert.match(reason, /more than 1 MB of files \(--disk-limit/);
      if (plugin.startsWith("files_")) assert.equal(log(receipt), "2 2 0\n8\n9\n");
    }
    assert.equal(directory.readFile("plugins/files_py/data/gain.txt"), "8");
  });
}
