import { formatCount, formatTable } from "../base/format.ts";
import { escapeToSingleLine } from "../base/escape.ts";
import { printDiagnostic } from "../base/print.ts";
import { computeExitStatus } from "../records/exit_status.ts";
import type { PluginSummary } from "../schema/receipt.ts";
import { roundPoints } from "./describe_scores.ts";
import type { GradeRow } from "./write_grades.ts";

const MAX_LISTED_ROWS = 40;

/** Formats a table of all rows. If there are too many, it has only those with a `cause`, unscored ones first. */
export function formatGradeListing(rows: GradeRow[]): string {
  const rowsWithErrors = rows.filter(({ cause }) => cause).sort((a, b) => +(b.score === null) - +(a.score === null));
  const listedRows = rows.length <= MAX_LISTED_ROWS ? rows : rowsWithErrors;
  const formatPercent = (score: number | null): string => score === null ? "-" : `${(100 * score).toFixed(1)}%`;
  const cells = listedRows.slice(0, MAX_LISTED_ROWS).map((
    { submission, score, succeeded, attempted, failures, cause },
  ) => [
    submission,
    formatPercent(score),
    `${succeeded}/${attempted}`,
    cause ? `${failures && `${failures}: `}${cause.length > 100 ? `${cause.slice(0, 99)}…` : cause}` : failures,
  ]);
  const lines = cells.length > 0 ? [formatTable(["submission", "score", "succeeded", "failures"], cells)] : [];
  if (listedRows.length > MAX_LISTED_ROWS) {
    lines.push(`… and ${listedRows.length - MAX_LISTED_ROWS} more with an error`);
  }
  lines.push(...formatItemMeans(rows));
  const scores = rows.flatMap(({ score }) => score ?? []);
  const meanClause = scores.length > 0
    ? `, with a mean score of ${formatPercent(scores.reduce((a, b) => a + b) / scores.length)}`
    : "";
  return [...lines, "", `Graded ${scores.length} of ${formatCount(rows.length, "submission")}${meanClause}.`].join("\n")
    .trimStart();
}

/** Returns the lines of a table of the class's results for each criterion and check, if the run has a rubric. */
function formatItemMeans(rows: GradeRow[]): string[] {
  const scoredRows = rows.filter(({ score }) => score !== null);
  const cells = scoredRows[0]?.items.map(({ name, maxPoints }, index) => {
    const points = scoredRows.map(({ items }) => items[index].points);
    return [
      name,
      `${roundPoints(points.reduce((a, b) => a + b) / points.length)}/${roundPoints(maxPoints)}`,
      `${points.filter((value) => value === maxPoints).length}/${points.length}`,
    ];
  }) ?? [];
  return cells.length > 0 ? ["", formatTable(["item", "mean points", "with full credit"], cells)] : [];
}

/** Adds each submission's score to its summary, for `--json`. */
export function addScores(summary: PluginSummary[], rows: GradeRow[]): object[] {
  const scores = new Map(rows.map(({ submission, score }) => [submission, score]));
  return summary.map((row) => ({ ...row, score: scores.get(escapeToSingleLine(row.plugin)) }));
}

/** The status is 3 while a submission has no score. A harness failure no longer counts once its score is overridden. */
export function computeGradeExitStatus(summary: PluginSummary[], rows: GradeRow[], minSuccess?: number): number {
  const unscoredCount = rows.filter(({ score }) => score === null).length;
  if (unscoredCount === 0) return computeExitStatus(summary.map((row) => ({ ...row, outcomes: {} })), minSuccess);
  printDiagnostic(
    `No score for ${formatCount(unscoredCount, "submission")}: see the cause column of grades.csv. ` +
      "Fix the cause and add --resume, or set an entry or a score with --adjustments and regrade with --from.",
  );
  return 3;
}
