// Reads the file of `--adjustments`: overrides, penalties, and the instructor's choices of entry file.
import { InputError } from "../base/errors.ts";
import { formatSuggestion } from "../base/suggest.ts";
import type { Adjustment } from "../schema/grading_record.ts";
import type { ExportedSubmission } from "./course_export.ts";
import { normalizeCell, parseDecimal, readCsvTable } from "./csv_table.ts";
import { applyLateAdjustment } from "./inherit_adjustments.ts";

const KEY_COLUMNS = ["student", "submission"];
const VALUE_COLUMNS = ["score", "points", "penalty", "entry", "note"];
/** The row with this key applies its penalty to every late submission whose own row sets none. */
const LATE_KEY = "(late)";

/**
 * Returns the adjustments by submission name. Any cell that could be misread is an InputError.
 *
 * @param onLateAdjustment Receives the `(late)` row, which the result has applied only to `submissions`.
 */
export function readAdjustments(
  path: string,
  submissions: ExportedSubmission[],
  onLateAdjustment?: (adjustment: Adjustment) => void,
): Map<string, Adjustment> {
  const { rows, headerIndex, columns } = readCsvTable(path, "the adjustments", KEY_COLUMNS);
  const knownColumns = [...KEY_COLUMNS, ...VALUE_COLUMNS];
  columns.forEach((column, index) => {
    const header = rows[headerIndex][index];
    if (column && !knownColumns.includes(column)) {
      throw new InputError(`${path}: unknown column "${header}". ${formatSuggestion(column, knownColumns)}`);
    }
    if (column && columns.indexOf(column) !== index) {
      throw new InputError(`${path}: the column "${header}" is repeated`);
    }
  });

  const adjustments = new Map<string, Adjustment>();
  rows.forEach((row, rowIndex) => {
    if (rowIndex <= headerIndex || row.join("").trim() === "") return;
    try {
      const unlabeledCell = row.find((cell, index) => cell.trim() && !columns[index]);
      if (unlabeledCell) throw new InputError(`"${unlabeledCell}" is in a column that has no name`);
      const readCell = (column: string): string | undefined => row[columns.indexOf(column)]?.trim() || undefined;
      const adjustment = parseAdjustment(readCell);
      const name = findSubmissionName(KEY_COLUMNS.flatMap((column) => readCell(column) ?? []), submissions);
      if (adjustments.has(name)) throw new InputError(`${name} already has a row: combine the two`);
      if (name === LATE_KEY && (adjustment.score ?? adjustment.points ?? adjustment.entry) !== undefined) {
        throw new InputError(`${LATE_KEY} takes only a penalty and a note`);
      }
      adjustments.set(name, adjustment);
    } catch (error) {
      throw error instanceof InputError ? new InputError(`${path}, row ${rowIndex + 1}: ${error.message}`) : error;
    }
  });

  const lateAdjustment = adjustments.get(LATE_KEY);
  adjustments.delete(LATE_KEY);
  if (lateAdjustment) onLateAdjustment?.(lateAdjustment);
  applyLateAdjustment(adjustments, lateAdjustment, submissions);
  return adjustments;
}

function parseAdjustment(readCell: (column: string) => string | undefined): Adjustment {
  function readNumber(column: "score" | "points" | "penalty"): number | undefined {
    const text = readCell(column);
    if (text === undefined) return;
    const isPercentage = column !== "points" && text.endsWith("%");
    const value = isPercentage ? parseDecimal(text.slice(0, -1).trim()) / 100 : parseDecimal(text);
    // A penalty of 1 could mean one point, 1% or 100%.
    if (column === "points" ? value >= 0 : column === "penalty" && !isPercentage ? value < 1 : value <= 1) return value;
    const expected = column === "points"
      ? "a number such as 7.5"
      : "a percentage such as 10%, or a fraction such as 0.1";
    throw new InputError(`${column} is "${text}", but must be ${expected}`);
  }
  const [score, points, penalty] = (["score", "points", "penalty"] as const).map(readNumber);
  if (score !== undefined && points !== undefined) throw new InputError("set either score or points, not both");
  return { score, points, penalty, entry: readCell("entry"), note: readCell("note") };
}

/** Each of `keys` must be the id, the email address or the name of the same submission. */
function findSubmissionName(keys: string[], submissions: ExportedSubmission[]): string {
  if (keys.length === 0) throw new InputError("it names no student or submission");
  if (keys.every((key) => normalizeCell(key) === LATE_KEY)) return LATE_KEY;
  const matches = submissions.filter(({ name, student, email }) =>
    keys.every((key) => [name, student, email].map((each) => normalizeCell(each)).includes(normalizeCell(key)))
  );
  const match = matches.length === 1 ? matches[0] : matches.find(({ name }) => keys.includes(name));
  if (match) return match.name;
  const keyList = keys.map((key) => `"${key}"`).join(" and ");
  if (matches.length > 1) throw new InputError(`${keyList} could mean ${matches.map(({ name }) => name).join(" or ")}`);
  throw new InputError(`no submission matches ${keyList}. Copy the student or submission cell of grades.csv`);
}
