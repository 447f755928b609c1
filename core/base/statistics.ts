/** The standard normal quantile of a two-sided 95% interval. */
const Z = 1.959963984540054;
export const SIGNIFICANCE_LEVEL = 0.05;

/** Returns Wilson's 95% score interval for a binomial proportion. */
export function computeWilsonInterval(successCount: number, trialCount: number): [low: number, high: number] {
  if (trialCount === 0) return [0, 1];
  const halfWidth = Z * Math.sqrt(successCount * (trialCount - successCount) / trialCount + Z * Z / 4);
  const [low, high] = [-halfWidth, halfWidth]
    .map((offset) => (successCount + Z * Z / 2 + offset) / (trialCount + Z * Z));
  return [successCount === 0 ? 0 : low, successCount === trialCount ? 1 : high];
}

/** The 97.5% quantiles of Student's t distribution with 1 to 10 degrees of freedom. */
const T_QUANTILES = [
  12.706205,
  4.302653,
  3.182446,
  2.776445,
  2.570582,
  2.446912,
  2.364624,
  2.306004,
  2.262157,
  2.228139,
];

/** Beyond the table, this uses the Cornish-Fisher expansion, whose error is below 1e-5. */
function computeTQuantile(degreesOfFreedom: number): number {
  const terms = [
    Z,
    (Z ** 3 + Z) / 4,
    (5 * Z ** 5 + 16 * Z ** 3 + 3 * Z) / 96,
    (3 * Z ** 7 + 19 * Z ** 5 + 17 * Z ** 3 - 15 * Z) / 384,
    (79 * Z ** 9 + 776 * Z ** 7 + 1482 * Z ** 5 - 1920 * Z ** 3 - 945 * Z) / 92160,
  ];
  return T_QUANTILES[degreesOfFreedom - 1] ?? terms.reduceRight((sum, term) => term + sum / degreesOfFreedom);
}

/** A mean with its 95% confidence interval. The mean is null without values, and the bounds with fewer than two. */
export interface MeanEstimate {
  mean: number | null;
  low: number | null;
  high: number | null;
  count: number;
}

/** Computes the mean and its Student's t interval. The result does not depend on the order of `values`. */
export function estimateMean(values: readonly number[]): MeanEstimate {
  const sorted = Float64Array.from(values).sort();
  const count = sorted.length;
  // Summing the offsets from the minimum gives equal values an exact mean and an interval of zero width.
  const mean = sorted[0] + sorted.reduce((sum, value) => sum + (value - sorted[0]), 0) / count;
  const variance = sorted.reduce((sum, value) => sum + (value - mean) * (value - mean), 0) / (count - 1);
  const halfWidth = count < 2 ? NaN : computeTQuantile(count - 1) * Math.sqrt(variance / count);
  const toNullable = (value: number): number | null => Number.isFinite(value) ? value : null;
  return { mean: toNullable(mean), low: toNullable(mean - halfWidth), high: toNullable(mean + halfWidth), count };
}

export interface SignTestResult {
  /** The number of pairs that favour each side. */
  winCounts: [number, number];
  pValue: number;
  /** The side with more wins. It is undefined unless `pValue` is below `SIGNIFICANCE_LEVEL`. */
  winner?: 0 | 1;
}

/** Computes the exact two-sided sign test. On the discordant pairs of binary outcomes, it is McNemar's exact test. */
export function computeSignTest(firstWinCount: number, secondWinCount: number): SignTestResult {
  const pairCount = firstWinCount + secondWinCount;
  // The binomial terms are computed as logarithms, because 2 ** -pairCount underflows.
  let logTerm = -pairCount * Math.LN2;
  let tailProbability = 0;
  for (let k = 0; k <= Math.min(firstWinCount, secondWinCount); k++) {
    tailProbability += Math.exp(logTerm);
    logTerm += Math.log((pairCount - k) / (k + 1));
  }
  const pValue = Math.min(1, 2 * tailProbability);
  const winner = pValue >= SIGNIFICANCE_LEVEL ? undefined : firstWinCount > secondWinCount ? 0 : 1;
  return { winCounts: [firstWinCount, secondWinCount], pValue, winner };
}
