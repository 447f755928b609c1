import * as v from "valibot";
import type { JointGoal } from "../../sandbox/sdk/contract.ts";
import { getChildLocation } from "../base/json_document.ts";
import { either, isRecord, nonNegative, numbers, object, parseWithSchema, positive } from "../base/schema.ts";
import { computeJointError, countErrorTurns, getJointErrorUnit, isContinuousJoint } from "./joint_error.ts";
import type { TaskFactory } from "./task.ts";
import { validatePose } from "./validate_pose.ts";

const settingsSchema = object({
  kind: v.literal("reach-joints"),
  tolerance: positive,
  speedTolerance: v.optional(positive),
  dwell: nonNegative,
});

/** Accepts a state when every joint is within the position and speed tolerances. The error is the largest joint error. */
export const createReachJointsTask: TaskFactory<{ joints: number[] }> = (rawSettings, { robot }, location) => {
  const settings = parseWithSchema(settingsSchema, rawSettings, location);
  const { tolerance, speedTolerance = Infinity, dwell } = settings;
  const unit = getJointErrorUnit(robot, location);
  const isContinuous = robot.joints.map(isContinuousJoint);
  const poseSchema = numbers(robot.joints.length);
  const goalSchema = either(
    (input) => isRecord(input) && "offset" in input,
    object({ offset: poseSchema }),
    object({ joints: poseSchema }),
  );

  return {
    dwell,
    unit,
    rewardScale: tolerance,
    resolveGoal(rawGoal, { location, start }) {
      const goal = parseWithSchema(goalSchema, rawGoal, location);
      const joints = "joints" in goal ? goal.joints : goal.offset.map((offset, i) => start[i] + offset);
      validatePose(robot, joints, getChildLocation(location, Object.keys(goal)[0]));
      return { joints };
    },
    describeGoal: (goal): JointGoal => ({ ...settings, ...goal }),
    createInstance(initialState, { joints: targets }) {
      // Overshoot is measured without wrapping, from the turn of the goal that is nearest to the start.
      const nearestTargets = targets.map((target, i) => {
        const start = initialState.jointPositions[i];
        return target + countErrorTurns(start - target, isContinuous[i]) * 2 * Math.PI;
      });
      const directions = nearestTargets.map((target, i) => Math.sign(target - initialState.jointPositions[i]));
      const verdict = { accepted: false, error: 0, overshoot: 0, speed: 0 };
      return {
        evaluateState({ jointPositions, jointVelocities }) {
          let error = 0, speed = 0, overshoot = 0;
          for (let i = 0; i < targets.length; i++) {
            error = Math.max(error, Math.abs(computeJointError(jointPositions[i], targets[i], isContinuous[i])));
            speed = Math.max(speed, Math.abs(jointVelocities[i]));
            overshoot = Math.max(overshoot, (jointPositions[i] - nearestTargets[i]) * directions[i]);
          }
          verdict.accepted = error <= tolerance && speed <= speedTolerance;
          verdict.error = error;
          verdict.overshoot = overshoot;
          verdict.speed = speed;
          return verdict;
        },
        describeRejection: () =>
          verdict.error > tolerance
            ? `${verdict.error.toFixed(3)} ${unit} from the goal, where ${tolerance} is allowed`
            : `still moving at ${verdict.speed.toFixed(3)} ${unit}/s, where ${speedTolerance} is allowed`,
      };
    },
  };
};
