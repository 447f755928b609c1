// The binary format of the data that a report embeds. The command encodes it and the browser code decodes it.

/** The unit that the page decompresses at one time: a JSON value and any number of float32 arrays. */
export interface Chunk<Value> {
  value: Value;
  arrays: Float32Array[];
}

/**
 * The layout is a JSON header, a zero byte, and then each array. An array's bit patterns are delta and zigzag encoded
 * and stored as four byte planes, so that smooth trajectories compress well.
 */
export function encodeChunk(value: unknown, arrays: Float32Array[] = []): Uint8Array {
  const header = new TextEncoder().encode(`${JSON.stringify([value, arrays.map(({ length }) => length)])}\0`);
  const bytes = new Uint8Array(arrays.reduce((sum, { byteLength }) => sum + byteLength, header.length));
  bytes.set(header);
  let offset = header.length;
  for (const { buffer, byteOffset, length } of arrays) {
    const bits = new Int32Array(buffer, byteOffset, length);
    for (let i = 0; i < length; i++) {
      const delta = bits[i] - (i > 0 ? bits[i - 1] : 0) | 0;
      const zigzag = delta << 1 ^ delta >> 31;
      for (let plane = 0; plane < 4; plane++) bytes[offset + plane * length + i] = zigzag >>> 8 * plane;
    }
    offset += 4 * length;
  }
  return bytes;
}

export function decodeChunk<Value>(bytes: Uint8Array): Chunk<Value> {
  let offset = bytes.indexOf(0) + 1;
  const [value, lengths]: [Value, number[]] = JSON.parse(new TextDecoder().decode(bytes.subarray(0, offset - 1)));
  const arrays = lengths.map((length) => {
    const bits = new Int32Array(length);
    for (let i = 0; i < length; i++) {
      let zigzag = 0;
      for (let plane = 0; plane < 4; plane++) zigzag |= bytes[offset + plane * length + i] << 8 * plane;
      bits[i] = (i > 0 ? bits[i - 1] : 0) + (zigzag >>> 1 ^ -(zigzag & 1));
    }
    offset += 4 * length;
    return new Float32Array(bits.buffer);
  });
  return { value, arrays };
}
