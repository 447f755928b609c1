import assert from "node:assert/strict";
import manifest from "../../../package.json" with { type: "json" };
import { NATIVE_MUJOCO_VERSION } from "../../../core/physics/native/abi.ts";
import { createSuite, ROOT, TestDirectory } from "../../support/armlock.ts";
import { runProgram } from "../../support/python_package.ts";
import { BASELINE_COMPILERS } from "../../support/v8_flags.ts";

// NumPy is only in the new environment, so this plugin also shows which interpreter is the default.
const PLUGIN = `import numpy, sys
from armlock import Episode, Observation

def start(episode: Episode):
    print(sys.prefix, "gymnasium" in sys.modules)
    return lambda observation: 8 * (episode.goal.joints - observation.position) - 3 * observation.velocity
`;
const TRAINING_SCRIPT = `import armlock, controller
env = armlock.make("two-link")
env.reset(seed=0)
print(env.engine, env.step([0, 0])[0]["time"])
`;

Deno.test("pyproject.toml requires the releases that the other files name", () => {
  const text = Deno.readTextFileSync(`${ROOT}/pyproject.toml`);
  assert.ok(text.includes(`"deno==${manifest.optionalDependencies["@deno/linux-x64-glibc"]}"`));
  assert.ok(text.includes(`"mujoco==${NATIVE_MUJOCO_VERSION}"`));
  assert.ok(text.includes(`requires-python = ">=${Deno.readTextFileSync(`${ROOT}/.python-version`).trim()}"`));
});

Deno.test("the wheel and the git URL give run, verify and make, without Node.js", async (test) => {
  const installScripts = {
    "a wheel, built from the sdist, with uv":
      'uv build --quiet --out-dir dist "$ROOT" && uv pip install --quiet --python venv dist/*.whl',
    "a git URL, with pip": 'python3 -m pip --python venv install --quiet --no-compile "git+file://$ROOT"',
  };
  for (const [name, installScript] of Object.entries(installScripts)) {
    await test.step(name, async () => {
      using directory = new TestDirectory({
        "controller.py": PLUGIN,
        "train.py": TRAINING_SCRIPT,
        "suite.json": createSuite({ hidden: false }),
      });
      const runShell = (script: string, env: Record<string, string>) =>
        runProgram(["/bin/sh", "-ec", script], { cwd: directory.path, env });
      await runShell(`python3 -m venv --without-pip venv && ${installScript}`, { ROOT });
      await runShell("mkdir bin && ln -s /usr/bin/* bin && rm -f bin/node* bin/npm bin/npx bin/deno", {});
      const output = await runShell(
        `if command -v node || command -v deno; then exit 1; fi
        venv/bin/armlock --version
        venv/bin/armlock run controller.py pd --scene two-link --episodes 1 --min-success 1 --out first
        venv/bin/armlock verify --only read,network
        venv/bin/armlock new --python --exercise starter
        venv/bin/armlock handout suite.json --starter starter --reference controller.py --out assignment
        venv/bin/python train.py`,
        { ...BASELINE_COMPILERS, PATH: directory.resolvePath("bin") },
      );
      assert.ok(output.startsWith(`${manifest.version}\n`), output);
      assert.doesNotMatch(output, /Python was not probed/);
      assert.match(output, /\nwasm \[0\.005\]\n$/);
      const run = directory.openRun("first");
      assert.equal(run.log(run.receipts[0]), `${directory.resolvePath("venv")} False\n`);
    });
  }
});
