import { escapeToSingleLine } from "../../base/escape.ts";
import { iterateGrades } from "../../grading/grades.ts";
import { formatScorecard, toPointsJson } from "../../grading/scorecard_listing.ts";
import { StoredRun } from "../../records/stored_run.ts";
import type { PluginSummary } from "../../schema/receipt.ts";

/** Returns each plugin's points, as a table and added to its summary. A plugin that lacks an episode has none. */
export function listPoints(runDirectory: string, summaries: PluginSummary[]): { tables: string[]; results: object[] } {
  const grades = new Map(iterateGrades(new StoredRun(runDirectory)).map((grade) => [grade.submission, grade]));
  return {
    tables: summaries.flatMap(({ plugin }) => grades.get(plugin) ?? [])
      .map((grade) => `${formatScorecard(grade, escapeToSingleLine(grade.submission))}\n`),
    results: summaries.map((summary) => {
      const grade = grades.get(summary.plugin);
      return { ...summary, ...grade && toPointsJson(grade) };
    }),
  };
}
