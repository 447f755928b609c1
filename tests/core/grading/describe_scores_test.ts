import assert from "node:assert/strict";
import { describeCheck } from "../../../core/grading/describe_scores.ts";

Deno.test("each kind of placeholder is described as not written", () => {
  for (
    const [error, expected] of [
      ["Error: Not written yet (at a.ts:3)", "not written yet (at a.ts:3)"],
      ["NotImplementedError: Not written yet (at a.py:3)", "not written yet (at a.py:3)"],
      ["NotImplementedError (at a.py:3)", "not written yet (at a.py:3)"],
      ["NotImplementedError: Notes, part 2 (at a.py:3)", "not written yet: Notes, part 2 (at a.py:3)"],
    ]
  ) {
    const score = { check: { cases: [{}], weight: 1 }, result: { calls: [{ error }] }, passed: false };
    assert.equal(describeCheck(score as never).summary, expected);
  }
});
