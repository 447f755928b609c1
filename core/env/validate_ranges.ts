import { getChildLocation, type JsonLocation } from "../base/json_document.ts";
import { isRecord } from "../base/schema.ts";
import { validatePose } from "../tasks/validate_pose.ts";
import type { Scene } from "./build_scene.ts";

/**
 * Validates both ends of the ranges in a scenario's start and joint goal, so that whether a file is accepted does not
 * depend on the samples. Values of the wrong type are left to the scenario's schema.
 */
export function validateJointRanges({ robot, definition }: Scene, rawScenario: unknown, location: JsonLocation): void {
  if (!isRecord(rawScenario)) return;
  const hasJointGoal = definition.task.kind === "reach-joints" && definition.task.module === undefined;
  const goal = hasJointGoal && isRecord(rawScenario.goal) ? rawScenario.goal : {};
  for (const end of ["min", "max"] as const) {
    const getPose = (rawPose: unknown): number[] | undefined => {
      if (!Array.isArray(rawPose) || rawPose.length !== robot.joints.length) return;
      const pose = rawPose.map((value) => isRecord(value) ? value[end] : value);
      return pose.every((value) => typeof value === "number") ? pose : undefined;
    };
    const validate = (pose: number[] | undefined, ...path: string[]): void =>
      pose && validatePose(robot, pose, getChildLocation(location, ...path));
    validate(getPose(rawScenario.start), "start");
    validate(getPose(goal.joints), "goal", "joints");
    const start = getPose(rawScenario.start ?? definition.start);
    validate(start && getPose(goal.offset)?.map((offset, i) => start[i] + offset), "goal", "offset");
  }
}
