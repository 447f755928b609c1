// Fills in one column of a Canvas gradebook, a Moodle grading worksheet or a Moodle gradebook export.
import { stringify } from "csv-stringify/sync";
import * as v from "valibot";
import { InputError } from "../base/errors.ts";
import type { CourseExport, ExportedSubmission } from "./course_export.ts";
import { type CsvTable, normalizeCell, parseDecimal, readCsvTable } from "./csv_table.ts";

/** The columns whose values mean the same outside the course system. */
const PORTABLE_ID_COLUMNS = ["SIS User ID", "SIS Login ID", "ID number", "Email address", "Username"];
const ID_COLUMNS = ["ID", "Identifier", ...PORTABLE_ID_COLUMNS];
const NAME_COLUMNS = ["Student", "Full name", "FirstName", "First name", "LastName", "Last name", "Surname"];
/** An assignment's column: "Title (id)" in Canvas, and "Grade" or "Assignment: Title (Real)" in Moodle. */
const ASSIGNMENT_COLUMN = /^(.+) \(\d+\)$|^grade$|^assignment: (.+) \(real\)$/;
/** Canvas's marks for a student who is excused, and for one who does not have the assignment. */
const EXEMPT_CELL = /^(EX|N\/A)$/i;

/** A roster that has been matched with a class. A shard stores it for `merge`. */
export const rosterSchema = v.object({
  rows: v.array(v.array(v.string())),
  delimiter: v.string(),
  lineEnding: v.string(),
  hasByteOrderMark: v.boolean(),
  columnIndex: v.pipe(v.number(), v.integer(), v.minValue(0), v.maxValue(100_000)),
  students: v.array(v.object({
    rowIndex: v.number(),
    label: v.string(),
    submission: v.optional(v.string()),
    /** The column's maximum, as the roster writes it. Without one, the cell gets the suite's points. */
    maxGrade: v.optional(v.string()),
  })),
});

export type Roster = v.InferOutput<typeof rosterSchema>;

/** @throws {InputError} If the column or a student's row is ambiguous, or no submission has a row. */
export function readRoster(path: string, columnName: string | undefined, courseExport: CourseExport): Roster {
  const table = readCsvTable(path, "the roster", ID_COLUMNS);
  const { rows, headerIndex, columns, delimiter, lineEnding, hasByteOrderMark } = table;
  const columnIndex = findGradeColumn(path, table, columnName);
  const readCells = (row: string[], names: string[]): string[] =>
    names.flatMap((name) => row[columns.indexOf(normalizeCell(name))]?.trim() || []);
  const pointsRow = rows.find((row) => row.some((cell) => normalizeCell(cell) === "points possible"));
  if (!pointsRow && /\(\d+\)$/.test(columns[columnIndex])) {
    throw new InputError(`${path} lacks Canvas's row "Points Possible", by which scores are scaled. Export it again`);
  }

  // Canvas's ID and Moodle's participant number mean nothing in another system.
  const { format } = courseExport;
  const readKeys = (row: string[]): string[] => {
    if (format === "canvas") return readCells(row, ["ID"]);
    if (format !== "moodle") return readCells(row, format ? [...PORTABLE_ID_COLUMNS, "Identifier"] : ID_COLUMNS);
    if (!columns.includes("identifier")) return [readCells(row, NAME_COLUMNS).join(" ")];
    return readCells(row, ["Identifier"]).map((cell) => cell.replace(/^\D+/, ""));
  };
  const submissionsByKey = Map.groupBy(
    courseExport.submissions.flatMap((submission) =>
      listKeys(submission).map((key) => ({ key, name: submission.name }))
    ),
    ({ key }) => key,
  );
  const hasNameColumn = NAME_COLUMNS.some((name) => columns.includes(normalizeCell(name)));
  const rowIndexBySubmission = new Map<string, number>();
  const students = rows.flatMap((row, rowIndex) => {
    const [id] = readCells(row, ID_COLUMNS);
    const fullName = readCells(row, NAME_COLUMNS).join(" ");
    const isHeader = normalizeCell(row.join()) === normalizeCell(rows[headerIndex].join());
    if (rowIndex <= headerIndex || row === pointsRow || isHeader || !id) return [];
    // A row of totals or a remark has text in only one of the columns that identify a student.
    if (!/\d/.test(id) && !fullName && hasNameColumn) return [];
    const createError = (cause: string): InputError => new InputError(`${path}, row ${rowIndex + 1}: ${cause}`);
    if (/^\d+([.,]\d+(e\+?\d+)?|([., '\u00a0]\d{3})+([.,]\d+)?)$/i.test(id)) {
      throw createError(`a spreadsheet has reformatted the id "${id}". Use the file as it was exported`);
    }
    const names = [
      ...new Set(
        readKeys(row).flatMap((key) => submissionsByKey.get(normalizeCell(key)) ?? []).map(({ name }) => name),
      ),
    ];
    if (names.length > 1) throw createError(`it matches more than one submission: ${names.join(", ")}`);
    const [submission] = names;
    if (rowIndexBySubmission.has(submission)) {
      throw createError(`row ${rowIndexBySubmission.get(submission)! + 1} also matches ${submission}`);
    }
    if (submission) rowIndexBySubmission.set(submission, rowIndex);
    const maxGrade = pointsRow
      ? pointsRow[columnIndex]?.trim() ?? ""
      : columns.includes("maximum grade")
      ? readCells(row, ["Maximum grade"])[0] ?? ""
      : undefined;
    if (submission && maxGrade !== undefined && !(parseDecimal(maxGrade) > 0)) {
      throw new InputError(
        `${path}: the maximum of "${rows[headerIndex][columnIndex]}" is "${maxGrade}", not a positive number`,
      );
    }
    return [{ rowIndex, label: `${fullName} (${id})`.trim(), submission, maxGrade }];
  });
  if (rowIndexBySubmission.size === 0) {
    throw new InputError(
      `No row of ${path} has the id of a submission. Export both from the same course and assignment`,
    );
  }
  return { rows, delimiter, lineEnding, hasByteOrderMark, columnIndex, students };
}

/** Returns the roster with each score filled in. Every other cell is unchanged, including that of an unscored student. */
export function formatGradebook(
  { rows, delimiter, lineEnding, hasByteOrderMark, columnIndex, students }: Roster,
  grades: Map<string, { score: number | null; points: number | null }>,
): string {
  const filledRows = rows.map((row) => [...row]);
  for (const { rowIndex, submission, maxGrade } of students) {
    const { score = null, points = null } = submission !== undefined && grades.get(submission) || {};
    const row = filledRows[rowIndex];
    if (score === null || points === null || !row || EXEMPT_CELL.test(row[columnIndex]?.trim() ?? "")) continue;
    const grade = (maxGrade === undefined ? points : score * parseDecimal(maxGrade)).toFixed(2);
    while (row.length < columnIndex) row.push("");
    row[columnIndex] = maxGrade?.includes(",") ? grade.replace(".", ",") : grade;
  }
  return stringify(filledRows, {
    delimiter,
    record_delimiter: lineEnding,
    bom: hasByteOrderMark,
    quoted_match: /[\r\n]/,
  });
}

/** Lists the roster's students who submitted nothing, except exempt ones. */
export function listMissingStudents({ rows, columnIndex, students }: Roster): string[] {
  return students.filter(({ submission, rowIndex }) =>
    submission === undefined && !EXEMPT_CELL.test(rows[rowIndex]?.[columnIndex]?.trim() ?? "")
  ).map(({ label }) => label);
}

function listKeys({ name, student, email, fullName }: ExportedSubmission): string[] {
  const keys = student ? [student, email, fullName] : [name, name.replace(/\.(tar\.gz|\w+)$/, "")];
  return keys.flatMap((key) => key ? normalizeCell(key) : []);
}

/** `columnName` is a whole heading, or an assignment's title. It is optional if the roster has one assignment. */
function findGradeColumn(path: string, { rows, headerIndex, columns }: CsvTable, columnName?: string): number {
  const assignmentIndices = [...columns.keys()].filter((index) => ASSIGNMENT_COLUMN.test(columns[index]));
  const name = normalizeCell(columnName);
  const matches = columnName === undefined
    ? assignmentIndices
    : [...columns.keys()].filter((index) =>
      [columns[index], ...ASSIGNMENT_COLUMN.exec(columns[index]) ?? []].includes(name)
    );
  const isIdentityColumn = [...ID_COLUMNS, ...NAME_COLUMNS].map(normalizeCell).includes(name);
  if (matches.length === 1 && !isIdentityColumn) return matches[0];
  const headings = (assignmentIndices.length > 0 ? assignmentIndices : [...columns.keys()])
    .map((index) => `"${rows[headerIndex][index]}"`).join(", ");
  const cause = columnName === undefined
    ? "Cannot tell which column to fill in"
    : `"${columnName}" is not exactly one assignment's column`;
  throw new InputError(`${cause} in ${path}. Pass --column with one of: ${headings}`);
}
