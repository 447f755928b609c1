/** The largest difference between a native run's number and the replay's: absolute below 1, and relative above. */
export const NATIVE_TOLERANCE = 1e-9;

/** Returns the difference that a tolerance bounds. It is 0 for two NaNs, and Infinity if only one value is finite. */
export function measureDifference(recorded: number, replayed: number): number {
  if (recorded === replayed || Object.is(recorded, replayed)) return 0;
  const difference = Math.abs(recorded - replayed) / Math.max(1, Math.abs(replayed));
  return Number.isNaN(difference) ? Infinity : difference;
}
