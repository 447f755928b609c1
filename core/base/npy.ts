// Encodes and decodes traces: NumPy .npy files (format 2.0) with a structured array in which every field is float64.

export interface Column {
  name: string;
  /** The number of elements of an array column. Absent for a scalar column. */
  size?: number;
}

export interface NumericTable {
  columns: Column[];
  /** The values in row-major order. */
  values: Float64Array;
}

const MAGIC = [0x93, ...new TextEncoder().encode("NUMPY"), 2, 0];
const PREAMBLE_BYTES = MAGIC.length + 4;
const ALIGNMENT = 64;

export function getRowWidth(columns: Column[]): number {
  return columns.reduce((sum, { size = 1 }) => sum + size, 0);
}

export function getRowCount({ columns, values }: NumericTable): number {
  return values.length / getRowWidth(columns);
}

/** Returns a function that maps a zero-based row index to a view of that row's values in the column `name`. */
export function createColumnReader(
  { columns, values }: NumericTable,
  name: string,
): (rowIndex: number) => Float64Array {
  const index = columns.findIndex((column) => column.name === name);
  if (index < 0) throw new Error(`The trace has no column "${name}"`);
  const rowWidth = getRowWidth(columns);
  const startOffset = getRowWidth(columns.slice(0, index));
  const endOffset = startOffset + (columns[index].size ?? 1);
  return (rowIndex) => values.subarray(rowIndex * rowWidth + startOffset, rowIndex * rowWidth + endOffset);
}

/** Returns the file's content in two parts, so that the values are not copied. */
export function encodeNpy(table: NumericTable): [header: Uint8Array, body: Uint8Array] {
  const { buffer, byteOffset, byteLength } = table.values;
  return [encodeHeader(table.columns, getRowCount(table)), new Uint8Array(buffer, byteOffset, byteLength)];
}

/** Decodes the output of `encodeNpy`. Returns undefined for any other input, including other valid .npy files. */
export function decodeNpy(bytes: Uint8Array): NumericTable | undefined {
  if (bytes.length < PREAMBLE_BYTES) return;
  const bodyOffset = PREAMBLE_BYTES + new DataView(bytes.buffer, bytes.byteOffset).getUint32(MAGIC.length, true);
  if (bodyOffset > Math.min(bytes.length, 1 << 20)) return;
  const headerText = new TextDecoder().decode(bytes.subarray(PREAMBLE_BYTES, bodyOffset));
  const columns = [...headerText.matchAll(/\("((?:[ !#-[\]-~]|\\u[0-9a-f]{4})+)", "<f8"(?:, \((\d{1,6}),\))?\)/g)]
    .map(([, name, size]): Column => ({ name: JSON.parse(`"${name}"`), ...size && { size: Number(size) } }));
  const rowCount = (bytes.length - bodyOffset) / 8 / getRowWidth(columns);
  if (!Number.isInteger(rowCount)) return;
  const header = encodeHeader(columns, rowCount);
  if (header.length !== bodyOffset || header.some((byte, index) => byte !== bytes[index])) return;
  return { columns, values: new Float64Array(new Uint8Array(bytes.subarray(bodyOffset)).buffer) };
}

/** Returns the size of the header for `columns`, with the largest possible row count. */
export function getHeaderSize(columns: Column[]): number {
  return encodeHeader(columns, Number.MAX_SAFE_INTEGER).length;
}

function encodeHeader(columns: Column[], rowCount: number): Uint8Array {
  const escapeCodeUnit = (codeUnit: string): string => `\\u${codeUnit.charCodeAt(0).toString(16).padStart(4, "0")}`;
  const fields = columns.map(({ name, size }) =>
    `("${name.replace(/[^ !#-[\]-~]/g, escapeCodeUnit)}", "<f8"${size === undefined ? "" : `, (${size},)`})`
  );
  return encodeArrayHeader(`[${fields.join(", ")}]`, [rowCount]);
}

/** Returns the header of any row-major .npy file. `descriptor` is the data type, as a Python literal in ASCII. */
export function encodeArrayHeader(descriptor: string, shape: number[]): Uint8Array {
  const headerText = `{"descr": ${descriptor}, "fortran_order": False, "shape": (${shape.join(", ")},)}`;
  const header = new Uint8Array(Math.ceil((PREAMBLE_BYTES + headerText.length + 1) / ALIGNMENT) * ALIGNMENT).fill(0x20);
  header.set(MAGIC);
  new DataView(header.buffer).setUint32(MAGIC.length, header.length - PREAMBLE_BYTES, true);
  new TextEncoder().encodeInto(headerText, header.subarray(PREAMBLE_BYTES));
  header[header.length - 1] = 0x0a;
  return header;
}
