import assert from "node:assert/strict";
import { ARMLOCK, createPluginSource, createSuite, TestDirectory } from "../support/armlock.ts";
import { hashRunDirectory } from "../support/run_directories.ts";
import { BASELINE_COMPILERS } from "../support/v8_flags.ts";

// The disk is a tmpfs in a private mount namespace. At 8 kB it fills before the first episode, and at 200 kB while the
// traces are written.
const SCRIPT = `mount -t tmpfs -o size=8k none disk
for size in 200k 9m; do
  "$@" --out disk/run --resume && exit 1 || echo "status $?" >&2
  mount -o remount,size=$size disk
done
"$@" --out disk/run --resume
cp -r disk/run resumed`;

Deno.test("a grade reports a full disk, and writes the same files when it is resumed with enough space", async () => {
  using directory = new TestDirectory({
    "suite.json": createSuite({}, {}, {}),
    "class/a.ts": createPluginSource(),
    "class/b.ts": createPluginSource(),
  });
  Deno.mkdirSync(directory.resolvePath("disk"));
  const args = ["grade", "class", "--suite", "suite.json", "--secret", "s"];
  const { code, stderr } = await new Deno.Command("unshare", {
    args: ["--mount", "sh", "-ec", SCRIPT, "sh", ...ARMLOCK, ...args],
    cwd: directory.path,
    env: BASELINE_COMPILERS,
  }).output();
  const errorOutput = new TextDecoder().decode(stderr);
  assert.equal(code, 0, errorOutput);
  assert.equal(errorOutput.match(/error: .*No space left on device.*--resume.*\nstatus 3/g)?.length, 2, errorOutput);
  await directory.runCommand(...args, "--out", "uninterrupted");
  assert.deepEqual(
    hashRunDirectory(directory.resolvePath("resumed")),
    hashRunDirectory(directory.resolvePath("uninterrupted")),
  );
});
