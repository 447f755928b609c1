import { Zip, ZipPassThrough } from "fflate";
import { InputError } from "../../base/errors.ts";
import { encodeArrayHeader } from "../../base/npy.ts";
import { writeAll } from "../../base/print.ts";

/** The zip format's limit without the Zip64 extension, less room for the headers. */
export const MAX_NPZ_BYTES = 2 ** 32 - 2 ** 24;

export interface NamedArray {
  name: string;
  /** The data type in NumPy's notation, such as "<f8". */
  dtype: string;
  shape: number[];
  /** The values in row-major order, in any number of parts. */
  chunks: ArrayBufferView[];
}

/** Returns an array of fixed-width UTF-32 strings, which NumPy loads without unpickling. */
export function createStringArray(name: string, texts: string[]): NamedArray {
  const codePoints = texts.map((text) => Array.from(text, (character) => character.codePointAt(0)!));
  const width = codePoints.reduce((maximum, { length }) => Math.max(maximum, length), 1);
  const values = new Uint32Array(texts.length * width);
  codePoints.forEach((each, index) => values.set(each, index * width));
  return { name, dtype: `<U${width}`, shape: [texts.length], chunks: [values] };
}

/** Writes a new file in the format of `numpy.savez`: an uncompressed zip of .npy files. */
export function writeNpz(path: string, arrays: NamedArray[]): void {
  using file = Deno.openSync(path, { write: true, createNew: true });
  const zip = new Zip((error, bytes) => {
    if (error) throw new InputError(`Cannot write ${path}: ${error.message}`);
    writeAll(file, bytes);
  });
  for (const { name, dtype, shape, chunks } of arrays) {
    const entry = new ZipPassThrough(`${name}.npy`);
    // A constant time makes the file's bytes depend only on the arrays.
    entry.mtime = new Date(2000, 0);
    zip.add(entry);
    entry.push(encodeArrayHeader(`"${dtype}"`, shape));
    for (const chunk of chunks) entry.push(new Uint8Array(chunk.buffer, chunk.byteOffset, chunk.byteLength));
    entry.push(new Uint8Array(0), true);
  }
  zip.end();
}
