import { getReachableRange } from "../../sandbox/sdk/actions.ts";
import { findEqualityConstraints } from "../../sandbox/sdk/equality_constraints.ts";
import type { Random } from "../base/random.ts";
import { mujoco } from "./mujoco.ts";
import type { RobotModel } from "./physics_batch.ts";

/** Returns random joint positions, or undefined if the sample is infeasible and the caller must take another. */
export type PoseSampler = (start: readonly number[], random: Random) => number[] | undefined;

/**
 * Samples each actuated joint in the range that its actuator can command. The other joints stay at `start`,
 * unless an equality constraint determines them.
 */
export function createPoseSampler(robotModel: RobotModel): PoseSampler {
  const { robot } = robotModel;
  const sampleJoint = (index: number, random: Random): number => {
    // The first sample ignores the actuator, so that the scenarios of recorded runs change only if they were infeasible.
    const value = random.between(...robot.joints[index].range ?? [-Math.PI, Math.PI]);
    const range = getReachableRange(robot, index);
    return !range || (value >= range[0] && value <= range[1]) ? value : random.between(...range);
  };
  const isActuated = robot.joints.map((_, i) => robot.actuators.some(({ joint }) => joint === i));
  return (start, random) =>
    constrainPose(robotModel, start.map((value, i) => isActuated[i] ? sampleJoint(i, random) : value));
}

/** Returns `pose`, adjusted to satisfy the model's equality constraints, or undefined if that leaves a joint's range. */
export function constrainPose({ model, robot }: RobotModel, pose: number[]): number[] | undefined {
  if (model.neq === 0) return pose;
  using data = new mujoco.MjData(model);
  const constraints = findEqualityConstraints({ mujoco, model, data, robot });
  if (!constraints) return pose;
  const position = [...pose];
  const isInRange = (i: number): boolean => {
    const [low, high] = getReachableRange(robot, i) ?? [-Infinity, Infinity];
    // A coupled joint that rests at its limit may pass it by a rounding error.
    return position[i] >= low - 1e-6 && position[i] <= high + 1e-6;
  };
  return constraints.project(position) && constraints.jointIndices.every(isInRange) ? position : undefined;
}
