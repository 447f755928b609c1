// Compares what a plugin's function returned with what a check expects. Returned values are untrusted JSON.
import { isRecord } from "../base/schema.ts";
import type { Check, CheckCase, CheckResult } from "../schema/rubric_schema.ts";

/** Returns whether the numbers of `actual` are within the tolerance, and everything else is equal. */
export function matchesExpected(actual: unknown, { expected, tolerance }: Omit<CheckCase, "args">): boolean {
  const getTolerance = (index: number): number => Array.isArray(tolerance) ? tolerance[index] : tolerance;
  if (typeof expected === "number") return typeof actual === "number" && Math.abs(actual - expected) <= getTolerance(0);
  if (Array.isArray(expected)) {
    return Array.isArray(actual) && actual.length === expected.length &&
      expected.every((element, i) => matchesExpected(actual[i], { expected: element, tolerance: getTolerance(i) }));
  }
  if (!isRecord(expected)) return (actual ?? null) === (expected ?? null);
  return isRecord(actual) && Object.keys(actual).length === Object.keys(expected).length &&
    Object.entries(expected).every(([key, value]) =>
      Object.hasOwn(actual, key) && matchesExpected(actual[key], { expected: value, tolerance })
    );
}

/** Returns the indices of the cases whose call threw, returned a wrong value or was not made. */
export function listFailedCases({ cases }: Check, { calls }: Pick<CheckResult, "calls">): number[] {
  return [...cases.keys()].filter((i) =>
    !calls[i] || calls[i].error !== undefined || !matchesExpected(calls[i].value, cases[i])
  );
}

/** Returns whether `error` is the one that a starter's placeholder throws. */
export function isNotImplementedError(error: string | undefined): boolean {
  return /Not written yet|^NotImplementedError/.test(error ?? "");
}
