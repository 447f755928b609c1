import { computeSignTest, estimateMean, type SignTestResult } from "../base/statistics.ts";
import { groupScoredPairs, testSuccess } from "../records/repeats.ts";
import type { Receipt } from "../schema/receipt.ts";

export interface PairedComparison {
  /** The number of scenarios that both controllers attempted, and in which neither had a harness outcome. */
  pairCount: number;
  bothSucceededCount: number;
  bothFailedCount: number;
  success: SignTestResult;
  /** Compares times to success, over the scenarios in which both controllers succeeded. */
  speed: SignTestResult;
  /** Each controller's mean time over those same scenarios [s]. */
  meanTimes: [number, number];
}

type AttemptResult = Pick<Receipt, "outcome" | "simTime" | "repeatOf"> | undefined;

/** `first` and `second` are indexed by scenario and repeat, and hold undefined where there was no attempt. */
export function compareControllers(first: AttemptResult[], second: AttemptResult[]): PairedComparison {
  const groups = groupScoredPairs(first.map((attempt, index) => [attempt, second[index]]));
  // For each scenario and side: the mean time of the repeats that succeeded, or null if none did.
  const times = groups.map((pairs) =>
    [0, 1].map((side) =>
      estimateMean(pairs.flatMap((pair) => pair[side].outcome === "success" ? pair[side].simTime : [])).mean
    )
  );
  const successfulPairs = times.filter((pair): pair is number[] => !pair.includes(null));
  const countFaster = (side: number): number => successfulPairs.filter((pair) => pair[side] < pair[1 - side]).length;
  const computeMeanTime = (side: number): number =>
    successfulPairs.reduce((sum, pair) => sum + pair[side], 0) / successfulPairs.length;
  return {
    pairCount: groups.length,
    bothSucceededCount: successfulPairs.length,
    bothFailedCount: times.filter((pair) => pair.every((time) => time === null)).length,
    success: testSuccess(groups),
    speed: computeSignTest(countFaster(0), countFaster(1)),
    meanTimes: [computeMeanTime(0), computeMeanTime(1)],
  };
}
