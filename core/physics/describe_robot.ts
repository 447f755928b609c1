import type { MjModel } from "mujoco-js";
import type { Actuator, Robot } from "../../sandbox/sdk/contract.ts";
import { rotateVector } from "../../sandbox/sdk/quaternion.ts";
import { createInputError, getChildLocation, type JsonLocation } from "../base/json_document.ts";
import type { SceneDefinition } from "../schema/scene_schema.ts";
import { mujoco } from "./mujoco.ts";
import { getElementId, getElementNames, getScalarJointIds } from "./names.ts";
import { describeSpatialJoints, drivesJoint } from "./robot_structure.ts";

/** Returns the description that plugins receive as `episode.robot`. `location` is the root of the scene file. */
export function describeRobot(
  model: MjModel,
  scene: Pick<SceneDefinition, "joints" | "tool" | "gripper">,
  location: JsonLocation,
): Robot {
  const jointNames = getElementNames(model, "joint");
  const scalarJointIds = getScalarJointIds(model);
  const jointIds = scene.joints?.map((name, i) => {
    const id = getElementId(model, "joint", name, getChildLocation(location, "joints", i));
    if (!scalarJointIds.includes(id)) {
      throw createInputError(getChildLocation(location, "joints", i), `"${name}" is neither a hinge nor a slide joint`);
    }
    return id;
  }) ?? scalarJointIds;
  const spatialJoints = describeSpatialJoints(model, jointIds);
  const actuators = describeActuators(model, jointIds, spatialJoints.base?.body);
  const robot: Robot = {
    joints: jointIds.map((id) => ({
      id,
      name: jointNames[id] || `joint ${id}`,
      kind: model.jnt_type[id] === mujoco.mjtJoint.mjJNT_SLIDE.value ? "slide" : "hinge",
      range: model.jnt_limited[id] ? [model.jnt_range[2 * id], model.jnt_range[2 * id + 1]] : null,
    })),
    ...spatialJoints,
    actuators,
    actions: actuators.every(({ kind }) => kind === actuators[0].kind) ? actuators[0].kind : "mixed",
  };
  const { tool, gripper } = scene;
  if (tool) robot.tool = describeTool(model, tool, getChildLocation(location, "tool"));
  if (gripper) {
    const id = getElementId(model, "actuator", gripper.actuator, getChildLocation(location, "gripper", "actuator"));
    robot.gripper = { ...gripper, actuator: model.actuator_ctrladr[id] };
  }
  return robot;
}

/** Converts the tool's point and axes from the frame of its site, if it has one, to the frame of its body. */
function describeTool(
  model: MjModel,
  definition: NonNullable<SceneDefinition["tool"]>,
  location: JsonLocation,
): Robot["tool"] {
  const siteId = "body" in definition
    ? -1
    : getElementId(model, "site", definition.site, getChildLocation(location, "site"));
  const tool: Robot["tool"] = "body" in definition
    ? {
      body: getElementId(model, "body", definition.body, getChildLocation(location, "body")),
      offset: definition.offset,
    }
    : { body: model.site_bodyid[siteId], offset: [...model.site_pos.subarray(3 * siteId, 3 * siteId + 3)] };
  const siteOrientation = siteId < 0 ? [1, 0, 0, 0] : [...model.site_quat.subarray(4 * siteId, 4 * siteId + 4)];
  if (Math.abs(siteOrientation[0]) !== 1) tool.orientation = siteOrientation;
  using rotatedAxis = new mujoco.DoubleBuffer(3);
  for (const key of ["pointing", "opening"] as const) {
    const axis = definition[key];
    if (!axis) continue;
    mujoco.mju_rotVecQuat(rotatedAxis, axis.map((value) => value / Math.hypot(...axis)), siteOrientation);
    tool[key] = [...rotatedAxis.GetView()];
  }
  return tool;
}

/** Returns one entry for each control, because some MuJoCo actuators have several controls. */
export function describeActuators(model: MjModel, jointIds: number[], baseId?: number): Actuator[] {
  const { mjtBias, mjtDyn, mjtGain } = mujoco;
  return getElementNames(model, "actuator").flatMap((modelName, id) => {
    const name = modelName || `actuator ${id}`;
    const controlCount = model.actuator_ctrlnum[id];
    const joint = drivesJoint(model, id) ? jointIds.indexOf(model.actuator_trnid[2 * id]) : -1;
    const gear = model.actuator_gear[6 * model.actuator_outadr[id]];
    const gain = model.actuator_gainprm[mujoco.mjNGAIN * id];
    const isLinear = controlCount === 1 && model.actuator_gaintype[id] === mjtGain.mjGAIN_FIXED.value &&
      model.actuator_dyntype[id] !== mjtDyn.mjDYN_INTEGRATOR.value;
    const biasType = model.actuator_biastype[id];
    const isMotor = isLinear && biasType === mjtBias.mjBIAS_NONE.value;
    const isServo = isLinear && biasType === mjtBias.mjBIAS_AFFINE.value && gain > 0 &&
      model.actuator_biasprm[mujoco.mjNBIAS * id + 1] === -gain;
    return Array.from({ length: controlCount }, (_, index): Actuator => {
      const control = model.actuator_ctrladr[id] + index;
      const [low, high] = model.actuator_ctrlrange.subarray(2 * control);
      return {
        name: controlCount > 1 ? `${name} ${index}` : name,
        kind: isMotor ? "torque" : isServo ? "position" : "other",
        range: model.actuator_ctrllimited[control] ? [low, high] : null,
        joint: joint < 0 ? null : joint,
        gear: isMotor ? gear * gain : gear,
        stiffness: isServo ? gain * gear * gear : 0,
        ...isMotor && describeWrench(model, id, gain, baseId),
      };
    });
  });
}

/** Returns a motor's wrench on the base, if its transmission is a site of that body without a reference site. */
function describeWrench(model: MjModel, id: number, gain: number, baseId?: number): Pick<Actuator, "wrench"> {
  const [siteId, referenceSiteId] = model.actuator_trnid.subarray(2 * id);
  const isOnSite = model.actuator_trntype[id] === mujoco.mjtTrn.mjTRN_SITE.value && referenceSiteId < 0;
  if (!isOnSite || model.site_bodyid[siteId] !== baseId) return {};
  const gear = model.actuator_gear.subarray(6 * model.actuator_outadr[id]);
  const orientation = model.site_quat.subarray(4 * siteId);
  const [force, torque] = [0, 3].map((offset) => rotateVector(orientation, gear.subarray(offset)));
  const [x, y, z] = model.site_pos.subarray(3 * siteId);
  const moment = [y * force[2] - z * force[1], z * force[0] - x * force[2], x * force[1] - y * force[0]];
  return { wrench: [...force, ...torque.map((value, axis) => value + moment[axis])].map((value) => gain * value + 0) };
}
