import assert from "node:assert/strict";
import * as fc from "fast-check";
import { Random } from "../../../core/base/random.ts";
import { solveLinear } from "../../../sandbox/sdk/solve_linear.ts";

Deno.test("noise has the moments of a standard normal, and no correlation from one value to the next", () => {
  const random = new Random("", "noise", 1);
  const values = Array.from({ length: 200_000 }, () => random.gaussian());
  const computeMean = (transform: (value: number, index: number) => number) =>
    values.reduce((sum, value, index) => sum + transform(value, index), 0) / values.length;
  assert.ok(Math.abs(computeMean((value) => value)) < 0.01);
  assert.ok(Math.abs(computeMean((value) => value ** 2) - 1) < 0.015);
  assert.ok(Math.abs(computeMean((value) => value ** 4) - 3) < 0.1);
  assert.ok(Math.abs(computeMean((value, index) => value * values.at(index - 1)!)) < 0.01);
});

Deno.test("a stream depends on every part of its key", () => {
  const keys = [["", 1], ["", "1"], ["a", 1], ["", 2], ["", 1, 0]];
  assert.equal(new Set(keys.map((key) => new Random(...key).uniform())).size, keys.length);
  assert.equal(new Random("a", 1).uniform(), new Random("a", 1).uniform());
});

Deno.test("solveLinear inverts any well-conditioned positive-definite matrix", async () => {
  const vector = fc.array(fc.double({ min: -3, max: 3, noNaN: true }), { minLength: 4, maxLength: 4 });
  const dot = (a: number[], b: number[]) => a.reduce((sum, value, i) => sum + value * b[i], 0);
  await fc.assert(
    fc.property(fc.array(vector, { minLength: 4, maxLength: 4 }), vector, (rows, x) => {
      const matrix = rows.map((a, i) => rows.map((b, j) => dot(a, b) + (i === j ? 0.1 : 0)));
      const solved = solveLinear(matrix, matrix.map((row) => dot(row, x)));
      x.forEach((value, i) => assert.ok(Math.abs(solved[i] - value) < 1e-9));
    }),
    { seed: 1 },
  );
});
