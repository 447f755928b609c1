import * as v from "valibot";
import type { TrackGoal } from "../../sandbox/sdk/contract.ts";
import { createInputError, getChildLocation } from "../base/json_document.ts";
import { nonNegative, numbers, object, parseWithSchema, positive } from "../base/schema.ts";
import type { StateView } from "../physics/physics_batch.ts";
import { computeJointError, getJointErrorUnit, isContinuousJoint } from "./joint_error.ts";
import type { TaskFactory } from "./task.ts";
import { TimedPath } from "./timed_path.ts";
import { validatePose } from "./validate_pose.ts";

/** The task's observation fields, indexed by the order of the time derivative. */
const OBSERVATION_NAMES = ["target", "targetVelocity", "targetAcceleration"];

const settingsSchema = object({
  kind: v.literal("track"),
  space: v.optional(v.picklist(["joints", "tool"]), "joints"),
  interpolation: v.optional(v.picklist(["cubic", "linear"]), "cubic"),
  tolerance: positive,
  dwell: nonNegative,
});

/**
 * Accepts a state when the joints, or the tool point, are within the tolerance of a target that moves along a timed
 * path. The error is the largest joint error, or the distance of the tool point.
 */
export const createTrackTask: TaskFactory<Pick<TrackGoal, "path">> = (rawSettings, { robot }, location) => {
  const settings = parseWithSchema(settingsSchema, rawSettings, location);
  const { space, interpolation, tolerance, dwell } = settings;
  if (space === "tool" && !robot.tool) {
    throw createInputError(getChildLocation(location, "space"), 'tracking the tool needs the scene to have a "tool"');
  }
  const [key, otherKey] = space === "tool" ? ["point", "joints"] as const : ["joints", "point"] as const;
  const size = space === "tool" ? 3 : robot.joints.length;
  const unit = space === "tool" ? "m" : getJointErrorUnit(robot, location);
  const isContinuous = robot.joints.map(isContinuousJoint);
  const waypointSchema = object({
    time: nonNegative,
    [otherKey]: v.optional(v.never(`the task's "space" is "${space}", so a waypoint has "${key}"`)),
    [key]: numbers(size),
  }) as v.GenericSchema<unknown, TrackGoal["path"][number]>;
  const goalSchema = object({ path: v.pipe(v.array(waypointSchema), v.nonEmpty("expected at least one waypoint")) });

  function readPosition(state: StateView, output: Float64Array): Float64Array {
    if (space === "joints") return state.jointPositions;
    state.readToolPosition(output);
    return output;
  }

  return {
    dwell,
    unit,
    rewardScale: tolerance,
    objective: { metric: "rmsError", direction: "minimize" },
    runToTimeLimit: true,
    observations: Object.fromEntries(OBSERVATION_NAMES.map((name) => [name, size])),
    resolveGoal(rawGoal, { location, start, createState }) {
      const { path } = parseWithSchema(goalSchema, rawGoal, location);
      path.forEach(({ time, joints }, i) => {
        if (joints) validatePose(robot, joints, getChildLocation(location, "path", i, "joints"));
        if (i === 0 || time > path[i - 1].time) return;
        const message = `expected a time after the previous waypoint's, ${path[i - 1].time} s, but got ${time}`;
        throw createInputError(getChildLocation(location, "path", i, "time"), message);
      });
      if (path[0].time === 0) return { path };
      return { path: [{ time: 0, [key]: [...readPosition(createState(start), new Float64Array(3))] }, ...path] };
    },
    describeGoal: (goal): TrackGoal => ({ ...settings, ...goal }),
    createInstance(_initialState, goal) {
      const path = new TimedPath(goal.path.map(({ time }) => time), goal.path.map((each) => each[key]!), interpolation);
      const target = new Float64Array(size);
      const tool = new Float64Array(3);
      const verdict = { accepted: false, error: 0 };
      return {
        evaluateState(state) {
          path.evaluate(state.time, 0, target);
          const position = readPosition(state, tool);
          let error = 0;
          if (space === "tool") error = Math.hypot(tool[0] - target[0], tool[1] - target[1], tool[2] - target[2]);
          else {
            for (let i = 0; i < size; i++) {
              error = Math.max(error, Math.abs(computeJointError(position[i], target[i], isContinuous[i])));
            }
          }
          verdict.error = error;
          verdict.accepted = error <= tolerance;
          return verdict;
        },
        readObservation: (state, name, output) => path.evaluate(state.time, OBSERVATION_NAMES.indexOf(name), output),
        describeRejection: () => `${verdict.error.toFixed(4)} ${unit} from the target, where ${tolerance} is allowed`,
      };
    },
  };
};
