import assert from "node:assert/strict";
import { createSuite, TestDirectory } from "../../support/armlock.ts";
import { createPythonSource } from "./plugin_source.ts";

Deno.test("a Python fault has the same outcome, with its file and line, and affects no other episode", async () => {
  const faults: Record<string, [code: string, outcome: string, reason: RegExp]> = {
    "raises.py": ["1 / 0", "crashed", /^ZeroDivisionError: division by zero \(at raises\.py:5\)$/],
    "library.py": ["numpy.linalg.inv([[0]])", "crashed", /^LinAlgError: Singular matrix \(at library\.py:5\)$/],
    "writes.py": ["open('../../a.csv', 'w')", "crashed", /a\.csv'\. A plugin can reach only .* temporary directory/],
    "exits.py": ["sys.exit(0)", "crashed", /^SystemExit: 0 \(at exits\.py:5\)$/],
    "dies.py": ["os._exit(0)", "crashed", /ended early/],
    "asks.py": ["input()", "crashed", /^EOFError/],
    "spins.py": ["any(iter(int, 1))", "cpu-limit", /--cpu-limit/],
    "grows.py": ["return [bytearray(b'x') * 2**24 for _ in range(64)]", "memory-limit", /--memory-limit/],
    "huge.py": ["numpy.ones(2**33)", "memory-limit", /--memory-limit/],
    "floods.py": ["[print('x' * 9999) for _ in iter(int, 1)]", "output-limit", /--log-limit/],
    "nan.py": ["return numpy.array([0, numpy.nan])", "invalid-action", /"elbow" is NaN/],
    "column.py": ["return numpy.zeros((2, 1))", "invalid-action", /\[0\.0\], not a number/],
    "complex.py": ["return numpy.zeros(2, complex)", "invalid-action", /0j, not a number/],
    "truth.py": ["return [True, 0]", "invalid-action", /True, not a number/],
    "short.py": ["return numpy.zeros(1)", "invalid-action", /1 numbers, but the robot has 2/],
    "nothing.py": ["return", "invalid-action", /is None/],
    "quits.py": ["episode.give_up('no')", "gave-up", /^no$/],
  };
  const loadFailures: Record<string, [source: string, reason: RegExp]> = {
    "syntax.py": ["a = 1\ndef start(:", /^SyntaxError: .* \(at syntax\.py:2\)$/],
    "absent.py": ["\nimport no_such_package", /^ModuleNotFoundError: .*no_such_package.* \(at absent\.py:2\)$/],
    "wide.py": ["a\0=\x001\0", /^wide\.py is not UTF-8 text: save it as UTF-8$/],
    "empty.py": ["", /def start\(episode\)/],
  };
  const createFaultySource = (code: string) =>
    createPythonSource({
      top: "import os, sys, numpy",
      each: `if episode.goal.joints[0] == 0.2 and observation.time > 0.099: ${code}`,
    });
  const files = Object.fromEntries([
    ...Object.entries(faults).map(([name, [code]]) => [name, createFaultySource(code)]),
    ...Object.entries(loadFailures).map(([name, [source]]) => [name, source]),
  ]);
  using directory = new TestDirectory({ "suite.json": createSuite({}, {}), ...files });
  const limits = ["--cpu-limit", "0.5", "--memory-limit", "64"];
  const { receipts } = await directory.runPlugins(...Object.keys(files), "--suite", "suite.json", ...limits);
  const getReceipts = (name: string) => receipts.filter(({ plugin }) => plugin === name);
  for (const [name, [, outcome, reason]] of Object.entries(faults)) {
    const [first, second] = getReceipts(name);
    assert.deepEqual(
      [name, first.outcome, second.outcome, second.steps],
      [name, "success", outcome, 20],
      second.reason,
    );
    assert.match(second.reason, reason);
  }
  for (const [name, [, reason]] of Object.entries(loadFailures)) {
    assert.equal(getReceipts(name)[0].outcome, "load-failed");
    assert.match(getReceipts(name)[0].reason, reason);
  }
});
