import assert from "node:assert/strict";
import { cpSync } from "node:fs";
import { listDenials, readAudits } from "../support/access.ts";
import { ROOT, TestDirectory } from "../support/armlock.ts";
import { executeCommand } from "../support/verify.ts";

const EXAMPLE = `${ROOT}/examples/onnx`;

Deno.test("the ONNX examples pass the type check, and succeed within the default limits as pd does", async () => {
  const [python, packages] = ["ARMLOCK_TEST_LIBRARIES", "ARMLOCK_TEST_ONNX"].map((name) => Deno.env.get(name));
  assert.ok(python && packages, "Set ARMLOCK_TEST_LIBRARIES and ARMLOCK_TEST_ONNX, as .ci/setup does");
  using directory = new TestDirectory();
  // The type check needs the declarations that `armlock new` writes for editors.
  await directory.runCommand("new", "typescript");
  cpSync(EXAMPLE, directory.path, { recursive: true });
  cpSync(`${packages}/node_modules`, directory.resolvePath("typescript/node_modules"), { recursive: true });
  for (
    const command of [
      [`${python}/bin/python3`, "-B", "write_model.py", "policy.onnx"],
      ["tsc", "--project", "typescript"],
    ]
  ) {
    const { code, stdout, stderr } = await executeCommand(command, { cwd: directory.path });
    assert.equal(code, 0, stdout + stderr);
  }

  const options = ["--scene", "two-link", "--episodes", "2", "--python", python, "--param", "policy=policy.onnx"];
  const { receipts, out } = await directory.runPlugins("pd", "python", "typescript", ...options);
  const audits = readAudits(directory.resolvePath(out));
  const listResults = (name: string) =>
    receipts.filter(({ plugin }) => plugin === name).map(({ outcome, steps }) => [outcome, steps]);
  assert.deepEqual(listResults("pd").map(([outcome]) => outcome), ["success", "success"]);
  for (const name of ["python", "typescript"]) {
    assert.deepEqual(listResults(name), listResults("pd"));
    assert.deepEqual(listDenials(audits[name]), []);
  }
});
