// The output formats of `trace`. In each function, `steps` are ascending step numbers that count from 1. Columns have
// the same names as in the .npy file.
import { formatCsv } from "../../base/csv.ts";
import { escapeControlCharacters } from "../../base/escape.ts";
import { formatTable } from "../../base/format.ts";
import { createColumnReader, getRowWidth, type NumericTable } from "../../base/npy.ts";

/** Each of these columns starts a phase of the control step, which the table marks with an arrow. */
const PHASE_START_COLUMNS = ["requested", "applied", "time", "error"];
/** The table omits these: `observed.time` repeats the previous step's `time`, and the others are long. */
const EXPORT_ONLY_COLUMNS = ["observed.time", "qpos", "qvel"];

/** Formats a table for a terminal. Each element of an array column, such as each joint, is on a separate line. */
export function formatTraceTable(trace: NumericTable, steps: number[]): string {
  const columns = trace.columns.filter(({ name }) => !EXPORT_ONLY_COLUMNS.includes(name));
  const columnReaders = columns.map(({ name }) => createColumnReader(trace, name));
  const linesPerStep = Math.max(1, ...columns.map(({ size = 1 }) => size));
  const header = columns.map(({ name }) => (PHASE_START_COLUMNS.includes(name) ? `→ ${name}` : name).padStart(7));
  const formatCell = (value: number | undefined, columnIndex: number): string => {
    const { name } = columns[columnIndex];
    const digits = name === "time" || name === "held" ? 3 : 4;
    const text = value === undefined ? "" : name === "accepted" ? (value ? "yes" : "no") : value.toFixed(digits);
    return text.padStart(header[columnIndex].length);
  };
  const rows = steps.flatMap((step, index) => [
    ...index > 0 && step > steps[index - 1] + 1 ? [["…", ...columns.map(() => "")]] : [],
    ...Array.from({ length: linesPerStep }, (_, lineIndex) => [
      lineIndex === 0 ? step : "",
      ...columnReaders.map((readColumn, columnIndex) => formatCell(readColumn(step - 1)[lineIndex], columnIndex)),
    ]),
  ]);
  return formatTable(["step", ...header], rows);
}

/** A non-finite value is written as an empty cell. */
export function formatTraceCsv({ columns, values }: NumericTable, steps: number[]): string {
  const rowWidth = getRowWidth(columns);
  const header = columns.flatMap(({ name, size }) =>
    size === undefined
      ? escapeControlCharacters(name)
      : Array.from({ length: size }, (_, index) => `${escapeControlCharacters(name)}[${index}]`)
  );
  const readRow = (step: number): (number | null)[] =>
    Array.from(
      values.subarray((step - 1) * rowWidth, step * rowWidth),
      (value) => Number.isFinite(value) ? value : null,
    );
  return formatCsv(["step", ...header], steps.map((step) => [step, ...readRow(step)]));
}

export function formatTraceJsonLines(trace: NumericTable, steps: number[]): string {
  const columnReaders = trace.columns.map(({ name }) => createColumnReader(trace, name));
  return steps.map((step) => {
    const entries = trace.columns.map(({ name, size }, columnIndex) => {
      const values = columnReaders[columnIndex](step - 1);
      return [name, size === undefined ? values[0] : [...values]];
    });
    return `${escapeControlCharacters(JSON.stringify({ step, ...Object.fromEntries(entries) }))}\n`;
  }).join("");
}
