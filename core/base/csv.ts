import { stringify } from "csv-stringify/sync";

/**
 * Formats CSV that is safe to open in a spreadsheet. A string such as `=1+1` is prefixed with an apostrophe so that it
 * is not evaluated; a negative number is not. The result starts with a byte-order mark only if it has non-ASCII
 * characters: Excel needs the mark to decode them, but many scripts read it as part of the first column name.
 */
export function formatCsv(header: string[], rows: (string | number | null)[][]): string {
  const text = stringify([header, ...rows], { escape_formulas: true, quoted_match: /[;\t\r]/ });
  return /\P{ASCII}/u.test(text) ? `\ufeff${text}` : text;
}
