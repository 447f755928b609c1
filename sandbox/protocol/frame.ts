// The framing that the core and every guest use. A frame is, in little-endian order:
//   u32 payload length, u32 message length, the payload (usually float64), the message (UTF-8 JSON, or nothing).
// The core reads frames from untrusted guests with this code, so every length is validated.

const HEADER_BYTES = 8;
const INITIAL_BUFFER_BYTES = 1 << 16;
const EMPTY = new Uint8Array(0);
const encoder = new TextEncoder();
const decoder = new TextDecoder();

export interface Frame {
  /** Undefined when the message length is 0. */
  message: unknown;
  /** Aligned for float64, and valid until the next read. */
  payload: Uint8Array;
}

export class FrameError extends Error {
  readonly oversized: boolean;

  constructor(message: string, oversized = false) {
    super(message);
    this.oversized = oversized;
  }
}

export function viewAsFloat64(payload: Uint8Array): Float64Array {
  if (payload.length % 8 !== 0) {
    throw new FrameError(`a payload of ${payload.length} bytes, which is not a multiple of 8`);
  }
  return new Float64Array(payload.buffer, payload.byteOffset, payload.length / 8);
}

/** Writes frames through one reused buffer. */
export class FrameWriter {
  readonly #buffer = new Uint8Array(INITIAL_BUFFER_BYTES);
  readonly #header = new DataView(this.#buffer.buffer);
  readonly #write: (bytes: Uint8Array) => number;

  /** `write` returns how many bytes it has consumed. */
  constructor(write: (bytes: Uint8Array) => number) {
    this.#write = write;
  }

  write(message: unknown, payload: ArrayBufferView = EMPTY): void {
    const text = message === undefined ? EMPTY : encoder.encode(JSON.stringify(message));
    const length = HEADER_BYTES + payload.byteLength + text.length;
    this.#header.setUint32(0, payload.byteLength, true);
    this.#header.setUint32(4, text.length, true);
    let frame = this.#buffer;
    if (length > frame.length) (frame = new Uint8Array(length)).set(this.#buffer.subarray(0, HEADER_BYTES));
    frame.set(new Uint8Array(payload.buffer, payload.byteOffset, payload.byteLength), HEADER_BYTES);
    if (text.length > 0) frame.set(text, HEADER_BYTES + payload.byteLength);
    for (let offset = 0; offset < length;) offset += this.#write(frame.subarray(offset, length));
  }
}

/** Splits a byte stream into frames of at most `maxFrameBytes`. */
export class FrameReader {
  #buffer = new Uint8Array(INITIAL_BUFFER_BYTES);
  #header = new DataView(this.#buffer.buffer);
  #filledBytes = 0;
  #consumedBytes = 0;
  readonly #read: (buffer: Uint8Array) => number | null;
  readonly #maxFrameBytes: number;

  constructor(read: (buffer: Uint8Array) => number | null, maxFrameBytes: number) {
    this.#read = read;
    this.#maxFrameBytes = maxFrameBytes;
  }

  /** Returns the next frame, or undefined at the end of the stream. */
  readFrame(): Frame | undefined {
    if (this.#consumedBytes < this.#filledBytes) this.#buffer.copyWithin(0, this.#consumedBytes, this.#filledBytes);
    this.#filledBytes -= this.#consumedBytes;
    this.#consumedBytes = 0;
    if (!this.#fill(HEADER_BYTES)) return undefined;
    const payloadEnd = HEADER_BYTES + this.#header.getUint32(0, true);
    const frameEnd = payloadEnd + this.#header.getUint32(4, true);
    if (frameEnd > this.#maxFrameBytes) throw new FrameError(`a frame of ${frameEnd} bytes`, true);
    if (!this.#fill(frameEnd)) return undefined;
    this.#consumedBytes = frameEnd;
    const payload = this.#buffer.subarray(HEADER_BYTES, payloadEnd);
    if (frameEnd === payloadEnd) return { message: undefined, payload };
    try {
      return { message: JSON.parse(decoder.decode(this.#buffer.subarray(payloadEnd, frameEnd))), payload };
    } catch {
      throw new FrameError("a frame whose message is not JSON");
    }
  }

  /** Reads until the buffer holds `byteCount` bytes. Returns false if the stream ends first. */
  #fill(byteCount: number): boolean {
    if (byteCount > this.#buffer.length) {
      const larger = new Uint8Array(byteCount);
      larger.set(this.#buffer);
      this.#buffer = larger;
      this.#header = new DataView(larger.buffer);
    }
    while (this.#filledBytes < byteCount) {
      const readCount = this.#read(this.#filledBytes === 0 ? this.#buffer : this.#buffer.subarray(this.#filledBytes));
      if (!readCount) return false;
      this.#filledBytes += readCount;
    }
    return true;
  }
}
