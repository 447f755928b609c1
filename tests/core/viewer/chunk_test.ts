import assert from "node:assert/strict";
import * as fc from "fast-check";
import { decodeChunk, encodeChunk } from "../../../core/viewer/chunk.ts";

Deno.test("a chunk round-trips any string and every bit of its arrays", async () => {
  await fc.assert(
    fc.property(fc.string({ unit: "binary" }), fc.array(fc.int32Array()), (text, bits) => {
      const value = { text: `\0${text}` };
      const chunk = decodeChunk(encodeChunk(value, bits.map(({ buffer }) => new Float32Array(buffer))));
      assert.deepEqual(chunk.value, value);
      assert.deepEqual(chunk.arrays.map(({ buffer }) => new Int32Array(buffer)), bits);
    }),
    { seed: 1 },
  );
});
