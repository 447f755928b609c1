import assert from "node:assert/strict";
import { measureUsage } from "../../sandbox/confinement/meter.ts";
import { readProc } from "../../sandbox/confinement/proc.ts";
import { ARMLOCK, createPluginSource, createSuite, TestDirectory } from "../support/armlock.ts";
import { isAlive, isGuest, listDescendants } from "../support/processes.ts";
import { createSyscallDenyingCommand, WITHOUT_KERNEL_LAYER, WITHOUT_LANDLOCK } from "../support/refuse_syscalls.ts";
import { waitUntil } from "../support/wait_until.ts";
import { executeCommand, runVerify } from "../support/verify.ts";

async function runPlugins(commandPrefix: string[], plugins: string[], env: Record<string, string> = {}) {
  using directory = new TestDirectory({
    "suite.json": createSuite({}),
    "still.py": "def start(_):\n    return lambda _: [0, 0]\n",
  });
  const args = ["run", ...plugins, "--suite", "suite.json", "--out", "out"];
  return {
    ...await executeCommand([...commandPrefix, ...ARMLOCK, ...args], { cwd: directory.path, env }),
    ...directory.openRun("out"),
  };
}

Deno.test("where Landlock is absent, bubblewrap is the kernel layer", async () => {
  const { code, stdout, record } = await runPlugins(WITHOUT_LANDLOCK, ["pd"]);
  assert.deepEqual([code, record.confinement.kernel], [0, "bubblewrap"]);
  assert.match(stdout, /Confined by runtime, bubblewrap, seccomp, rlimits\./);
});

Deno.test("with no kernel layer, the output and the record say so, and Python does not run", async () => {
  const { code, stderr, record, receipts: [pd, python] } = await runPlugins(WITHOUT_KERNEL_LAYER, ["pd", "still.py"]);
  assert.match(stderr, /no kernel layer, so only Deno's permissions confine/);
  assert.deepEqual([record.confinement.kernel, record.confinement.layers], [null, ["runtime"]]);
  assert.deepEqual([code, pd.outcome, python.outcome], [3, "success", "blocked"]);
  assert.match(python.reason, /Python has no runtime layer/);

  const report = await runVerify([...WITHOUT_KERNEL_LAYER, ...ARMLOCK], ["--only", "others"]);
  assert.deepEqual([report.code, report.kernel, Object.keys(report.probes[0].ways)], [0, null, ["control", "runtime"]]);
  assert.match(report.notes[0], /Python was not probed/);
});

Deno.test("with no kernel layer, grade refuses unless --allow-no-kernel-layer is set", async () => {
  using directory = new TestDirectory({ "suite.json": createSuite({}), "class/ann.js": createPluginSource() });
  const runGrade = (...options: string[]) =>
    executeCommand([...WITHOUT_KERNEL_LAYER, ...ARMLOCK, "grade", "class", "--suite", "suite.json", ...options], {
      cwd: directory.path,
    });
  const { code, stderr } = await runGrade();
  assert.equal(code, 3);
  assert.match(stderr, /--allow-no-kernel-layer/);
  assert.equal((await runGrade("--allow-no-kernel-layer")).code, 0);
});

Deno.test("a kernel layer that fails to start blocks the episode, with no fallback to weaker confinement", async () => {
  const cases: [string[], string, RegExp][] = [
    [createSyscallDenyingCommand("landlock_restrict_self"), "", /Cannot apply Landlock/],
    [WITHOUT_LANDLOCK, "landlock", /this kernel does not offer it/],
    [createSyscallDenyingCommand("mount"), "bubblewrap", /bwrap: /],
  ];
  for (const [commandPrefix, ARMLOCK_KERNEL, reason] of cases) {
    const { code, receipts: [receipt] } = await runPlugins(commandPrefix, ["pd"], { ARMLOCK_KERNEL });
    assert.deepEqual([code, receipt.outcome, receipt.stage], [3, "blocked", "launch"]);
    assert.match(receipt.reason, reason);
  }
  const { code, probes } = await runVerify([...cases[0][0], ...ARMLOCK], ["--no-python", "--only", "others"]);
  assert.deepEqual([code, probes[0].verdict, probes[0].ways.both!.result], [1, "inconclusive", "unknown"]);
});

Deno.test("a busy plugin does not outlive a killed core under bubblewrap, or with no kernel layer", async () => {
  const each = "for (const end = Date.now() + 60_000; Date.now() < end;);";
  const isBusyGuest = (pid: number) => isGuest(pid) && measureUsage(pid)!.cpuSeconds > 0.5;
  using directory = new TestDirectory({
    "suite.json": createSuite({}),
    "busy.js": createPluginSource({ each }),
  });
  for (const [out, commandPrefix] of Object.entries({ WITHOUT_LANDLOCK, WITHOUT_KERNEL_LAYER })) {
    const [program, ...args] = [
      ...commandPrefix,
      ...ARMLOCK,
      "run",
      "busy.js",
      "--suite",
      "suite.json",
      "--cpu-limit",
      "60",
      "--out",
      out,
    ];
    const wrapper = new Deno.Command(program, { args, cwd: directory.path, env: { ARMLOCK_CWD: "" }, stderr: "null" })
      .spawn();
    await waitUntil(() => listDescendants(wrapper.pid).some(isBusyGuest));
    const [corePid, ...otherPids] = listDescendants(wrapper.pid);
    assert.ok(otherPids.some(isGuest));
    Deno.kill(corePid, "SIGKILL");
    await wrapper.status;
    await waitUntil(() => !otherPids.some(isAlive));
  }
});

/** Returns whether a port was opened while a plugin requested Deno's debugger, in a new network namespace. */
async function detectDebuggerListener(commandPrefix: string[]) {
  const start = `for (let i = 0; i < 10; i++) {
    await new Promise((resolve) => setTimeout(resolve, 150));
    if (i > 3) Deno.kill(Deno.pid, "SIGUSR1");
  }`;
  using directory = new TestDirectory({ "suite.json": createSuite({}), "debug.js": createPluginSource({ start }) });
  const armlock = [
    ...commandPrefix,
    ...ARMLOCK,
    "run",
    "debug.js",
    "--suite",
    "suite.json",
    "--cpu-limit",
    "60",
    "--out",
    "out",
  ];
  const args = ["--net", "sh", "-c", 'ip link set lo up && echo inside && exec "$@" >/dev/null 2>&1', "sh", ...armlock];
  const child = new Deno.Command("unshare", { args, cwd: directory.path, env: { ARMLOCK_CWD: "" }, stdout: "piped" })
    .spawn();
  assert.equal(await child.stdout.text(), "inside\n");
  let hasListener = false;
  const pollTimer = setInterval(() => hasListener ||= / 0A /.test(readProc(`${child.pid}/net/tcp`) ?? ""), 10);
  await child.status.finally(() => clearInterval(pollTimer));
  assert.equal(directory.openRun("out").receipts[0].outcome, "success");
  return hasListener;
}

Deno.test("a plugin can open Deno's debugger only where there is no kernel layer", async () => {
  assert.deepEqual(await Promise.all([WITHOUT_KERNEL_LAYER, [], WITHOUT_LANDLOCK].map(detectDebuggerListener)), [
    true,
    false,
    false,
  ]);
});
