import type { Rubric } from "../schema/rubric_schema.ts";
import { getMetric, type ScenarioScore } from "./score_rubric.ts";

/** An element of `leaderboard` in Gradescope's results.json. */
export interface LeaderboardEntry {
  name: string;
  value: number;
  order: "asc" | "desc";
}

/**
 * Returns each metric's mean over the visible scenarios, or nothing unless all of them succeeded. Students see these
 * values, so hidden scenarios are used only if there are no visible ones, and then with two significant digits.
 */
export function computeLeaderboard(attempts: ScenarioScore[], columns: Rubric["leaderboard"]): LeaderboardEntry[] {
  const visibleAttempts = attempts.filter(({ scenario }) => !scenario.hidden);
  const [rankedAttempts, digitCount] = visibleAttempts.length > 0 ? [visibleAttempts, 6] : [attempts, 2];
  if (rankedAttempts.some(({ receipt }) => receipt.outcome !== "success")) return [];
  return columns.flatMap(({ metric, direction }): LeaderboardEntry[] => {
    const values = rankedAttempts.flatMap(({ receipt }) => getMetric(receipt, metric) ?? []);
    if (values.length === 0) return [];
    const value = Number((values.reduce((a, b) => a + b) / values.length).toPrecision(digitCount));
    return [{ name: metric, value, order: direction === "minimize" ? "asc" : "desc" }];
  });
}
