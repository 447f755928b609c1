// The local solver that solveIk runs from each initial guess.
import { clip, getReachableRange } from "./actions.ts";
import type { Scratch, SpatialState } from "./contract.ts";
import { type EqualityConstraints, findEqualityConstraints } from "./equality_constraints.ts";
import { dot, solveDampedLeastSquares } from "./solve_linear.ts";

const MAX_ITERATIONS = 60;
/** An iteration moves no joint by more than this [rad]. */
const MAX_STEP = 0.4;
/** The solver has converged when no joint moves by this much [rad]. */
const MIN_STEP = 1e-5;
/** Solutions keep this distance from each joint limit, where MuJoCo's soft constraint becomes active [rad]. */
const LIMIT_MARGIN = 1e-3;
/** One radian of orientation error has the weight of this position error [m]. */
const ORIENTATION_WEIGHT = 0.05;

/** An orientation constraint: `axis`, in the tool body's frame, should equal `direction`, in the world frame. */
export interface AxisConstraint {
  axis: readonly number[];
  direction: readonly number[];
}

interface ChainJoint {
  /** The joint's index in `robot.joints`. */
  index: number;
  /** The joint's id in the model. */
  id: number;
  isSlide: boolean;
  /** False for a joint that affects the tool only through an equality constraint. */
  movesTool: boolean;
  range: [number, number] | null;
}

interface ToolChain {
  joints: ChainJoint[];
  /** Present if an equality constraint affects a joint between the world and the tool. */
  equalities: EqualityConstraints | undefined;
}

/**
 * Returns the actuated joints between the world and the tool, and the joints that equality constraints couple to that
 * chain. Each range is within the joint's and the actuator's.
 */
export function getToolChain(scratch: Scratch): ToolChain {
  const { model, robot } = scratch;
  if (!robot.tool) throw new Error("This scene has no tool point to solve for");
  const chainBodyIds = new Set<number>();
  const parentIds: Int32Array = model.body_parentid;
  for (let bodyId = robot.tool.body; bodyId > 0; bodyId = parentIds[bodyId]) chainBodyIds.add(bodyId);
  const movesTool = robot.joints.map(({ id }) => chainBodyIds.has(model.jnt_bodyid[id]));
  const allEqualities = findEqualityConstraints(scratch);
  const equalities = allEqualities?.jointIndices.some((index) => movesTool[index]) ? allEqualities : undefined;
  const joints = robot.joints.flatMap(({ id, kind }, index): ChainJoint[] => {
    const isActuated = robot.actuators.some(({ joint }) => joint === index);
    if (!(isActuated && movesTool[index]) && !equalities?.jointIndices.includes(index)) return [];
    const limits = getReachableRange(robot, index);
    const range: ChainJoint["range"] = limits && [limits[0] + LIMIT_MARGIN, limits[1] - LIMIT_MARGIN];
    return [{ index, id, isSlide: kind === "slide", movesTool: movesTool[index], range }];
  });
  return { joints, equalities };
}

/**
 * Minimizes the tool's pose error and the violation of equality constraints by damped least squares, until their
 * norm is at most `tolerance` [m]. Updates `position` in place, and returns the norm of the remaining error [m].
 */
export function minimizePoseError(
  scratch: Scratch,
  { joints: chain, equalities }: ToolChain,
  position: number[],
  target: readonly number[],
  constraints: AxisConstraint[],
  tolerance: number,
  state: SpatialState | undefined,
): number {
  const { xaxis, xanchor, xmat } = scratch.data;
  for (let iteration = 0, stepSize = Infinity;; iteration++) {
    const violation = equalities?.computeResidual(position);
    const tool = scratch.toolAt(position, state);
    const axes = constraints.map(({ axis }) => transformDirectionToWorld(xmat, scratch.robot.tool!.body, axis));
    const error = [target[0] - tool[0], target[1] - tool[1], target[2] - tool[2]];
    axes.forEach((axis, i) =>
      error.push(...axis.map((value, k) => ORIENTATION_WEIGHT * (constraints[i].direction[k] - value)))
    );
    if (violation) error.push(...violation.map((value) => -value));
    const errorNorm = Math.sqrt(dot(error, error));
    if (errorNorm <= tolerance || stepSize < MIN_STEP || iteration === MAX_ITERATIONS) return errorNorm;

    const jacobianColumns = chain.map(({ id, isSlide, movesTool }) => {
      const [x, y, z] = [xaxis[3 * id], xaxis[3 * id + 1], xaxis[3 * id + 2]];
      const column: number[] = [];
      const pushCrossProduct = (a: number, b: number, c: number): number =>
        column.push(y * c - z * b, z * a - x * c, x * b - y * a);
      if (isSlide) column.push(x, y, z);
      else pushCrossProduct(tool[0] - xanchor[3 * id], tool[1] - xanchor[3 * id + 1], tool[2] - xanchor[3 * id + 2]);
      const weight = isSlide ? 0 : ORIENTATION_WEIGHT;
      for (const axis of axes) pushCrossProduct(weight * axis[0], weight * axis[1], weight * axis[2]);
      return movesTool ? column : column.fill(0);
    });
    chain.forEach(({ index, range }, i) => {
      const column = jacobianColumns[i];
      if (equalities) column.push(...equalities.computeJacobianColumn(position, violation!, index));
      // A joint at a limit is excluded from this iteration if the gradient points out of its range.
      if (position[index] === range?.[dot(column, error) > 0 ? 1 : 0]) column.fill(0);
    });
    const step = solveDampedLeastSquares(jacobianColumns, error, errorNorm);
    stepSize = Math.max(0, ...step.map(Math.abs));
    const scale = Math.min(1, MAX_STEP / stepSize);
    chain.forEach(({ index, range }, i) => position[index] = clip(position[index] + scale * step[i], range));
  }
}

/** Rotates a vector from the frame of body `bodyId` to the world frame. */
export function transformDirectionToWorld(xmat: Float64Array, bodyId: number, [x, y, z]: readonly number[]): number[] {
  const offset = 9 * bodyId;
  return [0, 3, 6].map((row) => xmat[offset + row] * x + xmat[offset + row + 1] * y + xmat[offset + row + 2] * z);
}
