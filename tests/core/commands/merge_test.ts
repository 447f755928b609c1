import assert from "node:assert/strict";
import { createPluginSource, createSuite, TestDirectory } from "../../support/armlock.ts";
import { hashRunDirectory } from "../../support/run_directories.ts";
import { replayInThread } from "../../support/replay.ts";

async function assertSucceeds(directory: TestDirectory, commandLine: string) {
  const { code, stderr } = await directory.runCommand(...commandLine.split(" "));
  assert.equal(code, 0, stderr);
}

function assertMergedEqualsUnsharded(directory: TestDirectory) {
  const [merged, unsharded] = ["merged", "unsharded"].map((name) => hashRunDirectory(directory.resolvePath(name)));
  assert.deepEqual(merged, unsharded);
}

Deno.test("the shards of a grade merge into the directory that an unsharded grade writes", async () => {
  const obstacles = [{ center: [1.4, 0.2, 0], radius: 0.1 }];
  using directory = new TestDirectory({
    "suite.json": createSuite({ noise: { position: 0.002 } }, { hidden: false }, {
      goal: { joints: [1, 0] },
      obstacles,
    }),
    "class/a.ts": createPluginSource({ start: "console.log(Math.random());" }),
    "class/b.ts": createPluginSource({ start: "if (goal.joints[0] !== 0.2) throw new Error('no');" }),
    "class/c.txt": "",
  });
  for (const options of ["unsharded", "1 --shard 1/2 --jobs 1", "2 --shard 2/2 --jobs 1 --process-per-episode"]) {
    await assertSucceeds(directory, `grade class --suite suite.json --secret x --out ${options}`);
  }
  await assertSucceeds(directory, "merge 2 1 --out merged");
  assertMergedEqualsUnsharded(directory);
  assert.equal(directory.openRun("merged").receipts[2].outcome, "collision");
  assert.deepEqual(directory.openRun("2").receipts.map(({ plugin }) => plugin), ["b.ts", "b.ts", "b.ts"]);
});

Deno.test("the shards of a run merge, and a missing, incompatible, repeated or corrupt shard is named", async () => {
  using directory = new TestDirectory();
  for (
    const options of ["unsharded", "1 --shard 1/3", "2 --shard 2/3", "3 --shard 3/3", "other --shard 2/3 --seed 1"]
  ) {
    await assertSucceeds(directory, `run pd --scene two-link --episodes 2 --out ${options}`);
  }
  await assertSucceeds(directory, "merge 1 2 3 --out merged");
  assertMergedEqualsUnsharded(directory);
  assert.equal((await replayInThread(directory, "2")).code, 0);

  Deno.truncateSync(directory.resolvePath("1", directory.openRun("1").receipts[0].trace.file), 100);
  const { code, stderr } = await directory.runCommand(..."merge other unsharded 1 3 3 --out invalid".split(" "));
  assert.equal(code, 2);
  assert.match(stderr, /other is not from the same run as .*: the suite's scenarios differ/);
  assert.match(stderr, /unsharded is not from the same run as .*: its shard count is 1, not 3/);
  assert.match(stderr, /shard 1\/3 is corrupt.*\n.*shard 2\/3 is missing\n.*shard 3\/3 is repeated/);
  assert.throws(() => Deno.statSync(directory.resolvePath("invalid")), Deno.errors.NotFound);
});
