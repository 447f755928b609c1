// The paired comparison of two plugins on a scene's objective. The terminal, `--json` and the report all use it.
import { estimateMean, type MeanEstimate, type SignTestResult } from "../base/statistics.ts";
import type { Objective } from "../schema/metrics.ts";
import { isFinished } from "../schema/outcomes.ts";
import type { PluginComparison, Receipt } from "../schema/receipt.ts";
import { type AttemptOutcome, groupScoredPairs, testGroups } from "./repeats.ts";

/** In a run with more plugins, each is compared only with the first, because the number of pairs is quadratic. */
const MAX_PLUGINS_FOR_ALL_PAIRS = 4;

/** What a comparison needs of a receipt. `value` is that of the objective's metric. */
export interface ObjectiveResult extends AttemptOutcome {
  value: number | null;
}

export interface ObjectiveTest extends SignTestResult {
  /** The number of scenarios that both plugins attempted, and in which neither had a harness outcome. */
  pairCount: number;
  /** The first plugin's value minus the second's, over the scenarios in which both finished. */
  difference: MeanEstimate;
}

export function getObjectiveResult({ outcome, metrics, repeatOf }: Receipt, { metric }: Objective): ObjectiveResult {
  return { outcome, repeatOf, value: metrics[metric] ?? null };
}

/** Runs the sign test over pairs of results of one scenario. An undefined result is one that was not attempted. */
export function testObjective(pairs: (ObjectiveResult | undefined)[][], { direction }: Objective): ObjectiveTest {
  const groups = groupScoredPairs(pairs);
  const test = testGroups(groups, ([first, second]) => {
    if (getRank(first) !== getRank(second) || getRank(first) % 2 === 0) return getRank(first) - getRank(second);
    return (first.value! - second.value!) * (direction === "maximize" ? 1 : -1);
  });
  const differences = groups.flatMap((repeats) =>
    estimateMean(
      repeats.filter((pair) => pair.every(({ outcome, value }) => isFinished(outcome) && value !== null))
        .map(([first, second]) => first.value! - second.value!),
    ).mean ?? []
  );
  return { ...test, pairCount: groups.length, difference: estimateMean(differences) };
}

/**
 * A result of a higher rank wins, whatever the values, so a failure never beats a finished episode. Results of the same
 * odd rank are compared by value, and those of the same even rank are tied.
 */
function getRank({ outcome, value }: ObjectiveResult): number {
  if (isFinished(outcome)) return value === null ? 2 : 3;
  return outcome === "failed" && value !== null ? 1 : 0;
}

/** Collects the receipts of a run, and compares its plugins in pairs. */
export class ComparisonAccumulator {
  /** By plugin, then by scenario. */
  readonly #results: Map<string, Map<string, ObjectiveResult>>;

  constructor(pluginNames: string[], readonly objective: Objective | undefined) {
    this.#results = new Map(pluginNames.map((name) => [name, new Map()]));
  }

  addReceipt(receipt: Receipt): void {
    if (!this.objective || this.#results.size < 2) return;
    this.#results.get(receipt.plugin)!.set(receipt.scenario, getObjectiveResult(receipt, this.objective));
  }

  /** Returns undefined if the scene has no objective. */
  comparePlugins(): PluginComparison[] | undefined {
    const { objective } = this;
    if (!objective) return;
    const entries = [...this.#results];
    const baselines = entries.length > MAX_PLUGINS_FOR_ALL_PAIRS ? entries.slice(0, 1) : entries;
    return baselines.flatMap(([firstName, firstResults], index) =>
      entries.slice(index + 1).map(([secondName, secondResults]): PluginComparison => {
        const pairs = [...firstResults].map(([scenario, result]) => [result, secondResults.get(scenario)]);
        const { pairCount, winCounts, pValue, winner, difference } = testObjective(pairs, objective);
        const plugins: [string, string] = [firstName, secondName];
        const winnerName = winner === undefined ? null : plugins[winner];
        return { ...objective, plugins, pairs: pairCount, wins: winCounts, pValue, winner: winnerName, difference };
      })
    );
  }
}
