// Converts receipts and check results to points. `check`, `run`, `grade` and `handout` all score with this.
import { listFailedCases } from "../records/compare_outputs.ts";
import { isOutcomeInCategory } from "../schema/outcomes.ts";
import type { Receipt } from "../schema/receipt.ts";
import { type Check, type CheckResult, type Criterion, type Rubric, SUCCESS_METRIC } from "../schema/rubric_schema.ts";
import type { Scenario } from "../schema/scene_schema.ts";

const DEFAULT_CRITERIA: Criterion[] = [{ metric: SUCCESS_METRIC, weight: 1 }];

export interface Points {
  points: number;
  maxPoints: number;
}

export interface CriterionScore extends Points {
  criterion: Criterion;
  /** The metric's value, or null if the episode has none. */
  value: number | null;
}

export interface ScenarioScore extends Points {
  scenario: Scenario;
  receipt: Receipt;
  criteria: CriterionScore[];
}

export interface CheckScore extends Points {
  check: Check;
  result: CheckResult;
  passed: boolean;
}

export interface Scorecard extends Points {
  /** One for each scenario, in the suite's order. */
  attempts: ScenarioScore[];
  checks: CheckScore[];
  succeeded: number;
  /** From 0 to 1. Null if an episode or a check ended with an outcome that the plugin did not cause. */
  score: number | null;
}

export function computeScorecard(
  episodes: Pick<ScenarioScore, "scenario" | "receipt">[],
  rubric: Pick<Rubric, "criteria" | "checks"> | undefined,
  checkResults: CheckResult[],
): Scorecard {
  const attempts = episodes.map(({ scenario, receipt }) =>
    scoreScenario(scenario, receipt, scenario.criteria ?? rubric?.criteria ?? DEFAULT_CRITERIA)
  );
  const checks = rubric?.checks.map((check) => scoreCheck(check, checkResults)) ?? [];
  const { points, maxPoints } = sumPoints([...attempts, ...checks]);
  const hasHarnessFailure = [...attempts.map(({ receipt }) => receipt), ...checks.map(({ result }) => result.failure)]
    .some((termination) => termination && isOutcomeInCategory("harness", termination.outcome));
  return {
    attempts,
    checks,
    succeeded: attempts.filter(({ receipt }) => receipt.outcome === "success").length,
    points,
    maxPoints,
    score: hasHarnessFailure ? null : roundScore(points / maxPoints),
  };
}

export function sumPoints(items: Points[]): Points {
  const sumField = (key: keyof Points): number => roundScore(items.reduce((sum, item) => sum + item[key], 0));
  return { points: sumField("points"), maxPoints: sumField("maxPoints") };
}

/** Returns the points of each check, and of each criterion's metric summed over the scenarios. They add up to the total. */
export function listItemPoints({ attempts, checks }: Scorecard): (Points & { name: string })[] {
  const scoresByMetric = Map.groupBy(attempts.flatMap(({ criteria }) => criteria), ({ criterion }) => criterion.metric);
  return [
    ...[...scoresByMetric].map(([metric, scores]) => ({ name: `criterion:${metric}`, ...sumPoints(scores) })),
    ...checks.map(({ check, points, maxPoints }) => ({ name: `check:${check.name}`, points, maxPoints })),
  ];
}

export function getMetric({ metrics }: Receipt, name: string): number | null {
  return Object.hasOwn(metrics, name) ? metrics[name] ?? null : null;
}

/** Removes floating-point rounding error, so that 0.1 + 0.2 points are 0.3. */
export function roundScore(value: number): number {
  return Number(value.toPrecision(12));
}

function scoreScenario(scenario: Scenario, receipt: Receipt, criteria: Criterion[]): ScenarioScore {
  const totalWeight = criteria.reduce((sum, { weight }) => sum + weight, 0);
  const scores = criteria.map((criterion): CriterionScore => {
    const value = getMetric(receipt, criterion.metric);
    const maxPoints = scenario.weight * criterion.weight / totalWeight;
    const credit = receipt.outcome === "success" ? computeCredit(criterion, value) : 0;
    return { criterion, value, points: credit * maxPoints, maxPoints };
  });
  const points = scores.reduce((sum, { points }) => sum + points, 0);
  const hasFullCredit = scores.every(({ points, maxPoints }) => points === maxPoints);
  return {
    scenario,
    receipt,
    criteria: scores,
    points: hasFullCredit ? scenario.weight : points,
    maxPoints: scenario.weight,
  };
}

/** Returns the fraction of its weight that a criterion earns in a successful episode. */
function computeCredit({ full, zero }: Criterion, value: number | null): number {
  if (full === undefined || zero === undefined) return 1;
  return value === null ? 0 : Math.min(1, Math.max(0, (value - zero) / (full - zero)));
}

function scoreCheck(check: Check, results: CheckResult[]): CheckScore {
  const result = results.find((candidate) => candidate.check === check.name) ?? {
    check: check.name,
    inputsSha256: "",
    calls: [],
    hints: [],
    failure: { outcome: "harness-error", reason: `The run has no result for the check ${check.name}` },
  };
  const passed = !result.failure && listFailedCases(check, result).length === 0;
  return { check, result, passed, points: passed ? check.weight : 0, maxPoints: check.weight };
}
