// The points that `check`, `run` and `handout` print.
import { formatTable } from "../base/format.ts";
import { describeCheck, formatPoints, roundPoints } from "./describe_scores.ts";
import { listItemPoints, type Points, type Scorecard } from "./score_rubric.ts";

/** With more criteria than this in all scenarios together, the table has one row for each metric. */
const MAX_LISTED_CRITERIA = 60;

/** Formats a table with one row for each criterion of each scenario and for each check, and then the total. */
export function formatScorecard(scorecard: Scorecard, totalLabel: string): string {
  const { attempts, checks } = scorecard;
  const formatFraction = ({ points, maxPoints }: Points): string => `${roundPoints(points)}/${roundPoints(maxPoints)}`;
  let rows = attempts.flatMap(({ scenario, receipt: { outcome }, criteria }) =>
    criteria.map((score) => {
      const { criterion: { metric, full, zero }, value } = score;
      const result = outcome !== "success" || full === undefined
        ? outcome
        : `${value === null ? "no value" : Number(value.toPrecision(4))} (full credit at ${full}, none at ${zero})`;
      return [scenario.name, metric, formatFraction(score), result];
    })
  );
  if (rows.length > MAX_LISTED_CRITERIA) {
    rows = listItemPoints({ ...scorecard, checks: [] })
      .map((item) => ["all scenarios", item.name.replace("criterion:", ""), formatFraction(item), ""]);
  }
  const checkRows = checks.map((score) => [
    "check",
    score.check.name,
    formatFraction(score),
    `${score.passed ? "passed: " : ""}${describeCheck(score).summary}`,
  ]);
  const total = scorecard.score === null ? "no score" : formatPoints(scorecard);
  return `${formatTable(["part", "item", "points", "result"], [...rows, ...checkRows])}\n${totalLabel}: ${total}.`;
}

/** Returns the points as `--json` prints them. */
export function toPointsJson(scorecard: Scorecard): object {
  const { points, maxPoints, score } = scorecard;
  return { points, maxPoints, score, items: listItemPoints(scorecard) };
}
