// Heuristics that find a robot's tool point, gripper and mobile base, from the model's names and geometry.
import type { MjModel } from "mujoco-js";
import { clip } from "../../../sandbox/sdk/actions.ts";
import type { Robot } from "../../../sandbox/sdk/contract.ts";
import { mujoco } from "../../physics/mujoco.ts";
import { getElementNames } from "../../physics/names.ts";
import { getActuatedBodyId } from "../../physics/robot_structure.ts";
import type { SceneDefinition } from "../../schema/scene_schema.ts";

export const GRIPPER_PATTERN = /grip|jaw|finger|claw/i;
const TOOL_PATTERN = /tool|tcp|grip|pinch|tip|effector|attach|(^|[^a-z])(ee|end)([^a-z]|$)/i;

export type Tool = { site: string } | { body: string; offset: number[] };

/** Returns the id of the body that moves freely: a floating base, or the torso of a planar robot such as a hopper. */
export function findMobileBodyId(model: MjModel, { base, joints, actuators }: Robot): number | undefined {
  if (base) return base.body;
  const rootJoints = joints.slice(0, Math.min(...actuators.map(({ joint }) => joint ?? 0)));
  const isPlanar = rootJoints.filter(({ kind }) => kind === "slide").length >= 2;
  return isPlanar ? model.jnt_bodyid[rootJoints.at(-1)!.id] : undefined;
}

/** Returns a tool point at the origin of a body, or else at one of its sites. */
export function describeBodyAsTool(model: MjModel, bodyId: number): Tool | undefined {
  const body = getElementNames(model, "body")[bodyId];
  const site = getElementNames(model, "site").find((name, id) => name !== "" && model.site_bodyid[id] === bodyId);
  return body ? { body, offset: [0, 0, 0] } : site ? { site } : undefined;
}

/** Returns the tool point and the gripper of one arm. If the robot has a gripper, that is the arm which carries it. */
export function inferArmParts(
  model: MjModel,
  robot: Robot,
  armJointIndices: number[],
): { tool?: Tool; gripper?: SceneDefinition["gripper"] } {
  const linkIds: number[] = [...robot.ballJoints ?? [], ...armJointIndices.map((i) => robot.joints[i])]
    .map(({ id }) => model.jnt_bodyid[id]).sort((a, b) => a - b);
  const gripperId = getElementNames(model, "actuator").findIndex((name) => GRIPPER_PATTERN.test(name));
  const fingerId = gripperId < 0 ? 0 : getDrivenBodyId(model, gripperId);
  const linkId = linkIds.findLast((id) => isInSubtree(model, fingerId, id)) ?? linkIds.at(-1);
  return {
    tool: linkId === undefined ? undefined : inferTool(model, linkId),
    gripper: gripperId < 0 ? undefined : describeGripper(robot, model.actuator_ctrladr[gripperId]),
  };
}

/** For an actuator on a tendon, returns the body of the tendon's last joint or site. */
function getDrivenBodyId(model: MjModel, actuatorId: number): number {
  if (model.actuator_trntype[actuatorId] !== mujoco.mjtTrn.mjTRN_TENDON.value) {
    return getActuatedBodyId(model, actuatorId);
  }
  const tendonId = model.actuator_trnid[2 * actuatorId];
  const wrapId = model.tendon_adr[tendonId] + model.tendon_num[tendonId] - 1;
  const isJoint = model.wrap_type[wrapId] === mujoco.mjtWrap.mjWRAP_JOINT.value;
  return (isJoint ? model.jnt_bodyid : model.site_bodyid)[model.wrap_objid[wrapId]];
}

function isInSubtree(model: MjModel, bodyId: number, rootId: number): boolean {
  return bodyId === rootId || (bodyId > 0 && isInSubtree(model, model.body_parentid[bodyId], rootId));
}

/** Returns a site on the arm's last link or its descendants, or else the distal end of that link. */
function inferTool(model: MjModel, linkId: number): Tool | undefined {
  const sites = getElementNames(model, "site").filter((name, id) =>
    name !== "" && isInSubtree(model, model.site_bodyid[id], linkId)
  );
  if (sites.length > 0) return { site: sites.find((name) => TOOL_PATTERN.test(name)) ?? sites.at(-1)! };
  const geoms = [...model.geom_bodyid as Int32Array].flatMap((body, geom) => {
    const center: number[] = [...model.geom_pos.subarray(3 * geom, 3 * geom + 3)];
    return body === linkId ? [{ center, distance: Math.hypot(...center), radius: model.geom_rbound[geom] }] : [];
  });
  const [farthest] = geoms.filter(({ distance }) => distance > 0).sort((a, b) => b.distance - a.distance);
  const offset = farthest?.center.map((value) => roundValue(value * (1 + farthest.radius / farthest.distance))) ??
    [0, 0, 0];
  const body = getElementNames(model, "body")[linkId];
  return body ? { body, offset } : undefined;
}

function describeGripper({ actuators, joints }: Robot, index: number): SceneDefinition["gripper"] {
  const { name, kind, joint, gear, range } = actuators[index];
  const jointRange = kind === "position" && joint !== null ? joints[joint].range : null;
  const [closed, open] = (jointRange?.map((end) => end * gear) ?? range ?? [-1, 1]).map((end) =>
    roundValue(clip(end, range))
  );
  return { actuator: name, open, closed };
}

export function roundValue(value: number): number {
  return Number(value.toFixed(4));
}
