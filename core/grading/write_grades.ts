import { isOutcomeInCategory } from "../schema/outcomes.ts";
import { formatCsv } from "../base/csv.ts";
import { escapeToSingleLine } from "../base/escape.ts";
import { countDeniedAccesses } from "../records/access_files.ts";
import { toSafeFileName, writeEpisodeFile } from "../records/episode_files.ts";
import type { StoredRun } from "../records/stored_run.ts";
import { createFeedback } from "./feedback.ts";
import { type FinalGrade, formatAdjustment, iterateFinalGrades } from "./final_grades.ts";
import type { Grade } from "./grades.ts";
import { writeProtectedFile } from "./protected_file.ts";
import { listItemPoints, type Points } from "./score_rubric.ts";

export const GRADES_FILE = "grades.csv";
const COLUMNS = ["submission", "succeeded", "attempted", "score", "points", "failures", "cause", "feedback"] as const;
const COURSE_COLUMNS = ["student", "entry", "late", "adjustment"] as const;

/** A row of grades.csv. */
export interface GradeRow {
  submission: string;
  succeeded: number;
  attempted: number;
  score: number | null;
  points: number | null;
  failures: string;
  /** Why the submission could not run, or else its first error. The text may come from a hidden scenario. */
  cause: string;
  feedback: string;
  /** Absent if run.json has no `grading`. The grades.csv of such a run lacks these columns, and must still replay. */
  course?: Record<typeof COURSE_COLUMNS[number], string>;
  /** The points of each criterion and check, each of which has a column. Empty if the run has no rubric. */
  items: (Points & { name: string })[];
  /** The number of denied accesses. Absent if the run has no access record. */
  denied?: number;
}

/** Writes grades.csv, the feedback and Gradescope's files from a run's receipts. */
export function writeGrades(run: StoredRun): GradeRow[] {
  const writeRunFile = (file: string, text: string): void =>
    writeEpisodeFile(run.directory, file, new TextEncoder().encode(text));
  const rows = computeGradeRows(run, (grade, stem) => {
    const { text, gradescope } = createFeedback(grade, run);
    writeRunFile(`feedback/${stem}.txt`, `${text}\n`);
    if (gradescope) writeRunFile(`gradescope/${stem}/results.json`, `${JSON.stringify(gradescope, null, 2)}\n`);
  });
  writeProtectedFile(run.directory, GRADES_FILE, formatGradesCsv(rows));
  return rows;
}

/** Returns the rows in the order of the run's plugins. `onGrade` receives each grade and the stem of its file names. */
export function computeGradeRows(run: StoredRun, onGrade?: (grade: Grade, stem: string) => void): GradeRow[] {
  const names = run.record.plugins.map(({ name }) => name);
  const getFileStem = createFileStemLookup(names);
  const rows = new Map<string, GradeRow>();
  for (const grade of iterateFinalGrades(run)) {
    onGrade?.(grade, getFileStem(grade.submission));
    const denied = run.record.access && countDeniedAccesses(run, grade.submission);
    rows.set(grade.submission, { ...createGradeRow(grade, getFileStem(grade.submission)), denied });
  }
  return names.flatMap((name) => rows.get(name) ?? []);
}

export function formatGradesCsv(rows: GradeRow[]): string {
  // A byte-order mark becomes part of the first column's name, so the first column is one that no script needs.
  const courseColumns = rows[0]?.course ? COURSE_COLUMNS : [];
  const accessColumns = rows[0]?.denied === undefined ? [] : ["denied"] as const;
  const header = [
    "row",
    ...COLUMNS,
    ...courseColumns,
    ...accessColumns,
    ...rows[0]?.items.map(({ name }) => name) ?? [],
  ];
  return formatCsv(
    header,
    rows.map((row, index) => [
      index + 1,
      ...COLUMNS.map((column) => row[column]),
      ...courseColumns.map((column) => row.course![column]),
      ...accessColumns.map((column) => row[column]!),
      ...row.items.map(({ points }) => row.score === null ? null : points),
    ]),
  );
}

function createGradeRow(grade: FinalGrade, stem: string): GradeRow {
  const { submission, succeeded, attempts, score, points, submissionRecord } = grade;
  const failures = attempts.map(({ receipt }) => receipt).filter(({ outcome }) => outcome !== "success");
  const cause = failures.find(({ outcome }) => isOutcomeInCategory("harness", outcome)) ??
    grade.checks.map(({ result }) => result.failure).find((failure) =>
      failure && isOutcomeInCategory("harness", failure.outcome)
    ) ??
    failures.find(({ outcome }) => !isOutcomeInCategory("task", outcome));
  return {
    submission: escapeToSingleLine(submission),
    succeeded,
    attempted: attempts.length,
    score,
    points: score === null ? null : points,
    failures: [...Map.groupBy(failures, ({ outcome }) => outcome)].map(([outcome, group]) =>
      `${group.length} ${outcome}`
    )
      .join(", "),
    cause: escapeToSingleLine(grade.question ?? cause?.reason ?? "").slice(0, 300).toWellFormed(),
    feedback: `feedback/${stem}.txt`,
    course: submissionRecord && {
      student: escapeToSingleLine(submissionRecord.student ?? ""),
      entry: escapeToSingleLine(submissionRecord.entry ?? ""),
      late: submissionRecord.late ? "true" : "",
      adjustment: escapeToSingleLine(formatAdjustment(submissionRecord.adjustment)),
    },
    items: grade.rubric ? listItemPoints(grade) : [],
  };
}

/** A stem is the submission's name, by which a course system identifies it, if that is a safe and unique file name. */
export function createFileStemLookup(names: string[]): (name: string) => string {
  const foldCase = (name: string): string => name.normalize().toLowerCase();
  const namesByFoldedName = Map.groupBy(names, foldCase);
  return (name) =>
    /^(?![. -])[^\p{C}/\\:*?"<>|~]{1,200}$/u.test(name) && new TextEncoder().encode(name).length <= 200 &&
      namesByFoldedName.get(foldCase(name))!.length === 1
      ? name
      : toSafeFileName(name);
}
