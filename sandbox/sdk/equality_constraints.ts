// A model's equality constraints, as a function of the robot's joint positions. `solveIk` and goal sampling use it.
import type { Scratch } from "./contract.ts";
import { solveDampedLeastSquares } from "./solve_linear.ts";

/** A joint is constrained if a displacement of this size changes a residual [rad]. */
const PROBE_DISPLACEMENT = 0.1;
const FINITE_DIFFERENCE_STEP = 1e-6;
const MAX_RESIDUAL = 1e-8;
const MAX_ITERATIONS = 30;
/** An iteration moves no joint by more than this [rad]. */
const MAX_STEP = 0.4;

export interface EqualityConstraints {
  /** The indices in `robot.joints` of the joints on which a constraint depends. */
  jointIndices: number[];
  /** Returns the violation of each constraint at `position`, in metres or radians. */
  computeResidual(position: readonly number[]): number[];
  /** Returns the derivative of `residual`, which is the one at `position`, with respect to the joint `index`. */
  computeJacobianColumn(position: readonly number[], residual: readonly number[], index: number): number[];
  /**
   * Updates `position` to satisfy the constraints, and returns whether it does. Actuated joints move only if moving the
   * others is not sufficient. Joint ranges are ignored.
   */
  project(position: number[]): boolean;
}

/** Returns undefined if no active equality constraint depends on the robot's joints. Overwrites `data`. */
export function findEqualityConstraints(
  { mujoco, model, data, robot }: Pick<Scratch, "mujoco" | "model" | "data" | "robot">,
): EqualityConstraints | undefined {
  if (model.neq === 0) return;
  const qposAddresses: number[] = robot.joints.map(({ id }) => model.jnt_qposadr[id]);

  function computeAllResiduals(position: readonly number[]): number[] {
    const { qpos } = data;
    qposAddresses.forEach((address, i) => qpos[address] = position[i]);
    mujoco.mj_kinematics(model, data);
    mujoco.mj_comPos(model, data);
    mujoco.mj_tendon(model, data);
    // Without this, contacts from an earlier pose would be added as constraints.
    data.ncon = 0;
    mujoco.mj_makeConstraint(model, data);
    return data.ne > 0 ? [...data.efc_pos.subarray(0, data.ne)] : [];
  }

  const referencePosition: number[] = qposAddresses.map((address) => model.qpos0[address]);
  const referenceResiduals = computeAllResiduals(referencePosition);
  const rowsByJoint = referencePosition.map((value, i) =>
    computeAllResiduals(referencePosition.with(i, value + PROBE_DISPLACEMENT))
      .flatMap((residual, row) => Math.abs(residual - referenceResiduals[row]) > MAX_RESIDUAL ? [row] : [])
  );
  const rows = [...new Set(rowsByJoint.flat())];
  if (rows.length === 0) return;
  const jointIndices = [...rowsByJoint.keys()].filter((i) => rowsByJoint[i].length > 0);
  const passiveIndices = jointIndices.filter((i) => !robot.actuators.some(({ joint }) => joint === i));

  function computeResidual(position: readonly number[]): number[] {
    const residuals = computeAllResiduals(position);
    return rows.map((row) => residuals[row] ?? 0);
  }

  function computeJacobianColumn(position: readonly number[], residual: readonly number[], index: number): number[] {
    return computeResidual(position.with(index, position[index] + FINITE_DIFFERENCE_STEP))
      .map((value, row) => (value - residual[row]) / FINITE_DIFFERENCE_STEP);
  }

  function minimizeResidual(position: number[], indices: number[]): boolean {
    for (let iteration = 0;; iteration++) {
      const residual = computeResidual(position);
      const norm = Math.hypot(...residual);
      if (norm <= MAX_RESIDUAL || iteration === MAX_ITERATIONS || indices.length === 0) return norm <= MAX_RESIDUAL;
      const columns = indices.map((index) => computeJacobianColumn(position, residual, index));
      const step = solveDampedLeastSquares(columns, residual, norm);
      const scale = Math.min(1, MAX_STEP / Math.max(...step.map(Math.abs)));
      indices.forEach((index, i) => position[index] -= scale * step[i]);
    }
  }

  return {
    jointIndices,
    computeResidual,
    computeJacobianColumn,
    project: (position) => minimizeResidual(position, passiveIndices) || minimizeResidual(position, jointIndices),
  };
}
