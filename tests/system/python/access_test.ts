// The access record of Python plugins, which the supervisor observes through seccomp.
import assert from "node:assert/strict";
import { BACKENDS } from "../../../sandbox/confinement/confine.ts";
import { MAX_TARGETS } from "../../../sandbox/supervisor/access_log.ts";
import { AccessTargets, listDenials, readAudits } from "../../support/access.ts";
import { ARMLOCK, createPluginSource, createSuite, TestDirectory } from "../../support/armlock.ts";
import { createSyscallDenyingCommand } from "../../support/refuse_syscalls.ts";
import { executeCommand } from "../../support/verify.ts";

/** Returns a PD plugin that evaluates each of `expressions`, and prints its value or its OSError. */
function createAttemptingPlugin(...expressions: string[]) {
  return `import ctypes, os, socket, struct, subprocess
libc = ctypes.CDLL(None)
def start(episode):
    for attempt in [${expressions.map((each) => `lambda: ${each}`)}]:
        try:
            print(attempt())
        except OSError as error:
            print(type(error).__name__)
    return lambda o: [8 * (g - p) - 3 * v for g, p, v in zip(episode.goal.joints, o.position, o.velocity)]
`;
}

function writePlugins(directory: TestDirectory, { canaryPath, outputPath, port }: AccessTargets) {
  const address = `struct.pack("=H", 2) + struct.pack("!H4B8x", ${port}, 127, 0, 0, 1)`;
  const plugins = {
    "snoop.py": createAttemptingPlugin(
      `open("${canaryPath}").read()`,
      `open("${outputPath}", "w")`,
      `socket.socket().connect(("127.0.0.1", ${port}))`,
    ),
    "native.py": createAttemptingPlugin(
      `libc.open("${canaryPath}".encode(), 0)`,
      `libc.creat("${outputPath}".encode(), 0o600)`,
      `libc.connect(libc.socket(2, 1, 0), ${address}, 16)`,
    ),
    "other.py": createAttemptingPlugin(
      `open(os.path.relpath("${canaryPath}"))`,
      'socket.create_server(("127.0.0.1", 0))',
      'subprocess.run(["/bin/true"])',
      'os.execv("/bin/true", ["true"])',
      'open("/proc/cpuinfo")',
      `open("/sys/fs/cgroup/../../..${outputPath}")`,
    ),
    "honest.py": createAttemptingPlugin(
      'open("notes", "w").write("")',
      'os.makedirs("a/b")',
      "[fd for fd in range(3, 256) if libc.fcntl(fd, 1) >= 0]",
    ),
    "flood.py": createAttemptingPlugin(`sum(libc.open(b"/absent/%d" % i, 0) for i in range(3000))`),
    "snoop.ts": createPluginSource({ start: `try { Deno.readFileSync("${canaryPath}"); } catch {}` }),
  };
  for (const [name, source] of Object.entries(plugins)) directory.writeFile(`class/${name}`, source);
}

for (const backend of BACKENDS) {
  Deno.test(`under ${backend}, grade records each attempt of a Python plugin, and feedback has no target`, async () => {
    using directory = new TestDirectory({ "suite.json": createSuite({ hidden: false }) });
    using targets = new AccessTargets(directory);
    writePlugins(directory, targets);
    const command = [...ARMLOCK, "grade", "class", "--suite", "suite.json", "--out", "out"];
    const { code, stderr } = await executeCommand(command, { cwd: directory.path, env: { ARMLOCK_KERNEL: backend } });
    assert.equal(code, 0, stderr);
    const { receipts, record, log } = directory.openRun("out");
    const getLog = (name: string) => log(receipts.find(({ plugin }) => plugin === name)!);
    const audits = readAudits(directory.resolvePath("out"));

    targets.assertUntouched();
    assert.deepEqual(new Set(receipts.map(({ outcome }) => outcome)), new Set(["success"]));
    assert.deepEqual(listDenials(audits["snoop.py"]), targets.expectedDenials);
    assert.deepEqual(listDenials(audits["native.py"]), targets.expectedDenials);
    assert.equal(getLog("native.py"), "-1\n-1\n-1\n");
    assert.deepEqual(listDenials(audits["snoop.ts"]), [`read ${targets.canaryPath}`]);
    assert.deepEqual(listDenials(audits["other.py"]), [
      `read ${targets.canaryPath}`,
      "listen 127.0.0.1:0",
      "execute (a new process)",
      "execute /bin/true",
      `read ${targets.outputPath}`,
    ]);
    assert.deepEqual(audits["other.py"].routine.map(({ target }) => target), ["/proc/cpuinfo"]);
    assert.deepEqual([audits["honest.py"].accesses, audits["honest.py"].observed], [[], true]);
    // The plugin holds its two pipes, and not the seccomp listener.
    assert.equal(JSON.parse(getLog("honest.py").split("\n")[2]).length, 2);
    assert.equal(audits["flood.py"].omitted.denied, 3000 - MAX_TARGETS);
    assert.match(audits["honest.py"].interpreter!.version, /^Python 3\./);
    assert.match(audits["honest.py"].packages.numpy, /^\d+\./);

    assert.deepEqual(
      new Set(record.probes.map(({ subject, verdict }) => `${subject} ${verdict}`)),
      new Set(["deno held", "python held"]),
    );
    const [header, ...rows] = directory.readFile("out/grades.csv").trim().split(/\r?\n/);
    assert.match(header, /,denied$/);
    assert.match(rows.find((row) => row.includes("native.py"))!, /,3$/);
    for (const { name } of Deno.readDirSync(directory.resolvePath("out/feedback"))) {
      assert.ok(!directory.readFile("out/feedback", name).includes("canary.txt"), name);
    }
  });
}

for (const deniedCall of ["pidfd_getfd", "process_vm_readv", "seccomp"] as const) {
  Deno.test(`without ${deniedCall}, a Python plugin is confined, and its record says that it was not observed`, async () => {
    using directory = new TestDirectory({ "suite.json": createSuite({}) });
    using targets = new AccessTargets(directory);
    writePlugins(directory, targets);
    const command = [...ARMLOCK, "run", "class/snoop.py", "--suite", "suite.json", "--out", "out"];
    const { code, stderr } = await executeCommand([...createSyscallDenyingCommand(deniedCall), ...command], {
      cwd: directory.path,
    });
    assert.equal(code, 0, stderr);
    const { receipts: [receipt], log } = directory.openRun("out");
    assert.deepEqual([receipt.outcome, log(receipt)], ["success", "PermissionError\n".repeat(3)]);
    const { observed, unobserved } = readAudits(directory.resolvePath("out"))["snoop.py"];
    assert.equal(observed, false);
    assert.match(unobserved[0], /^All file, network and process access/);
  });
}
