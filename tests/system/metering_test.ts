// These tests replace a part of /proc in a private mount namespace.
import assert from "node:assert/strict";
import { ARMLOCK, createPluginSource, createSuite, TestDirectory } from "../support/armlock.ts";
import { waitUntil } from "../support/wait_until.ts";
import { createPythonSource } from "./python/plugin_source.ts";
import { BASELINE_COMPILERS } from "../support/v8_flags.ts";

/** Runs `mountScript`, and then `armlock run` on suite.json. */
function runAfterMounting(directory: TestDirectory, mountScript: string, ...args: string[]) {
  const command = [...ARMLOCK, "run", ...args, "--suite", "suite.json", "--jobs", "1", "--out", "out"];
  return new Deno.Command("unshare", {
    args: ["--mount", "sh", "-ec", `${mountScript}; exec "$@"`, "sh", ...command],
    cwd: directory.path,
    env: { ...BASELINE_COMPILERS, ARMLOCK_CWD: "" },
  }).output();
}

Deno.test("a guest whose usage cannot be read from /proc is blocked", async () => {
  using directory = new TestDirectory({ "suite.json": createSuite({}), "p.py": createPythonSource() });
  const hideOtherProcesses =
    `mkdir proc; mount --bind /proc proc; mount -t tmpfs none /proc; ln -s "$PWD/proc/self" /proc`;
  const { code, stderr } = await runAfterMounting(directory, hideOtherProcesses, "pd", "p.py");
  assert.equal(code, 3, new TextDecoder().decode(stderr));
  const { receipts } = directory.openRun("out");
  assert.deepEqual(receipts.map(({ outcome, stage }) => [outcome, stage]), Array(2).fill(["blocked", "launch"]));
  for (const { reason } of receipts) assert.match(reason, /CPU time and memory cannot be read from \/proc/);
});

// In s2 and s3, each plugin waits until the test has incremented the kernel's counter, and then sends itself SIGKILL.
const KILLED_PLUGINS = {
  "controller.ts": createPluginSource({
    top: "Date.now();",
    start: `if (goal.joints[0] > 0.1) {
      while (!Deno.readTextFileSync(episode.params.vmstat).includes("1"));
      Deno.kill(Deno.pid, "SIGKILL");
    }`,
  }),
  "controller.py": createPythonSource({
    top: "import os",
    start: `if episode.goal.joints[0] > 0.1:
    while "1" not in open(episode.params["vmstat"]).read(): pass
    os.kill(os.getpid(), 9)`,
  }),
};

for (const [file, source] of Object.entries(KILLED_PLUGINS)) {
  Deno.test(`a SIGKILL of ${file} is memory-limit only if the kernel has counted an out-of-memory kill`, async () => {
    using directory = new TestDirectory({
      "suite.json": createSuite({}, {}, {}),
      "vmstat": "oom_kill 0\n",
      [`p/${file}`]: source,
      "p/plugin.json": { needs: { read: ["../vmstat"] } },
    });
    const run = runAfterMounting(
      directory,
      "mount --bind vmstat /proc/vmstat",
      ...["p", "--grant", "p:read=vmstat", "--param", `vmstat=${directory.resolvePath("vmstat")}`],
    );
    await waitUntil(() => directory.readFile("out/episodes.jsonl") !== "");
    directory.writeFile("vmstat", "oom_kill 1\n");
    await run;
    const { receipts } = directory.openRun("out");
    assert.deepEqual(receipts.map(({ outcome }) => outcome), ["success", "memory-limit", "crashed"]);
    assert.match(receipts[1].reason, /The kernel killed it/);
  });
}
