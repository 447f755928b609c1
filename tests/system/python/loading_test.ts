import assert from "node:assert/strict";
import { createSuite, TestDirectory } from "../../support/armlock.ts";
import { createPythonSource, PYTHON_PD } from "./plugin_source.ts";

Deno.test("Python plugins load, print and act as their authors would expect", async () => {
  const plugins: Record<string, [source: string, expectedLog: string]> = {
    "tuple.py": [createPythonSource({ action: `tuple(${PYTHON_PD})` }), ""],
    "single.py": [createPythonSource({ action: `(${PYTHON_PD}).astype("float32")` }), ""],
    "long.py": [createPythonSource({ action: `(${PYTHON_PD}).astype("longdouble")` }), ""],
    "random.py": [
      "\uFEFF" + createPythonSource({ top: "import random, sys", start: `print("é", 0 < random.random() < 1, end="")` })
        .replaceAll("\n", "\r\n") +
      `if __name__ == "__main__":\r\n    sys.exit(1)`,
      "é True",
    ],
    "my pd.v2.py": [
      createPythonSource({
        top: "from armlock import Episode\nimport scipy.linalg, scipy.optimize, scipy.signal, os",
        start: `os.write(1, b"native")
print(isinstance(episode, Episode), episode.time_limit, episode.goal.speed_tolerance, episode.robot.joints[1].name)
print(scipy.linalg.solve_continuous_are([[0]], [[1]], [[4]], [[1]]).round(9), episode.params)`,
      }),
      "True 6 0.03 elbow\n[[2.]] {'maxGain': [1, 2]}",
    ],
    "logs.py": [
      createPythonSource({
        top: "import logging\nlog = logging.getLogger(__name__)\nlog.addHandler(logging.StreamHandler())",
        each: "if observation.time == 0: log.warning('once')",
      }),
      "once",
    ],
    "pickled.py": [
      createPythonSource({
        top: "import pathlib, pickle\nclass Net: pass",
        start: `print(type(pickle.loads(b"c__main__\\nNet\\n)R.")) is Net, pathlib.Path.home().is_dir())`,
      }),
      "True True",
    ],
    "waits.py": [
      createPythonSource({ top: "import asyncio", each: "await asyncio.sleep(0)" }).replaceAll("def ", "async def "),
      "",
    ],
    "keeps.py": [
      createPythonSource({
        start: "seen = []",
        each: `seen.append(observation)
episode.record("count", len(seen))
if len(seen) == 50: print(seen[0].position, seen[0].time, seen[0].tool)`,
      }),
      "[0. 0.] 0.0 None",
    ],
  };
  using directory = new TestDirectory({
    "suite.json": createSuite({}, {}),
    ...Object.fromEntries(Object.entries(plugins).map(([name, [source]]) => [name, source])),
    "files/controller.py": createPythonSource({
      top: `import pathlib, main, lib.gains
def prepare(context): return {"sumOf": sum(context.params["maxGain"])}`,
      start: `print(main.A, lib.gains.B, open("c.txt").read(), (pathlib.Path(__file__).parent / "c.txt").read_text())
print(episode.prepared)`,
    }),
    "files/plugin.json": { prepare: true },
    "files/main.py": "A = 1",
    "files/lib/gains.py": "B = 2",
    "files/c.txt": "c",
  });
  const names = [...Object.keys(plugins), "files"];
  const { receipts, log, trace } = await directory.runPlugins(
    ...names,
    "--suite",
    "suite.json",
    "--param",
    "maxGain=[1,2]",
  );
  plugins.files = ["", "1 2 c c\n{'sumOf': 3}"];
  for (const receipt of receipts) {
    assert.equal(receipt.outcome, "success", `${receipt.plugin}: ${receipt.reason}`);
    assert.equal(log(receipt).trim(), plugins[receipt.plugin][1]);
  }
  const kept = receipts.find(({ plugin }) => plugin === "keeps.py")!;
  assert.equal(trace(kept).values.at(-1), kept.steps);
});

Deno.test("relative imports work, and a plugin's own module takes precedence over a library's, as in a script", async () => {
  using directory = new TestDirectory({
    "suite.json": createSuite({}),
    "p/controller.py": createPythonSource({
      top: `import io, json, kin, platform, numpy
from . import kin as relative_kin, time
from .io import NAME
from .kin import fk
from .pkg.inner import parent_fk, sibling
from scipy import NAME as scipy_name`,
      start:
        `print(relative_kin is kin, fk is kin.fk is parent_fk, sibling.NAME, NAME, time.NAME, hasattr(io, "BytesIO"))
print(json.NAME, platform.NAME, scipy_name, numpy.ones(1))`,
    }),
    "p/kin.py": "print('loaded once')\ndef fk(): pass",
    "p/pkg/inner.py": "from ..kin import fk as parent_fk\nfrom . import sibling",
    // The fork server has imported json, and io and time are built into the interpreter.
    ...Object.fromEntries(
      ["pkg/sibling", "io", "time", "json", "platform", "scipy/__init__"].map((
        name,
      ) => [`p/${name}.py`, `NAME = "${name}"`]),
    ),
  });
  const { receipts: [receipt], log } = await directory.runPlugins("p", "--suite", "suite.json");
  assert.equal(receipt.outcome, "success", receipt.reason);
  assert.equal(log(receipt), "loaded once\nTrue True pkg/sibling io time True\njson platform scipy/__init__ [1.]\n");
});
