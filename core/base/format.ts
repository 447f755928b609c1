// Text formatting for terminal output.
import { escapeToSingleLine } from "./escape.ts";

/** Formats a count with a singular or plural noun, such as "1 episode" or "2,000 episodes". */
export function formatCount(count: number, noun: string): string {
  return `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
}

/** Formats a table with aligned columns. Numeric columns other than the last are right-aligned. */
export function formatTable(header: string[], rows: (string | number)[][]): string {
  const cells = [header, ...rows].map((row) => row.map((cell) => escapeToSingleLine(String(cell))));
  const widths = header.map((_, column) => cells.reduce((width, row) => Math.max(width, row[column].length), 0));
  const isNumeric = header.map((_, column) => cells.slice(1).every((row) => /^(-|-?\d.*)$/.test(row[column])));
  const padCell = (cell: string, column: number): string =>
    isNumeric[column] && column < header.length - 1 ? cell.padStart(widths[column]) : cell.padEnd(widths[column]);
  return cells.map((row) => row.map(padCell).join("  ").trimEnd()).join("\n");
}
