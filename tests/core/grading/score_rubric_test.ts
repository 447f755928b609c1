import assert from "node:assert/strict";
import * as fc from "fast-check";
import { parseJson } from "../../../core/base/json_document.ts";
import { createFeedback } from "../../../core/grading/feedback.ts";
import { computeLeaderboard } from "../../../core/grading/leaderboard.ts";
import { computeScorecard } from "../../../core/grading/score_rubric.ts";
import { matchesExpected } from "../../../core/records/compare_outputs.ts";
import { resolveRubric } from "../../../core/rollout/resolve_rubric.ts";
import { openScene } from "../../support/simulate.ts";

const createEpisode = (outcome: string, metrics: object, scenario: object = {}) =>
  ({ scenario: { name: "a", weight: 6, hidden: false, ...scenario }, receipt: { outcome, metrics } }) as never;

Deno.test("a criterion is linear and clipped in either direction, and earns nothing in a failed episode", () => {
  const criteria = [{ metric: "success", weight: 2 }, { metric: "m", full: 0.1, zero: 0.5, weight: 1 }];
  const computePoints = (...args: Parameters<typeof createEpisode>) =>
    computeScorecard([createEpisode(...args)], { criteria, checks: [] }, []).points;
  assert.deepEqual([0, 0.1, 0.3, 0.5, 9, null].map((m) => computePoints("success", { m })), [6, 6, 5, 4, 4, 4]);
  assert.equal(computePoints("timeout", { m: 0 }), 0);
  assert.equal(computePoints("success", { m: 3 }, { criteria: [{ metric: "m", full: 4, zero: 0, weight: 9 }] }), 4.5);
});

Deno.test("outputs match within the tolerance, and only in the same shape", () => {
  const checkCase = { expected: { point: [1, [2, 3]], label: "a", isValid: true }, tolerance: 0.01 };
  assert.ok(matchesExpected({ ...checkCase.expected, point: [1.005, [2, 2.995]] }, checkCase));
  const changes = [{ point: [1, [2, 3.02]] }, { point: [1, 2, 3] }, { point: ["1", [2, 3]] }, { isValid: 1 }, { x: 0 }];
  for (const change of changes) assert.ok(!matchesExpected({ ...checkCase.expected, ...change }, checkCase));
  assert.ok(!matchesExpected(null, { expected: 0, tolerance: 1 }));
  assert.ok(!matchesExpected([0.5, 0.5], { expected: [0, 0], tolerance: [1, 0.1] }));
});

Deno.test("a check without a stored result gives no score", () => {
  const checks = [{ name: "f", weight: 1, cases: [{ args: [], expected: 1, tolerance: 0 }] }] as never;
  assert.equal(computeScorecard([createEpisode("success", {})], { checks }, []).score, null);
});

Deno.test("the leaderboard uses the visible scenarios, and only if all of them succeeded", () => {
  const computeValues = (...episodes: never[]) =>
    computeLeaderboard(episodes, [{ metric: "m", direction: "minimize" }]).map(({ value }) => value);
  const hiddenEpisode = createEpisode("success", { m: 7.31942 }, { hidden: true });
  assert.deepEqual(computeValues(createEpisode("success", { m: 1.25 }), hiddenEpisode), [1.25]);
  assert.deepEqual(computeValues(createEpisode("collision", { m: 0 }), hiddenEpisode), []);
  assert.deepEqual(computeValues(hiddenEpisode), [7.3]);
});

Deno.test("whatever the hidden outcomes are, a feedback text is one of at most 11", () => {
  const run = { record: { settings: { showHidden: false }, confinement: { core: { read: [] } } } } as never;
  const weightArbitrary = fc.integer({ min: 1, max: 5000 }).map((value) => value / 100);
  fc.assert(
    fc.property(fc.array(weightArbitrary, { minLength: 6, maxLength: 6 }), (weights) => {
      const texts = Array.from({ length: 64 }, (_, mask) => {
        const episodes = weights.map((weight, i) =>
          createEpisode(mask >> i & 1 ? "success" : i % 2 ? "timeout" : "crashed", {}, { weight, hidden: true })
        );
        return createFeedback({ submission: "a", ...computeScorecard(episodes, undefined, []) }, run).text;
      });
      assert.ok(new Set(texts).size <= 11);
      assert.equal(texts.indexOf(texts[63]), 63);
    }),
    { seed: 1, numRuns: 30 },
  );
});

Deno.test("an invalid rubric is refused with the key and the cause", async () => {
  const scene = await openScene("two-link");
  const cases = [{ args: [1], expected: 1 }];
  const suites: [object, RegExp][] = [
    [{ criteria: [{ metric: "overshot", full: 0, zero: 1 }] }, /criteria\[0\]\.metric: unknown metric.*overshoot/],
    [{ criteria: [{ metric: "overshoot", full: 1 }] }, /criteria\[0\]: expected two different numbers/],
    [{ criteria: [{ metric: "success", weight: 0 }] }, /weight above 0/],
    [{ leaderboard: ["speed"] }, /leaderboard\[0\]: unknown metric/],
    [{ checks: [{ function: "f" }] }, /checks\[0\]: expected "cases"/],
    [{ checks: [{ function: "f", cases: [{ args: [] }] }] }, /cases\[0\]\.expected: this key is required/],
    [{ checks: [{ function: "f", ranges: [] }] }, /ranges: this key needs a "reference"/],
    [{ checks: [{ function: "f", cases, tolerance: [1, 2] }] }, /2 tolerances/],
    [{ checks: [{ function: "f", cases, mistakes: [{ hint: "", outputs: [] }] }] }, /one for each of 1 cases/],
  ];
  for (const [keys, message] of suites) {
    const suite = parseJson("suite.json", new TextEncoder().encode(JSON.stringify({ scene: "two-link", ...keys })));
    const rubric = resolveRubric({ source: scene.source, suite }, scene, [], { seed: 0 } as never, {} as never);
    await assert.rejects(rubric, { status: 2, message });
  }
});
