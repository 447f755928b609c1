// Reads a CSV file as a course system or a spreadsheet writes it.
import { parse } from "csv-parse/sync";
import { InputError } from "../base/errors.ts";
import { readInputFile } from "../base/file_system.ts";

const MAX_CSV_BYTES = 64 << 20;
const DELIMITERS = [",", ";", "\t"];

export interface CsvTable {
  /** Every row as it is in the file, including any above the header. */
  rows: string[][];
  headerIndex: number;
  /** The header's cells, after `normalizeCell`. */
  columns: string[];
  delimiter: string;
  lineEnding: string;
  hasByteOrderMark: boolean;
}

/**
 * @param keyColumns The header is the first row that has one of these and another column.
 * @throws {InputError} If there is no header, or a row has a value in no column.
 */
export function readCsvTable(path: string, description: string, keyColumns: string[]): CsvTable {
  const bytes = readInputFile(path, description, MAX_CSV_BYTES);
  let text: string;
  try {
    text = new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw new InputError(`${path} is not UTF-8 text: save it as "CSV UTF-8"`);
  }
  const keys = keyColumns.map(normalizeCell);
  let cause = `no row is a header with one of the columns ${keyColumns.join(", ")}`;
  for (const delimiter of DELIMITERS) {
    let rows: string[][];
    try {
      rows = parse(text, {
        delimiter,
        record_delimiter: ["\r\n", "\n", "\r"],
        relax_column_count: true,
        relax_quotes: true,
      });
    } catch (error) {
      cause = (error as Error).message;
      continue;
    }
    const headerIndex = rows.findIndex((row) =>
      row.length > 1 && row.some((cell) => keys.includes(normalizeCell(cell)))
    );
    if (headerIndex < 0) continue;
    const columns = rows[headerIndex].map(normalizeCell);
    const longRowIndex = rows.findIndex((row, index) =>
      index > headerIndex && row.slice(columns.length).join("").trim()
    );
    if (longRowIndex >= 0) {
      throw new InputError(
        `${path}, row ${
          longRowIndex + 1
        }: it has more cells than the header. Quote a cell that contains "${delimiter}"`,
      );
    }
    const lineEnding = text.includes("\r\n") ? "\r\n" : "\n";
    return {
      rows,
      headerIndex,
      columns,
      delimiter,
      lineEnding,
      hasByteOrderMark: bytes[0] === 0xef && bytes[1] === 0xbb,
    };
  }
  throw new InputError(`Cannot read ${description} ${path}: ${cause}`);
}

/** Returns the form in which names and ids are compared. */
export function normalizeCell(cell: string = ""): string {
  return cell.normalize().replace(/[\s_]+/g, " ").trim().toLowerCase();
}

/** Parses a number with a decimal point or comma. Returns NaN for any other text, and for one like 1,250. */
export function parseDecimal(text: string): number {
  return /^(\d+[.,]?\d*|\.\d+)(e[+-]?\d\d?)?$/i.test(text) && !/^[1-9]\d{0,2},\d{3}$/.test(text)
    ? Number(text.replace(",", "."))
    : NaN;
}
