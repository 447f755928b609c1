// Determines which parts of a model belong to the robot, other than its hinge and slide joints.
import type { MjModel } from "mujoco-js";
import type { Robot } from "../../sandbox/sdk/contract.ts";
import { mujoco } from "./mujoco.ts";
import { getElementNames } from "./names.ts";

/** Returns the floating base and the ball joints of the kinematic trees that have `jointIds` or an actuator. */
export function describeSpatialJoints(model: MjModel, jointIds: number[]): Pick<Robot, "base" | "ballJoints"> {
  const { mjJNT_BALL, mjJNT_FREE } = mujoco.mjtJoint;
  const getJointRootId = (jointId: number): number => model.body_rootid[model.jnt_bodyid[jointId]];
  const actuatedRootIds: number[] = Array.from({ length: model.nactuator }, (_, id) => getActuatedBodyId(model, id))
    .filter((bodyId) => bodyId > 0).map((bodyId) => model.body_rootid[bodyId]);
  const jointRootIds = jointIds.map(getJointRootId);
  // A free object can have joints, such as a lid's, so a tree without actuators is the base only if no tree has any.
  const baseId = (actuatedRootIds.length > 0 ? actuatedRootIds : jointRootIds)
    .find((bodyId) => model.jnt_type[model.body_jntadr[bodyId]] === mjJNT_FREE.value);
  const rootIds = new Set([...actuatedRootIds, ...jointRootIds]);
  const ballJoints = getElementNames(model, "joint").flatMap((name, id) =>
    model.jnt_type[id] === mjJNT_BALL.value && (rootIds.size === 0 || rootIds.has(getJointRootId(id)))
      ? [{ name: name || `joint ${id}`, id }]
      : []
  );
  return {
    ...baseId !== undefined && {
      base: { name: getElementNames(model, "body")[baseId] || `body ${baseId}`, body: baseId },
    },
    ...ballJoints.length > 0 && { ballJoints },
  };
}

/** Returns the body on which an actuator acts, or -1 if it acts on a tendon. */
export function getActuatedBodyId(model: MjModel, actuatorId: number): number {
  const { mjtTrn } = mujoco;
  const targetId = model.actuator_trnid[2 * actuatorId];
  if (drivesJoint(model, actuatorId)) return model.jnt_bodyid[targetId];
  switch (model.actuator_trntype[actuatorId]) {
    case mjtTrn.mjTRN_SITE.value:
    case mjtTrn.mjTRN_SLIDERCRANK.value:
      return model.site_bodyid[targetId];
    case mjtTrn.mjTRN_SO3.value:
      return model.actuator_trnid[2 * actuatorId + 1] < 0 ? model.jnt_bodyid[targetId] : model.site_bodyid[targetId];
    default:
      return -1;
  }
}

export function drivesJoint(model: MjModel, actuatorId: number): boolean {
  const { mjTRN_JOINT, mjTRN_JOINTINPARENT } = mujoco.mjtTrn;
  return [mjTRN_JOINT.value, mjTRN_JOINTINPARENT.value].includes(model.actuator_trntype[actuatorId]);
}
