import type { MjModel } from "mujoco-js";
import { listDofAddresses, listSpatialFields, type SpatialField } from "../../sandbox/sdk/spatial_state.ts";
import { OBSTACLE_GEOM } from "./compile_model.ts";
import { mujoco } from "./mujoco.ts";
import type { RobotModel } from "./physics_batch.ts";
import { getActuatedBodyId } from "./robot_structure.ts";

interface ForceLimit {
  address: number;
  low: number;
  high: number;
}

/** Indices into MuJoCo's state arrays. They are the same for every engine, and are copied out of the model once. */
export interface ModelLayout {
  /** The index of each of `robot.joints` in `qpos`, and in `qvel`. */
  qposAddresses: number[];
  dofAddresses: number[];
  /** By body id, the index of the body's first joint in `qpos`, and in `qvel`. */
  bodyQposAddresses: number[];
  bodyDofAddresses: number[];
  /** By sensor id, the index of the sensor's first value in `sensordata`, and its number of values. */
  sensorAddresses: number[];
  sensorSizes: number[];
  /** The coordinates of the robot's floating base and ball joints. */
  spatialFields: SpatialField[];
  /** By body id, the id of the root of the body's tree, and whether the body has a free joint. */
  bodyRootIds: number[];
  isFreeBody: boolean[];
  /** The force ranges of actuators, in `actuator_force`; of joints, in `qfrc_actuator`; and of tendons. */
  forceLimits: ForceLimit[];
  jointForceLimits: ForceLimit[];
  /** A tendon's range limits the sum of the values at `addresses` in `actuator_force`. */
  tendonForceLimits: { addresses: number[]; low: number; high: number }[];
  /** The actuators that act on the floating robot from outside: each force is `actuator_force[address]` × `gear`. */
  thrusters: { address: number; gear: number }[];
  /** The indices in `qfrc_actuator` of the torques on the robot's ball joints. */
  ballDofAddresses: number[];
  /** Whether any sensor or actuator has a delay or a sampling interval. */
  hasHistory: boolean;
  /** By geom id, the id of the geom's body. */
  geomBodyIds: number[];
  obstacleGeomId: number;
}

export function getModelLayout({ model, robot }: RobotModel): ModelLayout {
  const { jnt_qposadr, jnt_dofadr, actuator_forcelimited, actuator_forcerange } = model;
  const firstJointIds = [...model.body_jntadr as Int32Array];
  const spatialFields = listSpatialFields(model, robot);
  const actuatorIds = [...model.actuator_outadr.keys() as Iterable<number>];
  const { mjtJoint, mjtTrn } = mujoco;
  return {
    qposAddresses: robot.joints.map(({ id }) => jnt_qposadr[id]),
    dofAddresses: robot.joints.map(({ id }) => jnt_dofadr[id]),
    bodyQposAddresses: firstJointIds.map((id) => jnt_qposadr[id] ?? -1),
    bodyDofAddresses: firstJointIds.map((id) => jnt_dofadr[id] ?? -1),
    sensorAddresses: [...model.sensor_adr],
    sensorSizes: [...model.sensor_dim],
    forceLimits: [...model.actuator_outadr as Int32Array].flatMap((address, id) =>
      actuator_forcelimited[id]
        ? [{ address, low: actuator_forcerange[2 * id], high: actuator_forcerange[2 * id + 1] }]
        : []
    ),
    jointForceLimits: [...jnt_dofadr as Int32Array].flatMap((address, id) =>
      model.jnt_actfrclimited[id]
        ? [{ address, low: model.jnt_actfrcrange[2 * id], high: model.jnt_actfrcrange[2 * id + 1] }]
        : []
    ),
    tendonForceLimits: Array.from({ length: model.ntendon }, (_, tendonId) => ({
      addresses: actuatorIds.filter((id) =>
        model.tendon_actfrclimited[tendonId] && model.actuator_trntype[id] === mjtTrn.mjTRN_TENDON.value &&
        model.actuator_trnid[2 * id] === tendonId
      ).map((id) => model.actuator_outadr[id]),
      low: model.tendon_actfrcrange[2 * tendonId],
      high: model.tendon_actfrcrange[2 * tendonId + 1],
    })).filter(({ addresses }) => addresses.length > 0),
    spatialFields,
    bodyRootIds: [...model.body_rootid],
    isFreeBody: firstJointIds.map((id) => model.jnt_type[id] === mjtJoint.mjJNT_FREE.value),
    thrusters: actuatorIds.filter((id) => isThruster(model, id, robot.base?.body)).map((id) => {
      const address = model.actuator_outadr[id];
      return { address, gear: Math.hypot(...model.actuator_gear.subarray(6 * address, 6 * address + 6)) };
    }),
    ballDofAddresses: listDofAddresses(spatialFields.filter(({ jointName }) => jointName !== undefined)),
    geomBodyIds: [...model.geom_bodyid],
    hasHistory: model.nhistory > 0,
    obstacleGeomId: mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_GEOM.value, OBSTACLE_GEOM),
  };
}

/** Returns whether an actuator drives the base's free joint, or a site of its tree without a reference site. */
function isThruster(model: MjModel, actuatorId: number, baseId: number | undefined): boolean {
  const bodyId = getActuatedBodyId(model, actuatorId);
  if (baseId === undefined || model.body_rootid[bodyId] !== baseId) return false;
  const isOnSite = model.actuator_trntype[actuatorId] === mujoco.mjtTrn.mjTRN_SITE.value;
  return isOnSite ? model.actuator_trnid[2 * actuatorId + 1] < 0 : bodyId === baseId;
}
