import * as v from "valibot";
import type { PlaceGoal } from "../../sandbox/sdk/contract.ts";
import { createInputError, getChildLocation } from "../base/json_document.ts";
import { name, nonNegative, numbers, object, parseWithSchema, positive } from "../base/schema.ts";
import { getFreeBodyId } from "../physics/names.ts";
import { ObjectContactQuery } from "../physics/object_contact_query.ts";
import type { TaskFactory } from "./task.ts";

/** How long the raised object must touch only the gripper. This distinguishes a lift from an impact [s]. */
const MIN_LIFT_DURATION = 0.05;

const REJECTIONS = {
  outside: "from the region",
  notLifted: "in the region, but the gripper did not lift it there",
  moving: "in the region, but still moving",
  touched: "in the region, but the robot still touches it",
};

const regionSchema = object({
  center: numbers(3),
  halfSize: v.pipe(numbers(3), v.check((sizes) => Math.min(...sizes) > 0, "expected 3 numbers above 0")),
});
const settingsSchema = object({
  kind: v.literal("place-object"),
  object: name,
  region: regionSchema,
  lift: positive,
  speedTolerance: v.optional(positive, 0.005),
  spinTolerance: v.optional(positive, 0.1),
  dwell: nonNegative,
});
const goalSchema = object({ region: v.optional(regionSchema) });

/**
 * Accepts a state when the gripper has lifted the object, its origin is in the region, it is at rest, and the robot does
 * not touch it. Setting the object down outside the region cancels the lift. The error is its distance to the region.
 */
export const createPlaceObjectTask: TaskFactory<Pick<PlaceGoal, "region">> = (rawSettings, robotModel, location) => {
  const { speedTolerance, spinTolerance, ...settings } = parseWithSchema(settingsSchema, rawSettings, location);
  const { object: objectName, lift, dwell } = settings;
  if (!robotModel.robot.tool) {
    throw createInputError(location, 'place-object needs the scene to have a "tool", which identifies the gripper');
  }
  const bodyId = getFreeBodyId(robotModel.model, objectName, getChildLocation(location, "object"));
  const contacts = new ObjectContactQuery(robotModel, bodyId);
  const minLiftSteps = Math.ceil(MIN_LIFT_DURATION / robotModel.timestep);

  return {
    dwell,
    unit: "m",
    rewardScale: lift,
    resolveGoal: (rawGoal, { location }) => ({
      region: parseWithSchema(goalSchema, rawGoal, location).region ?? settings.region,
    }),
    describeGoal: (goal): PlaceGoal => ({ ...settings, ...goal }),
    createInstance(_initialState, { region: { center, halfSize } }) {
      const position = new Float64Array(3);
      const velocity = new Float64Array(6);
      const verdict = { accepted: false, error: 0 };
      let minHeight = Infinity;
      let liftSteps = 0;
      let isLifted = false;
      let rejection: keyof typeof REJECTIONS | undefined;
      const getAxisDistance = (axis: number): number =>
        Math.max(0, Math.abs(position[axis] - center[axis]) - halfSize[axis]);
      const exceedsSpeed = (offset: number, limit: number): boolean =>
        velocity[offset] ** 2 + velocity[offset + 1] ** 2 + velocity[offset + 2] ** 2 > limit ** 2;
      return {
        // Collision detection costs a large fraction of a physics step, so each condition tests contacts last.
        evaluateState(state) {
          state.readFreeBodyState(bodyId, position, velocity);
          minHeight = Math.min(minHeight, position[2]);
          const isRaised = position[2] - minHeight >= lift;
          const horizontalSquared = getAxisDistance(0) ** 2 + getAxisDistance(1) ** 2;
          verdict.error = Math.sqrt(horizontalSquared + getAxisDistance(2) ** 2);
          liftSteps = !isLifted && isRaised && contacts.touchesOnlyGripper(state) ? liftSteps + 1 : 0;
          if (liftSteps >= minLiftSteps) isLifted = true;
          else if (isLifted && !isRaised && horizontalSquared > 0 && contacts.touchesSurroundings(state)) {
            isLifted = false;
          }

          if (verdict.error > 0) rejection = "outside";
          else if (!isLifted) rejection = "notLifted";
          else if (exceedsSpeed(0, speedTolerance) || exceedsSpeed(3, spinTolerance)) rejection = "moving";
          else rejection = contacts.touchesRobot(state) ? "touched" : undefined;
          verdict.accepted = !rejection;
          return verdict;
        },
        describeRejection() {
          const distance = verdict.error > 0 ? `${(1000 * verdict.error).toFixed(1)} mm ` : "";
          return `with "${objectName}" ${distance}${REJECTIONS[rejection!]}`;
        },
      };
    },
  };
};
