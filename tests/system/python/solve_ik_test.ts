import assert from "node:assert/strict";
import { solveIk } from "armlock";
import { FIXTURES, TestDirectory } from "../../support/armlock.ts";
import { assertNear, createScratch, openScene } from "../../support/simulate.ts";

const from = [0, 0, 0, 0, 0, 0];
/** For each scene: a target, the options, and whether it is feasible. Both languages solve these. */
const VECTORS = {
  "so101-reach": [
    [[0.2, 0.1, 0.1], { from }, true],
    [[-0.05, 0.2, 0.05], { from }, true],
    [[0.2, 0.05, 0.03], { from, pointing: [0, 0, -2], opening: [1, 1, 0] }, true],
    [[0.2, 0.05, 0.03], { from, orientation: [1, 0, 1, 0] }, true],
    [[0.3, 0, 0.2], { from, orientation: [1, 0, 0, 1] }, false],
    [[1, 0, 0.2], { from }, false],
  ],
  [`${FIXTURES}/models/joint_equality`]: [
    [[0.425365, 0.396269, 0], { from: [0, 0] }, true],
    [[0.55, 0, 0], { from: [0, 0] }, false],
  ],
  [`${FIXTURES}/models/floating_base`]: [
    [[0.12, 0.16, 2.1], { from: [0], state: { base: { position: [0, 0, 2] } } }, true],
  ],
} as const;

Deno.test("solve_ik in Python returns what solveIk returns for the same random numbers", async () => {
  using cleanup = new DisposableStack();
  const { random } = Math;
  cleanup.defer(() => void (Math.random = random));
  for (const [reference, vectors] of Object.entries(VECTORS)) {
    using directory = new TestDirectory({
      "a.py": `import itertools, json, random
from armlock import solve_ik
def start(episode):
    for target, options, _ in json.loads('${JSON.stringify(vectors)}'):
        random.random = (i * 0.618 % 1 for i in itertools.count(1)).__next__
        s = solve_ik(episode.scratch(), target, options.pop("from"), **options)
        print(json.dumps([s.solved, s.residual, s.misalignment, *s.position]))
    episode.give_up("done")`,
    });
    const { receipts, log } = await directory.runPlugins(
      "a.py",
      "--scene",
      reference,
      "--cpu-limit",
      "30",
      "--jobs",
      "1",
    );
    assert.equal(receipts[0].reason, "done");
    const results = log(receipts[0]).trim().split("\n").map((line) => JSON.parse(line));
    const scratch = createScratch(await openScene(reference));
    vectors.forEach(([target, options, isFeasible], i) => {
      let count = 0;
      Math.random = () => ++count * 0.618 % 1;
      const { solved, residual, misalignment, position } = solveIk(scratch, target, options);
      assert.deepEqual([solved, results[i][0]], [isFeasible, isFeasible]);
      // Without a solution, several poses can tie for the smallest residual.
      if (solved) assertNear(results[i].slice(1), [residual, misalignment, ...position], 1e-6);
      else assertNear(results[i][1], residual, 1e-6);
    });
  }
});
