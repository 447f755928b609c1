import assert from "node:assert/strict";
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { EpisodeDirectory } from "../../../sandbox/supervisor/episode_directory.ts";
import { MAX_WRITABLE_FILE_BYTES } from "../../../sandbox/supervisor/large_file_cache.ts";
import { TestDirectory } from "../../support/armlock.ts";

const ENTRY_BYTES = 4096;
const FILES = {
  "plugin/controller.ts": "source",
  "plugin/data/table.csv": "1,2",
  "plugin/node_modules/package/index.js": "package",
  "outside/secret": "x".repeat(100_000),
};
/** Other systems have a different PATH_MAX, and reject names that are not UTF-8. */
const LINUX_ONLY = { ignore: Deno.build.os !== "linux" };

function createEpisodeDirectory(parent: TestDirectory, linkPackages = false) {
  const directory = new EpisodeDirectory(parent.path);
  directory.copyPluginFiles(parent.resolvePath("plugin"), { linkPackages });
  return directory;
}

function assertIsEmpty({ path }: EpisodeDirectory) {
  assert.deepEqual(readdirSync(path, { recursive: true }).sort(), ["tmp", "work"]);
}

/** Asserts that `reset` leaves nothing behind, and that disposal deletes the directory, after `addEntries` has run. */
function assertDeletes(parent: TestDirectory, addEntries: (directory: EpisodeDirectory) => void) {
  const directory = createEpisodeDirectory(parent, true);
  addEntries(directory);
  if (directory.reset()) assertIsEmpty(directory);
  const disposedDirectory = createEpisodeDirectory(parent, true);
  addEntries(disposedDirectory);
  for (const each of [directory, disposedDirectory]) {
    each[Symbol.dispose]();
    assert.equal(existsSync(each.path), false);
  }
}

Deno.test("growth counts new content and entries, but not the plugin's own files", () => {
  using parent = new TestDirectory(FILES);
  using directory = createEpisodeDirectory(parent);
  assert.equal(directory.measureGrowth(), 0);
  Deno.writeFileSync(join(directory.temporaryDirectory, "file"), new Uint8Array(1000));
  assert.equal(directory.measureGrowth(), ENTRY_BYTES + 1000);
  Deno.mkdirSync(join(directory.path, "a/b"), { recursive: true });
  Deno.writeTextFileSync(join(directory.workingDirectory, "controller.ts"), "12345", { append: true });
  assert.equal(directory.measureGrowth(), 3 * ENTRY_BYTES + 1005);
  assert.equal(parent.readFile("plugin/controller.ts"), "source");
});

Deno.test("reset restores two empty subdirectories, even if the guest has replaced them", () => {
  using parent = new TestDirectory(FILES);
  using directory = createEpisodeDirectory(parent);
  Deno.renameSync(directory.workingDirectory, join(directory.path, "renamed"));
  Deno.removeSync(directory.temporaryDirectory);
  Deno.writeTextFileSync(directory.temporaryDirectory, "a file", { mode: 0 });
  assert.equal(directory.reset(), true);
  assertIsEmpty(directory);
  directory.copyPluginFiles(parent.resolvePath("plugin"));
  assert.equal(Deno.readTextFileSync(join(directory.workingDirectory, "data/table.csv")), "1,2");
  assert.equal(directory.measureGrowth(), 0);
});

Deno.test("reset returns false if the directory's size still shows its deleted entries", () => {
  using parent = new TestDirectory(FILES);
  using directory = createEpisodeDirectory(parent);
  const initialSize = Deno.statSync(directory.path).size;
  for (let i = 0; i < 100; i++) Deno.writeTextFileSync(join(directory.path, `${i}`.padEnd(200, "x")), "");
  // ext4 never shrinks a directory, whereas tmpfs does.
  assert.equal(directory.reset(), Deno.statSync(directory.path).size === initialSize);
  assertIsEmpty(directory);
});

Deno.test("a tree deeper than PATH_MAX exceeds every limit, and is deleted", LINUX_ONLY, () => {
  using parent = new TestDirectory(FILES);
  assertDeletes(parent, (directory) => {
    // Each rename moves the whole tree one level down, so no call needs a long path.
    const [tree, wrapper] = ["tree", "wrapper"].map((name) => join(directory.workingDirectory, name));
    Deno.mkdirSync(tree);
    for (let depth = 0; depth < 30; depth++) {
      Deno.mkdirSync(wrapper);
      Deno.renameSync(tree, join(wrapper, "x".repeat(200)));
      Deno.renameSync(wrapper, tree);
    }
    assert.equal(directory.measureGrowth(), Infinity);
  });
});

Deno.test("a name that is not UTF-8 exceeds every limit, and is deleted", LINUX_ONLY, () => {
  using parent = new TestDirectory(FILES);
  for (const subdirectory of ["", "work"]) {
    assertDeletes(parent, (directory) => {
      // Deno's file functions cannot encode such a name.
      const cwd = join(directory.path, subdirectory);
      assert.ok(new Deno.Command("/bin/sh", { args: ["-c", `: >"$(printf '\\377')"`], cwd }).outputSync().success);
      assert.equal(directory.measureGrowth(), Infinity);
    });
  }
});

Deno.test("neither measuring nor deleting follows a symbolic link", () => {
  using parent = new TestDirectory(FILES);
  assertDeletes(parent, (directory) => {
    assert.equal(
      Deno.readLinkSync(join(directory.workingDirectory, "node_modules")),
      parent.resolvePath("plugin/node_modules"),
    );
    Deno.symlinkSync(parent.resolvePath("outside"), join(directory.workingDirectory, "directory link"));
    Deno.symlinkSync(parent.resolvePath("outside/secret"), join(directory.workingDirectory, "file link"));
    Deno.removeSync(directory.temporaryDirectory);
    Deno.symlinkSync(parent.resolvePath("outside"), directory.temporaryDirectory);
    assert.equal(directory.measureGrowth(), 2 * ENTRY_BYTES);
  });
  for (const [name, content] of Object.entries(FILES)) assert.equal(parent.readFile(name), content);
});

Deno.test("simultaneous episodes have separate copies of a large file, and a later episode reuses one", () => {
  using parent = new TestDirectory({ "plugin/weights": new Uint8Array(MAX_WRITABLE_FILE_BYTES + 1) });
  const createDirectory = (linkLargeFiles: boolean) => {
    const directory = new EpisodeDirectory(parent.path);
    directory.copyPluginFiles(parent.resolvePath("plugin"), { linkLargeFiles });
    return directory;
  };
  const statWeights = ({ workingDirectory }: EpisodeDirectory) => Deno.lstatSync(join(workingDirectory, "weights"));
  using first = createDirectory(true);
  using second = createDirectory(true);
  const { ino } = statWeights(first);
  assert.notEqual(statWeights(second).ino, ino);
  assert.equal(second.measureGrowth(), 0);
  first.reset();
  using unlinked = createDirectory(false);
  using third = createDirectory(true);
  assert.equal(statWeights(third).ino, ino);
  assert.deepEqual([third, unlinked].map(statWeights).map(({ nlink, mode }) => [nlink, mode! & 0o777]), [[2, 0o444], [
    1,
    0o444,
  ]]);
});
