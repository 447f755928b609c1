import assert from "node:assert/strict";
import { describeProblems, GUARANTEES } from "../../core/isolation/findings.ts";
import { BACKENDS } from "../../sandbox/confinement/confine.ts";
import { ARMLOCK } from "../support/armlock.ts";
import { executeCommand, runVerify } from "../support/verify.ts";
import { InstalledCopy } from "./installed_copy.ts";

const NOBODY_ID = 65534;
/** The interpreter itself, because an ordinary user may be unable to read a virtual environment. */
const PYTHON_OPTION = ["--python", await findBaseInterpreter()];

async function findBaseInterpreter() {
  const { stdout } = await executeCommand(["python3", "-c", "import sys; print(sys.executable)"]);
  return Deno.realPathSync(stdout.trim());
}

Deno.test("both back ends pass the same probes, as root and as an ordinary user", async () => {
  assert.equal(Deno.uid(), 0, "This test needs root");
  using copy = new InstalledCopy();
  const probeLists = new Set<string>();
  for (const backend of BACKENDS) {
    const env = { ...copy.options.env, ARMLOCK_KERNEL: backend };
    const args = ["--only", Object.keys(GUARANTEES).filter((name) => name !== "tools").join(), ...PYTHON_OPTION];
    for (
      const { code, kernel, probes } of [
        await runVerify(ARMLOCK, args, { env: { ARMLOCK_KERNEL: backend } }),
        await runVerify(copy.argv, args, { ...copy.options, env, uid: NOBODY_ID, gid: NOBODY_ID }),
      ]
    ) {
      assert.deepEqual([describeProblems(probes), code, kernel], [[], 0, backend]);
      const configurations = probes.map(({ subject, ways }) => `${subject}: ${Object.keys(ways).join(" ")}`);
      assert.deepEqual(
        new Set(configurations),
        new Set(["deno: control runtime kernel both", "python: control kernel", "core: control runtime"]),
      );
      probeLists.add(probes.map(({ subject, probe }) => `${subject} ${probe}`).join());
    }
  }
  assert.equal(probeLists.size, 1);
});
