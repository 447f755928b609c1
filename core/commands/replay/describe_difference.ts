import { measureDifference } from "./tolerance.ts";

const MAX_VALUE_LENGTH = 200;

/** Describes the first difference between two JSON values, or returns undefined if none exceeds `tolerance`. */
export function describeDifference(
  recorded: unknown,
  replayed: unknown,
  path: string = "",
  tolerance: number = 0,
): string | undefined {
  if (recorded === replayed) return;
  const areNumbers = typeof recorded === "number" && typeof replayed === "number";
  if (areNumbers && measureDifference(recorded, replayed) <= tolerance) return;
  if (!isContainer(recorded) || !isContainer(replayed)) {
    return `${path} is recorded as ${formatValue(recorded)}, but the replay gives ${formatValue(replayed)}`;
  }
  for (const key of new Set([...Object.keys(replayed), ...Object.keys(recorded)])) {
    const childPath = Array.isArray(replayed) ? `${path}[${key}]` : path ? `${path}.${key}` : key;
    const difference = describeDifference(recorded[key], replayed[key], childPath, tolerance);
    if (difference) return difference;
  }
}

function isContainer(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null;
}

function formatValue(value: unknown): string {
  return JSON.stringify(value)?.slice(0, MAX_VALUE_LENGTH) ?? "nothing";
}
