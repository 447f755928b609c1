import assert from "node:assert/strict";
import { createSuite, TestDirectory } from "../../support/armlock.ts";
import { createPythonSource, createVirtualEnvironment, PD_WITHOUT_NUMPY } from "./plugin_source.ts";

/** Uses twice the test's CPU limit. */
const BUSY_LOOP = "import time\nend = time.process_time() + 0.4\nwhile time.process_time() < end: pass";

/** Runs each of `plugins` on two scenarios, in a virtual environment that has only the modules of `libraries`. */
async function runWithLibraries(libraries: Record<string, string>, plugins: Record<string, object>) {
  using directory = new TestDirectory({ "suite.json": createSuite({}, {}) });
  const sitePackages = await createVirtualEnvironment(directory, "venv");
  for (const [name, source] of Object.entries(libraries)) directory.writeFile(`${sitePackages}/${name}.py`, source);
  for (const [name, parts] of Object.entries(plugins)) {
    directory.writeFile(name, createPythonSource({ ...parts, action: PD_WITHOUT_NUMPY }));
  }
  const options = [
    "--suite",
    "suite.json",
    "--python",
    "venv",
    "--cpu-limit",
    "0.2",
    "--memory-limit",
    "64",
    "--jobs",
    "1",
  ];
  const { receipts, log } = await directory.runPlugins(...Object.keys(plugins), ...options);
  return Object.groupBy(receipts.map((receipt) => ({ ...receipt, logText: log(receipt) })), ({ plugin }) => plugin);
}

Deno.test("importing an installed library is not charged, however it is imported, but the plugin's own code is", async () => {
  const libraries = {
    slow: `${BUSY_LOOP}\nimport random\nrandom.random()`,
    large: `table = b"x" * (100 << 20)`,
    lazy: "def __getattr__(name):\n    if name != 'slow': raise AttributeError(name)\n    import slow\n    return slow",
  };
  const each = `episode.record("random", random.random())`;
  const receipts = await runWithLibraries(libraries, {
    "static.py": { top: "import random, slow, large", each },
    "computed.py": { top: `import random\nfor name in "slow", "large": __import__(name)`, each },
    "deferred.py": { top: "import random, lazy", each: `${each}\nif observation.time > 0.1: lazy.slow` },
    "own.py": { top: `import slow, large\n${BUSY_LOOP}` },
    "own_computed.py": { top: `__import__("sl" + "ow")\n${BUSY_LOOP}` },
  });
  const getResults = (name: string) => receipts[name].map(({ outcome, trace }) => [outcome, trace.sha256]);
  assert.deepEqual(receipts["static.py"].map(({ outcome }) => outcome), ["success", "success"]);
  for (const name of ["computed.py", "deferred.py"]) assert.deepEqual(getResults(name), getResults("static.py"));
  for (const { outcome, stage } of [...receipts["own.py"], ...receipts["own_computed.py"]]) {
    assert.deepEqual([outcome, stage], ["cpu-limit", "load"]);
  }
});

Deno.test("a preloaded library behaves as if the episode had imported it", async () => {
  const libraries = {
    stateful: `import logging, os
logger = logging.getLogger("stateful")
logger.addHandler(logging.StreamHandler())
backend = os.environ.get("BACKEND")
source = open(__file__, "rb", buffering=0)
calls = []`,
    broken: "raise ValueError('no device')",
    fatal: "import os\nos._exit(7)",
  };
  const receipts = await runWithLibraries(libraries, {
    "state.py": {
      top: `import os\nos.environ["BACKEND"] = "cpu"\nfrom stateful import backend, calls, logger, source`,
      start: `calls.append(1)\nlogger.warning("%s %s %s", backend, calls, source.read(6))`,
    },
    "imports_broken.py": { top: "import broken" },
    "imports_fatal.py": { top: "import fatal" },
    "unused.py": { top: "def train():\n    import broken, fatal" },
  });
  assert.deepEqual(receipts["state.py"].map(({ logText }) => logText), Array(2).fill("cpu [1] b'import'\n"));
  assert.equal(receipts["imports_broken.py"][1].reason, "ValueError: no device (at imports_broken.py:1)");
  assert.match(receipts["imports_fatal.py"][1].reason, /ended early, with status 7/);
  assert.deepEqual(receipts["unused.py"].map(({ outcome }) => outcome), ["success", "success"]);
});
