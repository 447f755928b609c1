import * as v from "valibot";
import type { PointGoal } from "../../sandbox/sdk/contract.ts";
import { createInputError } from "../base/json_document.ts";
import { either, isRecord, nonNegative, numbers, object, parseWithSchema, positive } from "../base/schema.ts";
import type { StateView } from "../physics/physics_batch.ts";
import { reachableBoxSchema, sampleReachableState } from "./sample_reachable.ts";
import type { TaskFactory, TaskInstance } from "./task.ts";

const settingsSchema = object({ kind: v.literal("reach-point"), tolerance: positive, dwell: nonNegative });
const goalSchema = either(
  (input) => isRecord(input) && "reachable" in input,
  object({ reachable: reachableBoxSchema }),
  object({ point: numbers(3) }),
);

/** Accepts a state when the tool point is within the tolerance of the goal point. The error is their distance. */
export const createReachPointTask: TaskFactory<{ point: number[] }> = (rawSettings, robotModel, location) => {
  const settings = parseWithSchema(settingsSchema, rawSettings, location);
  const { tolerance, dwell } = settings;
  if (!robotModel.robot.tool) throw createInputError(location, 'reach-point needs the scene to have a "tool"');

  return {
    dwell,
    unit: "m",
    rewardScale: tolerance,
    resolveGoal(rawGoal, context) {
      const goal = parseWithSchema(goalSchema, rawGoal, context.location);
      if ("point" in goal) return goal;
      const point = new Float64Array(3);
      sampleReachableState(robotModel, goal.reachable, context).readToolPosition(point);
      return { point: [...point] };
    },
    describeGoal: (goal): PointGoal => ({ ...settings, ...goal }),
    createInstance: (initialState, { point }) => createPointInstance(initialState, point, tolerance),
  };
};

export function createPointInstance(
  initialState: StateView,
  point: number[],
  tolerance: number,
): Required<Omit<TaskInstance, "readObservation">> {
  const tool = new Float64Array(3);
  initialState.readToolPosition(tool);
  const direction = point.map((value, axis) => value - tool[axis]);
  const initialDistance = Math.hypot(...direction) || 1;
  const verdict = { accepted: false, error: 0, overshoot: 0 };
  return {
    evaluateState(state) {
      state.readToolPosition(tool);
      const x = tool[0] - point[0], y = tool[1] - point[1], z = tool[2] - point[2];
      verdict.error = Math.sqrt(x * x + y * y + z * z);
      verdict.accepted = verdict.error <= tolerance;
      verdict.overshoot = (x * direction[0] + y * direction[1] + z * direction[2]) / initialDistance;
      return verdict;
    },
    describeRejection: () =>
      `${(1000 * verdict.error).toFixed(1)} mm from the target, where ${1000 * tolerance} is allowed`,
  };
}
