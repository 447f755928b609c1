import assert from "node:assert/strict";
import { join } from "node:path";
import reference from "../../fixtures/reference/two_link_pd_expected.json" with { type: "json" };
import { findMenagerieModel, FIXTURES, ROOT, TestDirectory } from "../../support/armlock.ts";
import { createPythonSource, PYTHON_PD, runPython } from "./plugin_source.ts";

const SO101 = findMenagerieModel("so101/scene.xml");

Deno.test("Python writes and reads the shared test vectors, byte for byte", async () => {
  const script = `
import array, io, json, sys
sys.path.insert(0, sys.argv[1])
from guests.python.frame import encode_frame, read_frame
for vector in json.load(open(sys.argv[2], encoding="utf-8")):
    payload, frame = array.array("d", vector["numbers"]).tobytes(), bytes.fromhex(vector["hex"])
    print(encode_frame(vector["message"], payload) == frame, read_frame(io.BytesIO(frame)) == (vector["message"], payload))`;
  assert.equal(
    await runPython("-c", script, join(ROOT, "sandbox"), join(FIXTURES, "wire_vectors.json")),
    "True True\n".repeat(6),
  );
});

Deno.test("PD in Python gives the reference results, and the same traces as PD in TypeScript", async () => {
  using directory = new TestDirectory({
    "pd.py": createPythonSource({ top: "import numpy", action: `numpy.clip(${PYTHON_PD}, -8, 8)` }),
    "plain.py": createPythonSource(),
  });
  const { receipts } = await directory.runPlugins(
    "pd",
    "pd.py",
    "plain.py",
    "--suite",
    `${FIXTURES}/reference/two_link_suite.json`,
    "--jobs",
    "1",
  );
  const getReceipts = (name: string) => receipts.filter(({ plugin }) => plugin === name);
  assert.deepEqual(
    getReceipts("plain.py").map(({ scenario, outcome, steps }) => [scenario, outcome, steps]).sort(),
    reference.map(({ scenario, outcome, steps }) => [scenario, outcome, steps]).sort(),
  );
  assert.deepEqual(
    getReceipts("pd.py").map(({ trace }) => trace.sha256),
    getReceipts("pd").map(({ trace }) => trace.sha256),
  );
});

Deno.test("scratch() in Python agrees with scratch() in TypeScript", async () => {
  using directory = new TestDirectory({
    "a.py": `import json, numpy
def start(episode):
    s, q = episode.scratch(), [0.3, -0.5, 0.4, 0.2, 1, 0.1]
    print(json.dumps([*s.tool_at(q), *s.mass_matrix(q).flat, *s.bias_forces(q, q), +s.collides(q), +s.collides([0, 1.6, 0, 1, 0, 0])]))
    s.model.body_mass[:] = 9
    def act(observation):
        assert numpy.allclose(observation.tool, s.tool_at(observation.position))
        episode.give_up("done")
    return act`,
    "b.ts": `export default async ({ scratch, giveUp }) => {
      const s = await scratch(), q = [0.3, -0.5, 0.4, 0.2, 1, 0.1];
      console.log(JSON.stringify([s.toolAt(q), s.massMatrix(q), s.biasForces(q, q), +s.collides(q), +s.collides([0, 1.6, 0, 1, 0, 0])].flat(2)));
      giveUp("done");
    };`,
  });
  for (const model of SO101 ? [[], ["--mjcf", SO101]] : [[]]) {
    const { receipts, log } = await directory.runPlugins(
      "a.py",
      "b.ts",
      "--scene",
      "so101-reach",
      "--cpu-limit",
      "30",
      "--jobs",
      "1",
      ...model,
    );
    assert.deepEqual(receipts.map(({ reason }) => reason), Array(4).fill("done"));
    const [first, second, expected] = receipts.map((receipt) => JSON.parse(log(receipt)));
    assert.deepEqual([first, expected.slice(-2), first.length], [second, [0, 1], expected.length]);
    first.forEach((value: number, i: number) => assert.ok(Math.abs(value - expected[i]) < 1e-9, `${i}: ${value}`));
  }
});
