// Writes the files that follow from a whole class's grades: gradebook.csv, changes.csv and feedback.zip.
import { join } from "node:path";
import { Zip, ZipDeflate } from "fflate";
import * as v from "valibot";
import { formatCsv } from "../base/csv.ts";
import { escapeToSingleLine } from "../base/escape.ts";
import { formatCount } from "../base/format.ts";
import { writeAll } from "../base/print.ts";
import type { StoredRun } from "../records/stored_run.ts";
import { formatGradebook, listMissingStudents, type Roster, rosterSchema } from "./gradebook.ts";
import { writeProtectedFile } from "./protected_file.ts";
import { computeGradeRows, type GradeRow } from "./write_grades.ts";

export const GRADEBOOK_FILE = "gradebook.csv";
const CHANGES_FILE = "changes.csv";
const FEEDBACK_ZIP_FILE = "feedback.zip";
/** A shard has only some of the grades, so it stores its CourseInputs in this file for `merge`. */
const INPUTS_FILE = "course_inputs.json";
/** A fixed time makes the zip the same in every run. */
const ZIP_ENTRY_TIME = new Date(2000, 0, 1);

const comparedGradeSchema = v.object({
  submission: v.string(),
  student: v.string(),
  score: v.nullable(v.number()),
  points: v.nullable(v.number()),
  adjustment: v.string(),
  /** The hash of the submission's files. */
  sha256: v.nullable(v.string()),
  entry: v.string(),
});
const courseInputsSchema = v.object({
  roster: v.optional(rosterSchema),
  /** The grades of the run that `--from` names. */
  previousGrades: v.optional(v.array(comparedGradeSchema)),
});

type ComparedGrade = v.InferOutput<typeof comparedGradeSchema>;
export type CourseInputs = v.InferOutput<typeof courseInputsSchema>;

export interface CourseResults {
  /** Lines for the terminal. */
  lines: string[];
  /** The roster's students who submitted nothing. */
  missing?: string[];
}

export function readCourseInputs(shard: StoredRun): CourseInputs {
  return shard.hasFile(INPUTS_FILE) ? shard.readJson(INPUTS_FILE, courseInputsSchema) : {};
}

export function listComparedGrades(run: StoredRun, rows: GradeRow[] = computeGradeRows(run)): ComparedGrade[] {
  const hashes = new Map(run.record.plugins.map(({ name, sha256 }) => [escapeToSingleLine(name), sha256]));
  return rows.map(({ submission, score, points, course: { student = "", entry = "", adjustment = "" } = {} }) => (
    { submission, student, score, points, adjustment, entry, sha256: hashes.get(submission) ?? null }
  ));
}

/** Call this after the feedback files are written. `formatPath` formats the name of a file of the run for the terminal. */
export function writeCourseFiles(
  run: StoredRun,
  rows: GradeRow[],
  inputs: CourseInputs,
  formatPath: (name: string) => string,
): CourseResults {
  const { roster, previousGrades } = inputs;
  const lines: string[] = [];
  const { shard } = run.record.settings;
  if (shard) Deno.writeTextFileSync(join(run.directory, INPUTS_FILE), JSON.stringify(inputs));
  if (shard && shard.count > 1) return { lines };
  if (run.record.grading?.exportFormat) {
    writeFeedbackZip(run, rows);
    lines.push(`Feedback to upload: ${formatPath(FEEDBACK_ZIP_FILE)}`);
  }
  if (previousGrades) {
    const changeCount = writeChanges(run.directory, previousGrades, listComparedGrades(run, rows));
    lines.push(`${formatCount(changeCount, "grade")} changed: ${formatPath(CHANGES_FILE)}`);
  }
  if (!roster) return { lines };
  return { lines: [...lines, ...writeGradebook(run, rows, roster, formatPath)], missing: listMissingStudents(roster) };
}

function* writeGradebook(
  run: StoredRun,
  rows: GradeRow[],
  roster: Roster,
  formatPath: (name: string) => string,
): Generator<string> {
  const students = roster.students.map((student) => ({
    ...student,
    submission: student.submission && escapeToSingleLine(student.submission),
  }));
  const grades = new Map(rows.map((row) => [row.submission, row]));
  writeProtectedFile(run.directory, GRADEBOOK_FILE, formatGradebook({ ...roster, students }, grades));
  const hasMaximum = students.some(({ maxGrade }) => maxGrade !== undefined);
  yield `Gradebook${hasMaximum ? "" : " (in the suite's points, because the roster has no maximum)"}: ${
    formatPath(GRADEBOOK_FILE)
  }`;
  const missingStudents = listMissingStudents(roster);
  if (missingStudents.length > 0) yield `Submitted nothing: ${escapeToSingleLine(missingStudents.join("; "))}`;
  const unlistedNames = new Set(grades.keys()).difference(new Set(students.map(({ submission }) => submission)));
  if (unlistedNames.size > 0) yield `Not in the roster: ${[...unlistedNames].join("; ")}`;
}

/** Writes a row for each submission whose score or points differ, and returns their number. */
function writeChanges(directory: string, previousGrades: ComparedGrade[], currentGrades: ComparedGrade[]): number {
  // A student's name, and so the submission's, can change between two exports.
  const getKey = ({ student, submission }: ComparedGrade): string =>
    student ? `student ${student}` : `name ${submission}`;
  const [previousByKey, currentByKey] = [previousGrades, currentGrades]
    .map((grades) => new Map(grades.map((grade) => [getKey(grade), grade])));
  const subtract = (a?: number | null, b?: number | null): number | null =>
    typeof a === "number" && typeof b === "number" ? Number((a - b).toFixed(10)) : null;
  const rows = [...new Set([...currentByKey.keys(), ...previousByKey.keys()])].flatMap((key) => {
    const [previous, current] = [previousByKey.get(key), currentByKey.get(key)];
    if (previous && current && previous.score === current.score && previous.points === current.points) return [];
    const { submission, student } = current ?? previous!;
    const cells = (["score", "points"] as const).flatMap((column) => [
      previous?.[column] ?? null,
      current?.[column] ?? null,
      subtract(current?.[column], previous?.[column]),
    ]);
    return [[submission, student, ...cells, describeChange(previous, current)]];
  });
  const header = "row submission student previous_score score score_change previous_points points points_change reason";
  const text = formatCsv(header.split(" "), rows.map((row, index) => [index + 1, ...row]));
  Deno.writeTextFileSync(join(directory, CHANGES_FILE), text);
  return rows.length;
}

function describeChange(previous?: ComparedGrade, current?: ComparedGrade): string {
  if (!previous || !current) return previous ? "removed" : "new";
  if (previous.adjustment !== current.adjustment) return "adjusted";
  return previous.sha256 !== current.sha256 || previous.entry !== current.entry ? "files changed" : "regraded";
}

function writeFeedbackZip(run: StoredRun, rows: GradeRow[]): void {
  using file = Deno.createSync(join(run.directory, FEEDBACK_ZIP_FILE));
  const zip = new Zip((error, chunk) => {
    if (error) throw error;
    writeAll(file, chunk);
  });
  const prefixes = new Map(
    run.record.grading!.submissions.map(({ name, uploadPrefix }) => [escapeToSingleLine(name), uploadPrefix]),
  );
  for (const { submission, feedback, score } of rows) {
    // A student gets no feedback until the instructor has decided the score.
    for (const extension of score === null ? [] : ["txt", "html"]) {
      const path = feedback.replace(/txt$/, extension);
      if (!run.hasFile(path)) continue;
      const prefix = prefixes.get(submission);
      const entry = new ZipDeflate(prefix ? `${prefix}feedback.${extension}` : path.slice("feedback/".length), {
        level: 1,
      });
      entry.mtime = ZIP_ENTRY_TIME;
      zip.add(entry);
      entry.push(run.readFile(path), true);
    }
  }
  zip.end();
}
