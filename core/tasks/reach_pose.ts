import * as v from "valibot";
import type { PoseGoal } from "../../sandbox/sdk/contract.ts";
import { createInputError } from "../base/json_document.ts";
import { either, isRecord, nonNegative, numbers, object, parseWithSchema, positive } from "../base/schema.ts";
import { createPointInstance } from "./reach_point.ts";
import { reachableBoxSchema, sampleReachableState } from "./sample_reachable.ts";
import type { TaskFactory } from "./task.ts";

const settingsSchema = object({
  kind: v.literal("reach-pose"),
  tolerance: positive,
  angleTolerance: v.optional(positive, 0.05),
  dwell: nonNegative,
});
const goalSchema = either(
  (input) => isRecord(input) && "reachable" in input,
  object({ reachable: reachableBoxSchema }),
  object({
    point: numbers(3),
    orientation: v.pipe(numbers(4), v.check((values) => Math.hypot(...values) > 0, "a quaternion cannot be zero")),
  }),
);

/**
 * Accepts a state when the tool's position and orientation are both within their tolerances. The error is the distance
 * of the tool point, and the angle is the metric `orientationError`.
 */
export const createReachPoseTask: TaskFactory<Pick<PoseGoal, "point" | "orientation">> = (
  rawSettings,
  robotModel,
  location,
) => {
  const settings = parseWithSchema(settingsSchema, rawSettings, location);
  const { tolerance, angleTolerance, dwell } = settings;
  if (!robotModel.robot.tool) throw createInputError(location, 'reach-pose needs the scene to have a "tool"');

  return {
    dwell,
    unit: "m",
    rewardScale: tolerance,
    metrics: { orientationError: { reduce: "last", unit: "rad" } },
    resolveGoal(rawGoal, context) {
      const goal = parseWithSchema(goalSchema, rawGoal, context.location);
      if ("point" in goal) {
        const norm = Math.hypot(...goal.orientation);
        return { point: goal.point, orientation: goal.orientation.map((value) => value / norm) };
      }
      const state = sampleReachableState(robotModel, goal.reachable, context);
      const [point, orientation] = [new Float64Array(3), new Float64Array(4)];
      state.readToolPosition(point);
      state.readToolOrientation(orientation);
      return { point: [...point], orientation: [...orientation] };
    },
    describeGoal: (goal): PoseGoal => ({ ...settings, ...goal }),
    createInstance(initialState, { point, orientation }) {
      const pointInstance = createPointInstance(initialState, point, tolerance);
      const actual = new Float64Array(4);
      const verdict = { accepted: false, error: 0, overshoot: 0, metrics: { orientationError: 0 } };
      return {
        evaluateState(state) {
          const { accepted, error, overshoot = 0 } = pointInstance.evaluateState(state);
          state.readToolOrientation(actual);
          let cosine = 0;
          for (let i = 0; i < 4; i++) cosine += actual[i] * orientation[i];
          // A quaternion and its negation are the same rotation.
          verdict.metrics.orientationError = 2 * Math.acos(Math.min(1, Math.abs(cosine)));
          verdict.accepted = accepted && verdict.metrics.orientationError <= angleTolerance;
          verdict.error = error;
          verdict.overshoot = overshoot;
          return verdict;
        },
        describeRejection: () =>
          verdict.error > tolerance
            ? pointInstance.describeRejection()
            : `${
              verdict.metrics.orientationError.toFixed(3)
            } rad from the orientation, where ${angleTolerance} is allowed`,
      };
    },
  };
};
