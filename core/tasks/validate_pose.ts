import type { Robot } from "../../sandbox/sdk/contract.ts";
import { createInputError, getChildLocation, type JsonLocation } from "../base/json_document.ts";

/** For a hinge without limits, an angle of more than two turns is assumed to be in degrees by mistake [rad]. */
const MAX_UNLIMITED_ANGLE = 4 * Math.PI;

/** @throws An input error unless `pose` has one position for each joint, within that joint's range. */
export function validatePose({ joints }: Robot, pose: number[], location: JsonLocation): void {
  if (pose.length !== joints.length) {
    const names = joints.map(({ name }) => name).join(", ");
    throw createInputError(location, `expected ${joints.length} numbers (${names}), but got ${pose.length}`);
  }
  joints.forEach(({ name, kind, range }, i) => {
    const value = pose[i];
    const radians = value * Math.PI / 180;
    const unitHint = `Angles are in radians: ${value}° is ${radians.toFixed(4)}`;
    if (!range && kind === "hinge" && Math.abs(value) > MAX_UNLIMITED_ANGLE) {
      const remedy = `To allow it, set a range for ${name} in the scene's "limits"`;
      throw createInputError(getChildLocation(location, i), `${value} is more than two turns. ${unitHint}. ${remedy}`);
    }
    if (!range || (value >= range[0] && value <= range[1])) return;
    const isInDegrees = kind === "hinge" && Math.abs(value) > 2 * Math.PI && radians >= range[0] && radians <= range[1];
    throw createInputError(
      getChildLocation(location, i),
      `${value} is outside the range of ${name}, ${range[0]} to ${range[1]}${isInDegrees ? `. ${unitHint}` : ""}`,
    );
  });
}
