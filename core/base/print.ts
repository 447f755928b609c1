import { escapeControlCharacters } from "./escape.ts";

interface SyncWriter {
  writeSync(bytes: Uint8Array): number;
}

const encoder = new TextEncoder();

/** Prints a line of a command's result on standard output, with control characters escaped. */
export function printLine(text: string): void {
  writeText(Deno.stdout, `${escapeControlCharacters(text)}\n`);
}

/** Prints a line on standard error, so that standard output stays a single JSON value under `--json`. */
export function printDiagnostic(text: string): void {
  writeText(Deno.stderr, `${escapeControlCharacters(text)}\n`);
}

/** Writes `text` without escaping. A broken pipe, as when the output goes to `head`, is ignored. */
export function writeText(writer: SyncWriter, text: string): void {
  try {
    writeAll(writer, encoder.encode(text));
  } catch (error) {
    if (!(error instanceof Deno.errors.BrokenPipe)) throw error;
  }
}

/** Writes all of `bytes`, continuing after a partial write. */
export function writeAll(writer: SyncWriter, bytes: Uint8Array): void {
  for (let offset = 0; offset < bytes.length;) offset += writer.writeSync(bytes.subarray(offset));
}
