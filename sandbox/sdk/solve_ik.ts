import { clip } from "./actions.ts";
import type { Scratch, SpatialState } from "./contract.ts";
import { type AxisConstraint, getToolChain, minimizePoseError, transformDirectionToWorld } from "./ik_descent.ts";
import { rotateVector } from "./quaternion.ts";
import { dot } from "./solve_linear.ts";

export interface IkOptions {
  /** The current joint positions: the first initial guess, and the start of the path to check for collisions [rad]. */
  from: readonly number[];
  /** The maximum residual of a solution [m]. Default: 0.5 mm. */
  tolerance?: number;
  /** The orientation of the tool's frame, as a quaternion w, x, y, z. It excludes `pointing` and `opening`. */
  orientation?: readonly number[];
  /** The approach direction of the fingers, in the world frame: [0, 0, -1] is straight down. */
  pointing?: readonly number[];
  /** The direction in which the fingers open, in the world frame. */
  opening?: readonly number[];
  /** The maximum misalignment of a solution [rad]. Default: 0.02. */
  angleTolerance?: number;
  /** For a robot with a floating base or ball joints, the observation. The solver does not move them. */
  state?: SpatialState;
}

export interface IkSolution {
  /** The joint positions, which are within the joint limits [rad]. */
  position: number[];
  /** The distance from the tool point to the target [m]. */
  residual: number;
  /** The angular error of `orientation`, or the larger of those of `pointing` and `opening` [rad]. */
  misalignment: number;
  /** Whether `residual` and `misalignment` are within their tolerances. */
  solved: boolean;
}

const MAX_ATTEMPTS = 24;
const MAX_PATH_SEGMENTS = 8;
/** A short path is checked for collisions at about this spacing, and so in fewer segments [rad]. */
const PATH_RESOLUTION = 0.02;

/**
 * Inverse kinematics: finds positions of the actuated joints that put the tool point at `target` [m]. The first initial
 * guess is `from`, and the others are random. A solution is preferred if the straight joint-space path from `from` is
 * collision-free. If position and orientation cannot both be satisfied, position has priority. Joints that
 * the model's equality constraints couple move together.
 */
export function solveIk(scratch: Scratch, target: readonly number[], options: IkOptions): IkSolution {
  const { from, state, tolerance = 5e-4, angleTolerance = 0.02 } = options;
  const chain = getToolChain(scratch);
  const constraints = buildAxisConstraints(scratch, options);
  let bestSolution: IkSolution | undefined;
  let bestCost = Infinity;
  for (let attempt = 0; attempt < MAX_ATTEMPTS && bestCost > 0; attempt++) {
    const position = [...from];
    for (const { index, range } of chain.joints) {
      const [low, high] = range ?? [-Math.PI, Math.PI];
      position[index] = attempt === 0 ? clip(from[index], range) : low + (high - low) * Math.random();
    }
    chain.equalities?.project(position);
    if (constraints.length > 0) minimizePoseError(scratch, chain, position, target, constraints, tolerance / 10, state);
    const residual = minimizePoseError(scratch, chain, position, target, [], tolerance / 10, state);
    const misalignment = computeMisalignment(scratch, constraints, options.orientation !== undefined);
    const solved = residual <= tolerance && misalignment <= angleTolerance;
    // From best to worst: collision-free, collision on the path, collision at the end, misaligned, off the target.
    const cost = solved
      ? scratch.collides(position, state) ? 2 : hasPathCollision(scratch, from, position, state) ? 1 : 0
      : residual <= tolerance
      ? 3 + misalignment
      : 3 + Math.PI + residual;
    if (bestSolution && !(cost < bestCost)) continue;
    bestSolution = { position, residual, misalignment, solved };
    bestCost = cost;
  }
  return bestSolution!;
}

function buildAxisConstraints({ robot }: Scratch, options: IkOptions): AxisConstraint[] {
  const tool = robot.tool!;
  const constraints = (["pointing", "opening"] as const).flatMap((key) => {
    const [axis, direction] = [tool[key], options[key]];
    if (!direction) return [];
    if (options.orientation) throw new Error(`"orientation" determines "${key}", so pass only one of them`);
    if (!axis) throw new Error(`Cannot constrain "${key}": the scene's tool has no "${key}" axis`);
    return [{ axis, direction: normalizeOption(key, direction, 3) }];
  });
  if (!options.orientation) return constraints;
  const orientation = normalizeOption("orientation", options.orientation, 4);
  return [[1, 0, 0], [0, 1, 0], [0, 0, 1]].map((axis) => ({
    axis: rotateVector(tool.orientation ?? [1, 0, 0, 0], axis),
    direction: rotateVector(orientation, axis),
  }));
}

function normalizeOption(name: string, values: readonly number[], size: number): number[] {
  const norm = Math.hypot(...values);
  if (values.length !== size || !(norm > 0)) throw new Error(`"${name}" must be ${size} numbers that are not all zero`);
  return values.map((value) => value / norm);
}

/** For a full pose, the cosines of the three axes sum to the trace of the rotation between the two frames. */
function computeMisalignment(scratch: Scratch, constraints: AxisConstraint[], isFullPose: boolean): number {
  const cosines = constraints.map(({ axis, direction }) =>
    dot(transformDirectionToWorld(scratch.data.xmat, scratch.robot.tool!.body, axis), direction)
  );
  return Math.acos(clip(isFullPose ? (cosines[0] + cosines[1] + cosines[2] - 1) / 2 : Math.min(...cosines), [-1, 1]));
}

function hasPathCollision(
  scratch: Scratch,
  from: readonly number[],
  to: readonly number[],
  state?: SpatialState,
): boolean {
  const pathLength = Math.max(...from.map((value, i) => Math.abs(to[i] - value)));
  const segmentCount = Math.min(MAX_PATH_SEGMENTS, Math.ceil(pathLength / PATH_RESOLUTION));
  for (let segment = 1; segment < segmentCount; segment++) {
    if (scratch.collides(from.map((value, i) => value + (to[i] - value) * segment / segmentCount), state)) return true;
  }
  return false;
}
