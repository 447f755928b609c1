import assert from "node:assert/strict";
import { ROOT, TestDirectory } from "../../support/armlock.ts";
import { installPythonPackage, runProgram } from "../../support/python_package.ts";

Deno.test("the Python package", async (test) => {
  using directory = new TestDirectory();
  const env = await installPythonPackage(directory.resolvePath("package"));
  const runPython = (...args: string[]) => runProgram(["python3", "-B", ...args], { cwd: directory.path, env });

  await test.step("passes the tests of api_test.py", async () => {
    await runPython(`${import.meta.dirname}/api_test.py`);
  });

  await test.step("runs the examples of docs/gymnasium.md", async () => {
    const blocks = Deno.readTextFileSync(`${ROOT}/docs/gymnasium.md`).matchAll(/^```python\n(.*?)^```/gms);
    const output = await runPython("-c", Array.from(blocks, ([, code]) => code).join("\n"));
    assert.match(output, /^success\n\{.*'success': \d+.*\}\n\[0\.005 /);
  });
});
