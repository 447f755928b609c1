import { InputError } from "../base/errors.ts";
import { isRecord } from "../base/schema.ts";

/** The keys of `episode.goal` that are the built-in tasks' settings, and so are the same in every scenario. */
const SETTING_KEYS = ["dwell", "tolerance", "speedTolerance", "angleTolerance", "lift"];

/**
 * Returns the numbers of `episode.goal` in order, as the input of a learned policy. A boolean becomes 0 or 1. The path
 * of a `track` goal is omitted, because its length varies and the observation has its current target.
 */
export function flattenGoal(goal: unknown): number[] {
  if (!isRecord(goal)) return listNumbers(goal);
  if (goal.kind === "track") return [];
  return Object.entries(goal).flatMap(([key, value]) => SETTING_KEYS.includes(key) ? [] : listNumbers(value));
}

/** @throws {InputError} Unless `goalVector` has `expectedSize` numbers, as the rows of one array must. */
export function validateGoalSize(goalVector: number[], expectedSize: number, scenarioName: string): void {
  if (goalVector.length === expectedSize) return;
  throw new InputError(
    `The goal of "${scenarioName}" has ${goalVector.length} numbers, but the first scenario's has ${expectedSize}: ` +
      "make the task's `tell` the same size in every scenario",
  );
}

function listNumbers(value: unknown): number[] {
  if (typeof value === "number" || typeof value === "boolean") return [Number(value)];
  return typeof value === "object" && value !== null ? Object.values(value).flatMap(listNumbers) : [];
}
