import assert from "node:assert/strict";
import { MAX_WRITABLE_FILE_BYTES } from "../../sandbox/supervisor/large_file_cache.ts";
import { createPluginSource, createSuite, TestDirectory } from "../support/armlock.ts";
import { createPythonSource } from "./python/plugin_source.ts";

// Each episode prints what it finds, tries to change the large file in place, and then replaces it.
const SOURCES = {
  "python/controller.py": createPythonSource({
    top: "import mmap, os",
    start: `status = os.stat("data/large")
print(status.st_ino)
print(status.st_size, status.st_nlink, status.st_atime_ns == status.st_mtime_ns, open("data/large", "rb").read(1)[0], open("small", "rb").read(1)[0])
os.chmod("data/large", 0o666)
for attempt in [
    lambda: open("data/large", "r+b"),
    lambda: os.truncate("data/large", 0),
    lambda: mmap.mmap(os.open("data/large", os.O_RDONLY), 0, prot=mmap.PROT_WRITE),
]:
    try: attempt()
    except OSError: print("refused", end=" ")
os.rename("data/large", "moved")
for path in "data/large", "small": open(path, "wb").write(b"replaced")
print(open("data/large").read())`,
  }),
  "typescript/controller.ts": createPluginSource({
    start: `const { ino, size, nlink, atime, mtime } = Deno.statSync("data/large");
      console.log(ino);
      console.log(size, nlink, +atime === +mtime ? "True" : "False", Deno.readFileSync("data/large")[0], Deno.readFileSync("small")[0]);
      Deno.chmodSync("data/large", 0o666);
      const attempts = [Deno.open("data/large", { write: true }), Deno.truncate("data/large"), Deno.copyFile("small", "data/large")];
      const results = await Promise.all(attempts.map((attempt) => attempt.catch(() => "refused")));
      Deno.renameSync("data/large", "moved");
      for (const path of ["data/large", "small"]) Deno.writeTextFileSync(path, "replaced");
      console.log(...results, Deno.readTextFileSync("data/large"));`,
  }),
};

for (const backend of ["landlock", "bubblewrap"]) {
  Deno.test(`under ${backend}, episodes reuse one copy of a large file, and none can change it for another`, async () => {
    using directory = new TestDirectory({ ...SOURCES, "suite.json": createSuite({}, {}, {}) });
    for (const name of ["python", "typescript"]) {
      directory.writeFile(`${name}/data/large`, new Uint8Array(MAX_WRITABLE_FILE_BYTES + 1).fill(7));
      directory.writeFile(`${name}/small`, new Uint8Array(MAX_WRITABLE_FILE_BYTES).fill(8));
    }
    const args = ["run", "python", "typescript", "--suite", "suite.json", "--jobs", "1", "--out", "out"];
    await directory.spawnCommand(args, { ARMLOCK_KERNEL: backend }).output();
    const { receipts, log } = directory.openRun("out");
    for (const name of ["python", "typescript"]) {
      const logs = receipts.filter(({ plugin }) => plugin === name).map(log);
      const inode = logs[0].split("\n")[0];
      const expected = `${inode}\n${MAX_WRITABLE_FILE_BYTES + 1} 2 True 7 8\nrefused refused refused replaced\n`;
      assert.deepEqual(logs, [expected, expected, expected]);
    }
  });
}
