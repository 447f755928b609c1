import { InputError } from "../../base/errors.ts";
import { formatSuggestion } from "../../base/suggest.ts";
import type { Attempt, RunGroup } from "../report_data.ts";

/** Each of this many first failures is followed by a success on the same scenario, for comparison. */
const PAIRED_FAILURE_COUNT = 40;

/** An empty list matches every name, but a filter with two empty lists matches no episode. */
export interface EpisodeFilter {
  plugins: string[];
  scenarios: string[];
}

/** @throws InputError if the filter names a plugin or a scenario that is in none of the groups. */
export function validateFilter(groups: RunGroup[], { plugins, scenarios }: EpisodeFilter): void {
  const validateNames = (kind: string, names: string[], knownNames: string[]): void => {
    const unknownName = names.find((name) => !knownNames.includes(name));
    if (unknownName !== undefined) {
      throw new InputError(`No run has the ${kind} "${unknownName}". ${formatSuggestion(unknownName, knownNames)}`);
    }
  };
  validateNames("plugin", plugins, groups.flatMap(({ controllers }) => controllers.map(({ plugin }) => plugin)));
  validateNames("scenario", scenarios, groups.flatMap((group) => group.scenarios.map(({ name }) => name)));
}

/**
 * Returns every attempt with its group, in order of priority: those that match the filter, then failures, and then
 * successes. Each controller's outcomes are ordered round-robin, so that a rare outcome is embedded too.
 */
export function getEmbeddingOrder(groups: RunGroup[], { plugins, scenarios }: EpisodeFilter): Map<Attempt, RunGroup> {
  const entries = groups.flatMap((group) =>
    group.controllers.flatMap(({ attempts }) => {
      const countByOutcome = new Map<string, number>();
      return attempts.flatMap((attempt, scenarioIndex) => {
        if (!attempt) return [];
        const { outcome } = attempt.receipt;
        const round = countByOutcome.get(outcome) ?? 0;
        countByOutcome.set(outcome, round + 1);
        return [{ attempt, group, scenarioIndex, round, isSuccess: outcome === "success" }];
      });
    })
  ).sort((a, b) => Number(a.isSuccess) - Number(b.isSuccess) || a.round - b.round);

  const matchesName = (names: string[], name: string): boolean => names.length === 0 || names.includes(name);
  const matchingEntries = plugins.length + scenarios.length === 0
    ? []
    : entries.filter(({ attempt: { receipt } }) =>
      matchesName(plugins, receipt.plugin) && matchesName(scenarios, receipt.scenario)
    );
  const pairedEntries = entries.slice(0, PAIRED_FAILURE_COUNT).filter(({ isSuccess }) => !isSuccess).flatMap((
    failure,
  ) => [
    failure,
    entries.find(({ isSuccess, group, scenarioIndex }) =>
      isSuccess && group === failure.group && scenarioIndex === failure.scenarioIndex
    ) ?? failure,
  ]);
  // A Map keeps the position of the first occurrence of each key.
  return new Map([...matchingEntries, ...pairedEntries, ...entries].map(({ attempt, group }) => [attempt, group]));
}
