import assert from "node:assert/strict";
import { findGuestPid } from "../../../sandbox/confinement/meter.ts";
import { LAUNCH_FAILURE_STATUS } from "../../../sandbox/confinement/plan.ts";
import { readProc } from "../../../sandbox/confinement/proc.ts";
import {
  createArgv,
  createDenoGuest,
  createPythonGuest,
  createTemporaryDirectory,
  GUESTS_DIRECTORY,
  LAUNCHER_PATH,
  readOutputChunk,
  runGuest,
  spawnGuest,
  testEachBackend,
  waitForExit,
} from "./harness.ts";

testEachBackend("Deno can use workers, WebAssembly, timers and its readable files", async (backend) => {
  const guest = createDenoGuest(`
    new WebAssembly.Memory({ initial: 1 }).grow(4096);
    await new Promise((resolve) => setTimeout(resolve, 1));
    const worker = new Worker("data:text/javascript,postMessage(7)", { type: "module" });
    worker.onmessage = ({ data }) => (console.log(data, [...Deno.readDirSync(".")][0].name), worker.terminate());
  `);
  assert.equal(await runGuest(guest, backend), "7 main.js");
});

testEachBackend("Python can use threads, an event loop, /dev/null and signals to itself", async (backend) => {
  const guest = createPythonGuest(
    "-c",
    `if True:
    import asyncio, os, signal
    open(os.devnull, "w").write("nothing")
    signal.signal(signal.SIGUSR1, lambda *_: print("signalled"))
    os.kill(os.getpid(), signal.SIGUSR1)
    asyncio.run(asyncio.to_thread(print, "threaded"))`,
  );
  assert.equal(await runGuest(guest, backend), "signalled\nthreaded");
});

testEachBackend("the guest has exactly the specified environment and working directory", async (backend) => {
  for (const env of [{}, { HOME: "", DENO_DIR: "/dev/null/a b", SPECIAL: "'\"$x=\n" }] as Record<string, string>[]) {
    const guest = { ...createPythonGuest(), command: ["/usr/bin/env", "-0"], env };
    const assignments = (await runGuest(guest, backend)).split("\0").filter(Boolean);
    assert.deepEqual(assignments.sort(), Object.entries(env).map((pair) => pair.join("=")).sort());
  }
  const guest = createPythonGuest("-c", "import os; print(os.getcwd())");
  assert.equal(await runGuest(guest, backend), guest.policy.cwd);
});

testEachBackend("the guest inherits only the three standard descriptors", async (backend) => {
  const guest = createPythonGuest("-c", "import os; print([n for n in range(256) if os.path.exists(n)])");
  const leakingPrefix = ["/bin/sh", "-c", 'exec "$@" 9</dev/null', "sh"];
  assert.match(await runGuest(guest, undefined, leakingPrefix), /\b9\b/);
  assert.equal(await runGuest(guest, backend, leakingPrefix), "[0, 1, 2]");
});

testEachBackend("the guest has no capabilities, cannot gain any, and has resource limits", async (backend) => {
  const child = spawnGuest(createPythonGuest("-c", "import sys; print('ready'); sys.stdin.read()"), backend);
  await readOutputChunk(child);
  const [status, limits] = ["status", "limits"].map((file) => readProc(`${findGuestPid(child.pid)}/${file}`)!);
  await waitForExit(child);
  for (const line of [/CapPrm:\t0+\n/, /CapEff:\t0+\n/, /CapAmb:\t0+\n/, /NoNewPrivs:\t1/]) assert.match(status, line);
  for (
    const line of [/Max file size +0 +0 /, /core file size +0 +0 /, /open files +256 +256 /, /data size +\d+ +\d+ /]
  ) {
    assert.match(limits, line);
  }
});

testEachBackend("the guest cannot execute even its own program again", async (backend) => {
  const guest = createPythonGuest("-c", "import os, sys; os.execv(sys.executable, [sys.executable, '-V'])");
  assert.match(await runGuest(guest), /^Python/);
  assert.match((await waitForExit(spawnGuest(guest, backend))).stderr, /PermissionError/);
});

testEachBackend("a failed launch exits with LAUNCH_FAILURE_STATUS and prints the reason", async (backend) => {
  const guest = { ...createPythonGuest(), command: [`${createTemporaryDirectory()}/text`] };
  Deno.writeTextFileSync(guest.command[0], "not a program");
  const { code, stderr } = await waitForExit(spawnGuest(guest, backend));
  assert.equal(code, LAUNCH_FAILURE_STATUS);
  assert.match(stderr, /Cannot execute .*text: Permission denied/);
});

testEachBackend("a readable path that is relative or missing is refused", (backend) => {
  const guest = createPythonGuest();
  for (const path of [".", `${guest.policy.cwd}/missing`]) {
    guest.policy.read = [path];
    assert.throws(() => createArgv(guest, backend), /absolute path that exists/);
  }
});

for (const [timing, isDelayed] of [["while it runs", false], ["before it starts", true]] as const) {
  testEachBackend(`the guest does not outlive a parent that is killed ${timing}`, async (backend) => {
    const guest = createPythonGuest("-c", "import time; print('running'); time.sleep(10); print('survived')");
    const settings = JSON.stringify({ backend, ...guest, launcherPath: LAUNCHER_PATH, isDelayed });
    const args = ["run", "--no-config", "--allow-all", `${GUESTS_DIRECTORY}/parent.ts`, settings];
    const parent = new Deno.Command(Deno.execPath(), { args, stdout: "piped" }).spawn();
    assert.equal(await readOutputChunk(parent), isDelayed ? "waiting" : "running");
    parent.kill("SIGKILL");
    assert.equal(new TextDecoder().decode((await parent.output()).stdout).trim(), "");
  });
}
