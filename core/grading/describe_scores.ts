// Describes the result of a check or a criterion as text, for the terminal and for feedback.
import { formatCount } from "../base/format.ts";
import { isNotImplementedError, listFailedCases, matchesExpected } from "../records/compare_outputs.ts";
import type { Check } from "../schema/rubric_schema.ts";
import type { CheckScore, CriterionScore, Points } from "./score_rubric.ts";

const MAX_PRINTED_ELEMENTS = 6;

export interface CheckDescription {
  /** The status `todo` marks a check with a weight of 0 whose function is not implemented. */
  status: "ok" | "fail" | "todo";
  summary: string;
  /** Labelled lines, such as the input and a hint. They can contain untrusted text from the plugin. */
  details?: [label: string, text: string][];
}

/** The description quotes a failed case, so a student may see it only if the check is visible. */
export function describeCheck({ check, result, passed }: CheckScore): CheckDescription {
  const { cases, sampleCount, instruction } = check;
  const { calls, failure, missing } = result;
  if (passed) {
    const summary = sampleCount > 0
      ? `${cases.length - sampleCount} fixed and ${formatCount(sampleCount, "random input")}`
      : formatCount(cases.length, "input");
    return { status: "ok", summary };
  }
  if (failure) {
    const wasCalling = calls.length < cases.length && !["load-failed", "blocked"].includes(failure.outcome);
    const details: CheckDescription["details"] = wasCalling ? [["input", formatInput(check, calls.length)]] : [];
    return { status: "fail", summary: `${failure.outcome}: ${failure.reason}`, details };
  }
  if (missing || isNotImplementedError(calls[0]?.error)) {
    const summary = missing
      ? "the plugin exports no such function"
      : calls[0].error!.replace(/^.*?: Not(?= written yet)/, "not").replace(/^NotImplementedError/, "not written yet");
    if (check.weight === 0) return { status: "todo", summary: `optional, ${summary}` };
    return { status: "fail", summary, details: instruction ? [["to do", instruction]] : [] };
  }
  const failedCases = listFailedCases(check, result);
  return {
    status: "fail",
    summary: `wrong for ${failedCases.length} of ${formatCount(cases.length, "input")}`,
    details: describeFailedCase(check, result, failedCases[0]),
  };
}

/** Formats a criterion's points. `isDetailed` adds the measured value and the thresholds. */
export function describeCriterion(score: CriterionScore, isSuccess: boolean, isDetailed: boolean): string {
  const { criterion: { metric, full, zero }, value } = score;
  const measurement = !isSuccess ? "the episode failed" : value === null ? "no value" : Number(value.toPrecision(4));
  const explanation = full === undefined || !isDetailed
    ? ""
    : ` (${measurement}; full credit at ${full}, none at ${zero})`;
  return `${metric}: ${formatPoints(score)}${explanation}`;
}

export function formatPoints({ points, maxPoints }: Points): string {
  const [earned, possible] = [points, maxPoints].map(roundPoints);
  return `${earned} of ${possible} ${possible === 1 ? "point" : "points"}`;
}

/** Rounds points for display, to three decimals, or to three significant digits if that is finer. */
export function roundPoints(points: number): number {
  return Number(Math.abs(points) < 0.1 ? points.toPrecision(3) : points.toFixed(3));
}

function describeFailedCase(
  check: Check,
  result: CheckScore["result"],
  caseIndex: number,
): CheckDescription["details"] {
  const { expected, tolerance } = check.cases[caseIndex];
  const { value: actual, error, log } = result.calls[caseIndex] ?? { error: "the run has no record of this call" };
  const isSameShape = hasSameShape(actual, expected);
  // For a long list, print only the first element that differs.
  const index =
    isSameShape && Array.isArray(actual) && Array.isArray(expected) && expected.length > MAX_PRINTED_ELEMENTS
      ? expected.findIndex((element, i) =>
        !matchesExpected(actual[i], {
          expected: element,
          tolerance: Array.isArray(tolerance) ? tolerance[i] : tolerance,
        })
      )
      : -1;
  const formatOutput = (output: unknown): string =>
    index >= 0 && Array.isArray(output) ? `${formatValue(output[index])} at index ${index}` : formatValue(output);
  const details: CheckDescription["details"] = [
    ["input", formatInput(check, caseIndex)],
    ["expected", formatOutput(expected)],
    ["actual", error ?? formatOutput(actual)],
  ];
  if (log) details.push(["printed", log]);
  if (error !== undefined) return details;
  const fallbackHint = isSameShape ? check.instruction : formatShapeHint(actual, expected);
  for (const hint of result.hints.length > 0 ? result.hints : [fallbackHint]) if (hint) details.push(["hint", hint]);
  return details;
}

function formatInput({ cases, parameters }: Check, caseIndex: number): string {
  return cases[caseIndex].args.map((value, i) => `${parameters?.[i] ? `${parameters[i]} = ` : ""}${formatValue(value)}`)
    .join(", ") || "no arguments";
}

function hasSameShape(actual: unknown, expected: unknown): boolean {
  if (!Array.isArray(expected)) return typeof expected !== "number" || typeof actual === "number";
  return Array.isArray(actual) && actual.length === expected.length &&
    expected.every((element, i) => hasSameShape(actual[i], element));
}

function formatShapeHint(actual: unknown, expected: unknown): string {
  const describeShape = (list: unknown[]): string =>
    Array.isArray(list[0])
      ? `${formatCount(list.length, "list")} of ${describeShape(list[0])}`
      : formatCount(list.length, typeof list[0] === "number" ? "number" : "element");
  const shape = Array.isArray(expected) ? `a list of ${describeShape(expected)}` : "one number";
  // JSON encodes NaN, an infinity and an undefined element as null.
  const hasNull = [actual ?? null].flat(2).includes(null);
  return `Return ${shape}.${hasNull ? " Look for a missing return, an index out of range or a division by 0." : ""}`;
}

function formatValue(value: unknown, depth: number = 0): string {
  if (typeof value === "number") return String(Number(value.toPrecision(8)));
  if (value === null) return depth === 0 ? "no value, or NaN" : "NaN";
  if (!Array.isArray(value)) return String(JSON.stringify(value)).slice(0, 80).toWellFormed();
  if (depth === 2) return "[…]";
  const elements = value.slice(0, MAX_PRINTED_ELEMENTS).map((element) => formatValue(element, depth + 1));
  return `[${elements.join(", ")}${value.length > MAX_PRINTED_ELEMENTS ? `, … ${value.length} elements` : ""}]`;
}
