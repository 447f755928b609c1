import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import * as fc from "fast-check";
import { FrameError, FrameReader, FrameWriter, viewAsFloat64 } from "../../../sandbox/protocol/frame.ts";
import { parseGuestMessage } from "../../../sandbox/protocol/guest_messages.ts";
import { PROTOCOL_VERSION } from "../../../sandbox/protocol/messages.ts";
import vectors from "../../fixtures/wire_vectors.json" with { type: "json" };

const MAX_FRAME_BYTES = 1 << 17;
const PROPERTY_OPTIONS = { seed: 3, numRuns: 1000 };

/** Returns the bytes that one FrameWriter writes for `frames`, if each write consumes the next of `chunkSizes`. */
function encodeFrames(frames: { message: unknown; payload?: ArrayBufferView }[], chunkSizes = [Infinity]) {
  const chunks: Uint8Array[] = [];
  const writer = new FrameWriter((bytes) => {
    chunks.push(bytes.slice(0, chunkSizes[chunks.length % chunkSizes.length]));
    return chunks.at(-1)!.length;
  });
  for (const { message, payload } of frames) writer.write(message, payload);
  return new Uint8Array(Buffer.concat(chunks));
}

/** Reads `bytes` in chunks of `chunkSizes`. Asserts that each read can make progress, and that the buffer is bounded. */
function createReader(bytes: Uint8Array, chunkSizes = [Infinity]) {
  let offset = 0, readCount = 0;
  return new FrameReader((buffer) => {
    assert.ok(buffer.length > 0 && buffer.buffer.byteLength <= MAX_FRAME_BYTES);
    assert.ok(++readCount <= bytes.length + 1, "The reader continues after the end of the stream");
    const chunk = bytes.subarray(offset, offset + Math.min(buffer.length, chunkSizes[readCount % chunkSizes.length]));
    buffer.set(chunk);
    offset += chunk.length;
    return chunk.length || null;
  }, MAX_FRAME_BYTES);
}

const anyChunkSizes = fc.array(fc.oneof(fc.integer({ min: 1, max: 20 }), fc.constant(Infinity)), { minLength: 1 });
const anyMessage = fc.oneof(
  fc.constant(undefined),
  fc.jsonValue(),
  fc.record({ type: fc.constantFrom("actions", "log", "end", "ask"), id: fc.jsonValue() }),
);
const anyFrame = fc.record({ message: anyMessage, payload: fc.uint8Array() });
const anyLength = fc.oneof(
  fc.nat(40),
  fc.integer({ min: MAX_FRAME_BYTES - 16, max: MAX_FRAME_BYTES + 16 }),
  fc.nat(2 ** 32 - 1),
);
const anyHeader = fc.tuple(anyLength, anyLength).map((lengths) => new Uint8Array(Uint32Array.from(lengths).buffer));

Deno.test("TypeScript writes and reads the shared vectors, byte for byte", () => {
  assert.deepEqual(vectors[0].message, { type: "ready", version: PROTOCOL_VERSION });
  for (const vector of vectors) {
    // A null message in the vectors is a frame without a message.
    const message = vector.message ?? undefined;
    assert.equal(encodeFrames([{ message, payload: Float64Array.from(vector.numbers) }]).toHex(), vector.hex);
    const frame = createReader(Uint8Array.fromHex(vector.hex), [1]).readFrame()!;
    assert.deepEqual([frame.message, [...viewAsFloat64(frame.payload)]], [message, vector.numbers]);
    if (message?.type !== "step") assert.deepEqual(parseGuestMessage(frame.message), message ?? { type: "actions" });
  }
});

Deno.test("any byte stream yields frames and then a FrameError or its end, in bounded memory", () => {
  const validBytes = anyFrame.map((frame) => encodeFrames([frame]));
  const corruptBytes = fc.tuple(validBytes, fc.nat(), fc.nat(255))
    .map(([bytes, index, byte]) => bytes.with(index % bytes.length, byte));
  const anyStream = fc.array(fc.oneof(validBytes, corruptBytes, anyHeader, fc.uint8Array()))
    .map((parts) => Buffer.concat(parts));
  const results = new Set<string>();
  fc.assert(
    fc.property(anyStream, anyChunkSizes, (bytes, chunkSizes) => {
      const reader = createReader(bytes, chunkSizes);
      try {
        for (let frame, frameCount = 0; (frame = reader.readFrame());) {
          assert.ok(++frameCount <= bytes.length / 8);
          viewAsFloat64(frame.payload);
          parseGuestMessage(frame.message);
        }
        results.add("end of stream");
      } catch (error) {
        if (!(error instanceof FrameError)) throw error;
        results.add(error.message.replace(/\d+/, "N"));
      }
    }),
    PROPERTY_OPTIONS,
  );
  assert.equal(results.size, 5, `The inputs reached only: ${[...results].join("; ")}`);
});

Deno.test("frames are read as they were written, for any sizes of partial writes and reads", () => {
  fc.assert(
    fc.property(fc.array(anyFrame), anyChunkSizes, anyChunkSizes, (frames, writeSizes, readSizes) => {
      const reader = createReader(encodeFrames(frames, writeSizes), readSizes);
      for (const { message, payload } of frames) {
        const expectedMessage = message === undefined ? undefined : JSON.parse(JSON.stringify(message));
        assert.deepEqual(reader.readFrame(), { message: expectedMessage, payload });
      }
      assert.equal(reader.readFrame(), undefined);
    }),
    { ...PROPERTY_OPTIONS, numRuns: 200 },
  );
});

Deno.test("a frame larger than the initial buffers does not corrupt its neighbours", () => {
  const numbers = Float64Array.from({ length: 10_000 }, (_, index) => index);
  const frames = [numbers.subarray(5, 7), numbers, numbers.subarray(9, 10)].map((payload, message) => ({
    message,
    payload,
  }));
  const reader = createReader(encodeFrames(frames));
  for (const expected of frames) {
    const { message, payload } = reader.readFrame()!;
    assert.deepEqual({ message, payload: viewAsFloat64(payload) }, expected);
  }
});

Deno.test("a frame may have the maximum size, and no more", () => {
  const readFrame = (size: number) =>
    createReader(encodeFrames([{ message: 0, payload: new Uint8Array(size - 9) }])).readFrame();
  assert.equal(readFrame(MAX_FRAME_BYTES)!.payload.length, MAX_FRAME_BYTES - 9);
  assert.throws(() => readFrame(MAX_FRAME_BYTES + 1), { oversized: true });
});

Deno.test("a message that is nested 60,000 levels deep is rejected", () => {
  const nestedArrays = "[".repeat(60_000) + "]".repeat(60_000);
  for (const json of [nestedArrays, `{"type":"result","value":${nestedArrays}}`]) {
    const bytes = Buffer.concat([new Uint8Array(Uint32Array.of(0, json.length).buffer), Buffer.from(json)]);
    assert.throws(() => parseGuestMessage(createReader(bytes).readFrame()!.message), FrameError);
  }
});
