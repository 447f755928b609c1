import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { createSuite, TestDirectory } from "../../support/armlock.ts";
import { createPythonSource, createVirtualEnvironment, PD_WITHOUT_NUMPY } from "./plugin_source.ts";

Deno.test("a plugin reads its interpreter's packages and its grants, and not the project around them", async () => {
  using directory = new TestDirectory({
    "suite.json": createSuite({}),
    "project/answers.py": "",
    "project/lib/answers.txt": "",
    "data.txt": "granted",
    "bare/controller.py": createPythonSource({
      top: "import installed, os",
      start: `print(installed.A, episode.goal.joints, open(episode.params["data"]).read())
for name in ["answers.py", "lib/answers.txt"]:
    try: open(os.path.join(episode.params["project"], name))
    except OSError: print("refused")
try: import answers
except ImportError: print("refused")`,
      action: PD_WITHOUT_NUMPY,
    }),
    "bare/plugin.json": { needs: { read: ["../data.txt"] } },
  });
  // The virtual environment is the project directory itself, which is installed in editable mode.
  const sitePackages = await createVirtualEnvironment(directory, "project");
  directory.writeFile(`${sitePackages}/installed.py`, "A = 1");
  directory.writeFile(`${sitePackages}/project.pth`, directory.resolvePath("project"));
  const { receipts: [receipt], log } = await directory.runPlugins(
    ...["bare", "--suite", "suite.json", "--python", "project/bin/python", "--grant", "bare:read=data.txt"],
    ...[
      "--param",
      `project=${directory.resolvePath("project")}`,
      "--param",
      `data=${directory.resolvePath("data.txt")}`,
    ],
  );
  assert.equal(receipt.outcome, "success", receipt.reason);
  assert.equal(log(receipt), "1 [0.1, -0.2] granted\nrefused\nrefused\nrefused\n");
});

Deno.test("a broken interpreter blocks a Python plugin, and is not its score", async () => {
  using directory = new TestDirectory({ "suite.json": createSuite({}), "p.py": createPythonSource() });
  const { code } = await directory.runCommand(
    "run",
    "p.py",
    "--suite",
    "suite.json",
    "--python",
    "/bin/false",
    "--out",
    "out",
  );
  const [receipt] = directory.openRun("out").receipts;
  assert.deepEqual([code, receipt.outcome], [3, "blocked"]);
  assert.match(receipt.reason, /cannot use \/bin\/false as Python/);
});

Deno.test("the guest runs on every supported Python version without NumPy, with equal traces", async () => {
  const interpreters = Deno.env.get("ARMLOCK_TEST_PYTHONS")?.split(":");
  assert.ok(interpreters, "Set ARMLOCK_TEST_PYTHONS, as .ci/setup/python.sh does");
  using directory = new TestDirectory({
    "suite.json": createSuite({}, {}),
    "p/controller.py": createPythonSource({
      top: "import asyncio, random, sys, tempfile\nfrom .io import GAIN",
      start: `tempfile.TemporaryFile().write(b"x")\nprint(*sys.version_info[:2], sep=".")`,
      each: `episode.record("noise", GAIN * random.random())\nif episode.goal.joints[0] == 0.2: 1 / 0`,
      action: PD_WITHOUT_NUMPY,
    }),
    "p/io.py": "GAIN = 2",
  });
  const [versions, traceHashes] = [[], new Set()];
  for (const interpreter of interpreters) {
    const { receipts, log } = await directory.runPlugins("p", "--suite", "suite.json", "--python", interpreter);
    assert.deepEqual(receipts.map(({ outcome }) => outcome), ["success", "crashed"], receipts[0].reason);
    assert.equal(receipts[1].reason, "ZeroDivisionError: division by zero (at controller.py:8)");
    versions.push(log(receipts[0]).trim());
    traceHashes.add(receipts[0].trace.sha256);
  }
  assert.deepEqual([versions, traceHashes.size], [["3.12", "3.13", "3.14", "3.15"], 1]);
});

/** Debian 12's own interpreter. */
const PYTHON_3_11 = "/usr/bin/python3.11";

Deno.test(
  "Python 3.11 is blocked, and the reason names the required version",
  { ignore: !existsSync(PYTHON_3_11) },
  async () => {
    using directory = new TestDirectory({ "suite.json": createSuite({}), "p.py": createPythonSource() });
    const { code } = await directory.runCommand(
      "run",
      "p.py",
      "--suite",
      "suite.json",
      "--python",
      PYTHON_3_11,
      "--out",
      "out",
    );
    const [{ outcome, reason }] = directory.openRun("out").receipts;
    assert.deepEqual([code, outcome], [3, "blocked"]);
    assert.match(reason, /Python 3\.12 or later is required, but this is 3\.11.*--python/);
  },
);
