// Compares a run's stored rubric with the user's suite, and its stored check results with the user's copy of a plugin.
import type { SupervisorClient } from "../../../sandbox/client/supervisor_client.ts";
import { RefusedError } from "../../base/errors.ts";
import type { JsonDocument } from "../../base/json_document.ts";
import { computeScorecard } from "../../grading/score_rubric.ts";
import type { LazyPlugin } from "../../plugins/lazy_plugin.ts";
import { readCheckResults, readRubric } from "../../records/stored_rubric.ts";
import type { StoredRun } from "../../records/stored_run.ts";
import { type CheckOptions, listChecks, parseRubricKeys } from "../../rollout/resolve_rubric.ts";
import { runChecks } from "../../rollout/run_checks.ts";
import { isOutcomeInCategory } from "../../schema/outcomes.ts";
import type { Check } from "../../schema/rubric_schema.ts";
import { describeDifference } from "./describe_difference.ts";

/** Returns the first difference in what determines the points. Values that a reference computes are not compared. */
export function compareRubric(run: StoredRun, suite: JsonDocument): string | undefined {
  const { criteria = [], checks = [] } = readRubric(run) ?? {};
  const suiteChecks = listChecks({ suite, secret: run.record.secret ?? "" }, run.record.settings.seed);
  const selectScoringKeys = (check: Check, index: number): object => ({
    function: check.function,
    weight: check.weight,
    cases: check.cases.map((checkCase, caseIndex) => {
      const isComputed = suiteChecks[index]?.cases[caseIndex]?.expected === undefined;
      const hasComputedTolerance = isComputed && suiteChecks[index]?.toleranceFunction;
      return {
        args: checkCase.args,
        expected: isComputed ? null : checkCase.expected,
        tolerance: hasComputedTolerance ? null : checkCase.tolerance,
      };
    }),
  });
  const difference = describeDifference(criteria, parseRubricKeys({ suite }).criteria ?? [], "criteria") ??
    describeDifference(checks.map(selectScoringKeys), suiteChecks.map(selectScoringKeys), "checks");
  return difference && `the run's rubric is not the suite's: ${difference}`;
}

/** Calls the plugin's functions again, and returns a problem for each check whose verdict is not the recorded one. */
export async function rerunChecks(
  run: StoredRun,
  pluginName: string,
  lazyPlugin: LazyPlugin,
  options: CheckOptions,
  supervisor: SupervisorClient,
): Promise<string[]> {
  // Hints need the reference plugins, which a run directory does not hold.
  const checks = readRubric(run)?.checks.map((check) => ({ ...check, mistakes: [] })) ?? [];
  const results = await runChecks(supervisor, lazyPlugin, { checks, references: new Map() }, options);
  for (const { failure } of results) {
    if (!failure || !isOutcomeInCategory("harness", failure.outcome)) continue;
    throw new RefusedError(`Cannot run ${pluginName}: ${failure.reason}`);
  }
  const [recordedScores, scores] = [readCheckResults(run, pluginName), results]
    .map((checkResults) => computeScorecard([], { checks }, checkResults).checks);
  return scores.filter(({ passed }, index) => passed !== recordedScores[index].passed).map(({ check, passed }) =>
    `${pluginName}: with --plugin, the check ${check.name} ${passed ? "passes" : "fails"}, unlike in the record`
  );
}
