// The position error of a joint, for the tasks whose goals are in joint space.
import type { Joint, Robot } from "../../sandbox/sdk/contract.ts";
import { createInputError, type JsonLocation } from "../base/json_document.ts";

/** Returns whether angles of `joint` that differ by whole turns are the same pose. */
export function isContinuousJoint({ kind, range }: Joint): boolean {
  return kind === "hinge" && range === null;
}

/** Returns how many whole turns of `error` do not count, which is none unless the joint is continuous. */
export function countErrorTurns(error: number, isContinuous: boolean): number {
  return isContinuous && Math.abs(error) > Math.PI ? Math.round(error / (2 * Math.PI)) : 0;
}

/** Returns `position - target`. For a continuous joint, the result is wrapped to [-π, π]. */
export function computeJointError(position: number, target: number, isContinuous: boolean): number {
  const error = position - target;
  return error - countErrorTurns(error, isContinuous) * 2 * Math.PI;
}

/** @throws An input error at the task's `location` if the robot has no joints. */
export function getJointErrorUnit({ joints }: Robot, location: JsonLocation): string {
  if (joints.length === 0) throw createInputError(location, "this task needs a robot with a hinge or slide joint");
  return joints.every(({ kind }) => kind === "slide") ? "m" : "rad";
}
