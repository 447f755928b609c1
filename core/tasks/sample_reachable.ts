import * as v from "valibot";
import { createInputError, getChildLocation } from "../base/json_document.ts";
import { numbers, object } from "../base/schema.ts";
import type { RobotModel, StateView } from "../physics/physics_batch.ts";
import { createPoseSampler } from "../physics/pose_sampler.ts";
import type { GoalContext } from "./task.ts";

const MAX_SAMPLED_POSES = 20_000;

/** The value of a goal's `reachable`: two opposite corners of a box in the world frame [m]. */
export const reachableBoxSchema = object({ from: v.optional(numbers(3)), to: v.optional(numbers(3)) });

/**
 * Samples poses until the tool point is inside `box` and there is no contact that the start pose does not have.
 * The result is valid until the next call of `createState`.
 */
export function sampleReachableState(
  robotModel: RobotModel,
  box: v.InferOutput<typeof reachableBoxSchema>,
  { location, start, random, createState }: GoalContext,
): StateView {
  const samplePose = createPoseSampler(robotModel);
  const initialContacts = new Set(createState(start).findContacts().map(String));
  const isInBox = (value: number, axis: number): boolean =>
    value >= (box.from?.[axis] ?? -Infinity) && value <= (box.to?.[axis] ?? Infinity);
  const point = new Float64Array(3);
  for (let poseCount = 0; poseCount < MAX_SAMPLED_POSES; poseCount++) {
    const pose = samplePose(start, random);
    if (!pose) continue;
    const state = createState(pose);
    state.readToolPosition(point);
    if (point.every(isInBox) && state.findContacts().every((pair) => initialContacts.has(String(pair)))) return state;
  }
  throw createInputError(
    getChildLocation(location, "reachable"),
    `none of ${MAX_SAMPLED_POSES} random poses put the tool in this box`,
  );
}
