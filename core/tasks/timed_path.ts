import type { TrackGoal } from "../../sandbox/sdk/contract.ts";

/** A function of time that passes through waypoints, and stays at the last one afterwards. */
export class TimedPath {
  /** The velocity at each waypoint, for cubic interpolation. It is zero at both ends. */
  readonly #velocities: number[][];

  /** `times` must start at 0 and increase. `positions` has one row for each of them. */
  constructor(
    readonly times: number[],
    readonly positions: number[][],
    readonly interpolation: TrackGoal["interpolation"],
  ) {
    this.#velocities = interpolation === "cubic" ? computeSplineVelocities(times, positions) : [];
  }

  /** Writes the position (`order` 0), the velocity (1) or the acceleration (2) at `time`. */
  evaluate(time: number, order: number, output: Float64Array): void {
    const { times, positions } = this;
    const index = this.#findSegment(time);
    if (index === times.length - 1) return order === 0 ? output.set(positions[index]) : void output.fill(0);
    const duration = times[index + 1] - times[index];
    const t = time - times[index];
    for (let i = 0; i < output.length; i++) {
      // The segment is the polynomial c0 + c1·t + c2·t² + c3·t³.
      const c0 = positions[index][i];
      const slope = (positions[index + 1][i] - c0) / duration;
      const c1 = this.#velocities[index]?.[i] ?? slope;
      const endVelocity = this.#velocities[index + 1]?.[i] ?? slope;
      const c3 = (c1 + endVelocity - 2 * slope) / duration ** 2;
      const c2 = (slope - c1) / duration - c3 * duration;
      if (order === 0) output[i] = c0 + t * (c1 + t * (c2 + t * c3));
      else output[i] = order === 1 ? c1 + t * (2 * c2 + 3 * t * c3) : 2 * c2 + 6 * t * c3;
    }
  }

  /** Returns the index of the last waypoint whose time is at most `time`. */
  #findSegment(time: number): number {
    let low = 0, high = this.times.length - 1;
    while (low < high) {
      const middle = (low + high + 1) >> 1;
      if (this.times[middle] <= time) low = middle;
      else high = middle - 1;
    }
    return low;
  }
}

/** Solves the tridiagonal system of a clamped cubic spline, whose acceleration is continuous, by the Thomas algorithm. */
function computeSplineVelocities(times: number[], positions: number[][]): number[][] {
  const velocities = positions.map((row) => row.map(() => 0));
  const upperDiagonal = times.map(() => 0);
  for (let k = 1; k < times.length - 1; k++) {
    const [before, after] = [times[k] - times[k - 1], times[k + 1] - times[k]];
    const pivot = 2 * (before + after) - after * upperDiagonal[k - 1];
    upperDiagonal[k] = before / pivot;
    velocities[k] = positions[k].map((value, i) => {
      const weightedSlopes = after * (value - positions[k - 1][i]) / before +
        before * (positions[k + 1][i] - value) / after;
      return (3 * weightedSlopes - after * velocities[k - 1][i]) / pivot;
    });
  }
  for (let k = times.length - 2; k > 0; k--) {
    velocities[k] = velocities[k].map((value, i) => value - upperDiagonal[k] * velocities[k + 1][i]);
  }
  return velocities;
}
