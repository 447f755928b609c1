// The repeats of one scenario are not independent samples, so every interval and test counts them as one.
import { computeSignTest, type SignTestResult } from "../base/statistics.ts";
import { isOutcomeInCategory } from "../schema/outcomes.ts";
import type { Receipt } from "../schema/receipt.ts";

export type AttemptOutcome = Pick<Receipt, "outcome" | "repeatOf">;

/** Returns one group for each scenario. An item without `repeatOf` is a group of its own. */
export function groupRepeats<Item>(items: Item[], getRepeatOf: (item: Item) => string | undefined): Item[][] {
  return [...Map.groupBy(items, (item, index) => getRepeatOf(item) ?? index).values()];
}

/**
 * Groups two plugins' attempts by scenario. A pair is dropped if either was not attempted or has a harness outcome.
 * @param pairs One pair for each scenario and repeat.
 */
export function groupScoredPairs<Attempt extends AttemptOutcome>(pairs: (Attempt | undefined)[][]): Attempt[][][] {
  const scoredPairs = pairs.filter((pair): pair is Attempt[] =>
    pair.every((attempt) => attempt && !isOutcomeInCategory("harness", attempt.outcome))
  );
  return groupRepeats(scoredPairs, ([first]) => first.repeatOf);
}

/** Runs the sign test over scenarios. `getMargin` is positive for a pair in which the first plugin is better. */
export function testGroups<Attempt>(groups: Attempt[][][], getMargin: (pair: Attempt[]) => number): SignTestResult {
  const margins = groups.map((pairs) => pairs.reduce((sum, pair) => sum + (Math.sign(getMargin(pair)) || 0), 0));
  return computeSignTest(margins.filter((margin) => margin > 0).length, margins.filter((margin) => margin < 0).length);
}

/** A plugin wins a scenario if it succeeded in more of its repeats. */
export function testSuccess(groups: AttemptOutcome[][][]): SignTestResult {
  return testGroups(groups, ([a, b]) => Number(a.outcome === "success") - Number(b.outcome === "success"));
}
