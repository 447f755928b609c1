import assert from "node:assert/strict";
import { ROOT, TestDirectory } from "../../support/armlock.ts";
import { installPythonPackage, runProgram } from "../../support/python_package.ts";

const EXAMPLE = `${ROOT}/examples/stable_baselines3`;

Deno.test("the Stable-Baselines3 example trains a policy that runs in the sandbox", async () => {
  const libraries = Deno.env.get("ARMLOCK_TEST_LIBRARIES");
  assert.ok(libraries, "Set ARMLOCK_TEST_LIBRARIES, as .ci/setup/python.sh does");
  using directory = new TestDirectory();
  const env = await installPythonPackage(directory.resolvePath("package"));
  // -B keeps the libraries without .pyc files, as other tests require.
  await runProgram([`${libraries}/bin/python3`, "-B", `${EXAMPLE}/train.py`, "--steps=8000"], {
    cwd: directory.path,
    env,
  });
  const options = [
    "--param=policy=policy.zip",
    `--python=${libraries}`,
    "--scene=two-link",
    "--episodes=2",
    "--jobs=1",
  ];
  const { receipts } = await directory.runPlugins(EXAMPLE, ...options);
  assert.equal(receipts.length, 2);
  for (const { outcome, reason, metrics } of receipts) {
    assert.match(outcome, /^(success|timeout|joint-limit|speed-limit)$/, reason);
    assert.ok(metrics.effort! > 0);
  }
});
