import assert from "node:assert/strict";
import * as fc from "fast-check";
import { decodeValue, encodeValue } from "../../../sandbox/guests/typescript/value_codec.ts";

const number = fc.oneof(fc.double(), fc.constantFrom(-0, NaN, Infinity, -Infinity, Number.MIN_VALUE));
const text = fc.oneof(
  fc.string({ unit: "binary" }),
  fc.constantFrom('"$"', '{"$":"NaN"}', "\ud800", "__proto__", "elements", "constructor", "1"),
);
const { value: plainData } = fc.letrec((getArbitrary) => ({
  value: fc.oneof(
    { maxDepth: 4 },
    fc.oneof(number, text, fc.constantFrom(undefined, null, true, false, "$")),
    fc.array(number).map((elements) => Float64Array.from(elements)),
    fc.array(number).map((elements) => Float32Array.from(elements)),
    fc.array(getArbitrary("value"), { maxLength: 4 }),
    fc.array(fc.tuple(text.filter((key) => key !== "$"), getArbitrary("value")), { maxLength: 4 })
      .map(Object.fromEntries),
  ),
}));

Deno.test("plain data survives encoding, with -0, NaN, infinities, undefined and typed arrays", () => {
  const property = fc.property(plainData, (value) => assert.deepEqual(decodeValue(encodeValue(value)), value));
  fc.assert(property, { seed: 1, numRuns: 1000 });
});

Deno.test("a value that would not survive encoding is refused at any depth", () => {
  const circular: unknown[] = [];
  circular.push(circular);
  const values = [
    ...[1n, Symbol(), () => {}, new Map(), new Error(), new Int32Array(1), /a/, new (class Gains {})()],
    ...[Object.create(null), { $: "NaN" }, Array(1), circular],
  ];
  for (const value of values) {
    for (const container of [value, [0, value], { key: value }]) assert.throws(() => encodeValue(container), TypeError);
  }
});
