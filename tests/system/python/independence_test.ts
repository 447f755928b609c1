import assert from "node:assert/strict";
import { assertIndependentEpisodes } from "../episode_cases.ts";
import { createSuite, TestDirectory } from "../../support/armlock.ts";
import { createPythonSource, PYTHON_PD } from "./plugin_source.ts";

Deno.test("library state, memory, open files and written files belong to one episode", async () => {
  const plugins = ["patches_library.py", "clock_pid.py", "open_files", "writes_files.py", "shadows_module"];
  const expectedOutcomes = Object.fromEntries(plugins.map((name) => [name, { success: 20 }]));
  await assertIndependentEpisodes("suite.json", expectedOutcomes, "clock_pid.py");
});

Deno.test("a Python episode has its own modules and random numbers, with or without --process-per-episode", async () => {
  using directory = new TestDirectory({
    "suite.json": createSuite({}, {}, {}),
    "own/controller.py": createPythonSource({
      top: `import random, numpy, scipy.stats
from random import gauss
calls = []`,
      start: `unseeded, plain = numpy.random.default_rng(), random.Random()
print(list({"a", "b", "c", "d"}), numpy.random.RandomState(0).rand())`,
      each: `from space import counter
import importlib
calls.append(importlib.import_module("space.counter").next())
assert calls[-1] == counter.count == len(calls)
samples = [gauss(0, 1), numpy.random.randn(), unseeded.normal(), plain.random()]
if len(calls) == 9: print(*samples, scipy.stats.norm.rvs())
if len(calls) == 20:
    numpy.random.seed(0)
    print(numpy.random.rand())`,
      action: `${PYTHON_PD} + 1e-3 * sum(samples)`,
    }),
    "own/space/counter.py": "count = 0\ndef next():\n    global count\n    count += 1\n    return count",
  });
  const defaultRun = await directory.runPlugins("own", "--suite", "suite.json", "--jobs", "1");
  const separateRun = await directory.runPlugins("own", "--suite", "suite.json", "--process-per-episode");
  assert.deepEqual(defaultRun.record.summary[0].outcomes, { success: 3 }, defaultRun.stdout);
  assert.deepEqual(defaultRun.receipts, separateRun.receipts);
  const logs = defaultRun.receipts.map(defaultRun.log);
  assert.deepEqual(logs, separateRun.receipts.map(separateRun.log));
  assert.equal(new Set(logs.flatMap((log) => log.split("\n")[1].split(" "))).size, 15);
  // What NumPy gives anywhere for the seed 0.
  assert.match(logs[2], /0\.5488135039273248\n.*\n0\.5488135039273248\n$/);
});
