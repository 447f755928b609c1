import assert from "node:assert/strict";
import * as fc from "fast-check";
import { computeSignTest, computeWilsonInterval } from "../../../core/base/statistics.ts";

const assertClose = (actual: number, expected: number) =>
  assert.ok(Math.abs(actual - expected) <= 1e-8 * expected, `${actual} is not ${expected}`);

Deno.test("intervals and tests agree with scipy.stats.binomtest", () => {
  for (
    const [successes, trials, low, high] of [
      [0, 5, 0, 0.43448246478317476],
      [2, 5, 0.11762077423264794, 0.769275718723987],
      [10, 10, 0.7224672001371109, 1],
      [81, 263, 0.2552885198782742, 0.36620957698280004],
      [1333, 2000, 0.6455357435111079, 0.6868258797442349],
    ]
  ) computeWilsonInterval(successes, trials).forEach((bound, i) => assertClose(bound, [low, high][i]));
  assertClose(computeSignTest(9, 2).pValue, 0.0654296875);
  assertClose(computeSignTest(1050, 950).pValue, 0.026824146240280546);
  assertClose(computeSignTest(19700, 20300).pValue, 0.0027440009707677166);
});

Deno.test("the success count has a z-score of 1.96 at each Wilson bound", async () => {
  await fc.assert(
    fc.property(fc.nat(3000), fc.nat(3000), (successes, failures) => {
      const trials = successes + failures;
      const computeZScore = (rate: number) => (successes - trials * rate) / Math.sqrt(trials * rate * (1 - rate));
      const [low, high] = computeWilsonInterval(successes, trials);
      if (successes === 0) assert.equal(low, 0);
      else assertClose(computeZScore(low), 1.959963984540054);
      if (failures === 0) assert.equal(high, 1);
      else assertClose(-computeZScore(high), 1.959963984540054);
    }),
    { seed: 1, numRuns: 500 },
  );
});

/** Returns row n of Pascal's triangle, computed exactly with BigInt. */
function computeBinomials(n: number) {
  let row = [1n];
  for (let i = 0; i < n; i++) row = [...row, 0n].map((value, k) => value + (row[k - 1] ?? 0n));
  return row;
}

Deno.test("the sign test's p-value is the exact two-sided binomial tail probability", async () => {
  await fc.assert(
    fc.property(fc.nat(100), fc.nat(100), (a, b) => {
      const tailTerms = computeBinomials(a + b).filter((_, k) => Math.abs(2 * k - a - b) >= Math.abs(a - b));
      assertClose(computeSignTest(a, b).pValue, Number(tailTerms.reduce((sum, term) => sum + term)) / 2 ** (a + b));
    }),
    { seed: 1 },
  );
});

Deno.test("the sign test's false positive rate is below 5%, and it names no winner with fewer than 6 pairs", () => {
  for (let n = 0; n <= 80; n++) {
    const significantTerms = computeBinomials(n).filter((_, k) => computeSignTest(k, n - k).winner !== undefined);
    assert.ok(Number(significantTerms.reduce((sum, term) => sum + term, 0n)) / 2 ** n < 0.05);
    assert.equal(significantTerms.length > 0, n >= 6);
  }
  assert.deepEqual([computeSignTest(6, 0).winner, computeSignTest(0, 6).winner], [0, 1]);
});
