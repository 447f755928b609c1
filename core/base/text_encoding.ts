import { InputError } from "./errors.ts";

export function createEncodingError(file: string): InputError {
  return new InputError(`${file} is not UTF-8 text: save it as UTF-8`);
}

/** Returns whether `bytes` begin with a UTF-16 byte-order mark, or with an ASCII character in UTF-16. */
export function isUtf16([first, second]: Uint8Array): boolean {
  const hasByteOrderMark = (first === 0xff && second === 0xfe) || (first === 0xfe && second === 0xff);
  return hasByteOrderMark || (second !== undefined && (first === 0) !== (second === 0));
}

/** Other encodings than UTF-8 are accepted, because a source file may have a comment in one. */
export function rejectUtf16(file: string, bytes: Uint8Array): void {
  if (isUtf16(bytes)) throw createEncodingError(file);
}
