import type { MjModel } from "mujoco-js";
import { transformPointToWorld } from "../../sandbox/sdk/mujoco.ts";
import { multiplyQuaternions } from "../../sandbox/sdk/quaternion.ts";
import { type SpatialField, writeSpatialState } from "../../sandbox/sdk/spatial_state.ts";
import { addToContactDigest, listContactBodyPairs } from "./contact_list.ts";
import { copyValues } from "./copy_values.ts";
import type { DataViews, EngineData } from "./engine_data.ts";
import type { ModelLayout } from "./model_layout.ts";
import { getMujocoMessage } from "./explain_model_error.ts";
import { mujoco } from "./mujoco.ts";
import { getElementId, getFreeBodyId } from "./names.ts";
import type { PhysicsConditions, PoseOverride, RobotModel, StateView } from "./physics_batch.ts";
import { getPushSteps, listPushes } from "./pushes.ts";

/** MuJoCo's `mjMAXVAL`: a control, position, velocity or acceleration of greater magnitude has diverged. */
const MAX_MAGNITUDE = 1e10;
/** The indices in `DataViews.warnings` of the counts of contacts and constraints that did not fit in the arena. */
const CONTACT_OVERFLOW_INDEX = 2 * mujoco.mjtWarning.mjWARN_CONTACTFULL.value + 1;
const CONSTRAINT_OVERFLOW_INDEX = 2 * mujoco.mjtWarning.mjWARN_CNSTRFULL.value + 1;
const ARENA_REMEDY = 'Raise <size memory="…"/> in the model';

/** An external force that acts in the physics steps from `startStep` up to, but not including, `endStep`. */
interface Push {
  /** An index into `xfrc_applied`. */
  address: number;
  force: number[];
  startStep: number;
  endStep: number;
}

/** One slot of a batch. All slots share one MjData: call `saveState` after `step`, before another slot uses it. */
export class Simulation implements StateView, Disposable {
  stepCount = 0;
  hasDiverged = false;
  engineError: string | undefined;
  isForceSaturated = false;
  contactDigest: Float64Array | undefined;
  readonly otherActuatorForces: Float64Array;
  readonly jointPositions: Float64Array;
  readonly jointVelocities: Float64Array;
  readonly jointTorques: Float64Array;
  readonly #nominal: RobotModel;
  /** The nominal model, or this simulation's scaled copy of it. */
  readonly #model: MjModel;
  readonly #layout: ModelLayout;
  readonly #shared: EngineData;
  readonly #savedState: Float64Array;
  readonly #pushes: Push[];
  /** The time as MuJoCo accumulates it. Its rounding determines the steps in which a sensor with an interval samples. */
  #accumulatedTime = 0;
  #hasKinematics = false;
  #hasSensorData = false;

  constructor(nominal: RobotModel, layout: ModelLayout, shared: EngineData, conditions: PhysicsConditions) {
    const { start, objects = {}, scale } = conditions;
    this.#nominal = nominal;
    this.#layout = layout;
    this.#shared = shared;
    shared.owner = this;
    const model = this.#model = scale ? shared.createScaledModel(scale) : nominal.model;
    shared.resetData(model, typeof start === "string" ? getElementId(model, "keyframe", start) : undefined);
    const jointPositions = conditions.jointPositions ?? start;
    if (Array.isArray(jointPositions)) this.#setJointPositions(jointPositions);
    writeSpatialState(layout.spatialFields, conditions, shared.views);
    for (const [name, { position, yaw }] of Object.entries(objects)) {
      const address = layout.bodyQposAddresses[getFreeBodyId(model, name)];
      const { qpos } = shared.views;
      qpos.set(position, address);
      if (yaw !== undefined) qpos.set([Math.cos(yaw / 2), 0, 0, Math.sin(yaw / 2)], address + 3);
    }
    this.#pushes = listPushes(conditions).map((push) => ({
      address: 6 * getElementId(model, "body", push.body),
      force: push.force,
      ...getPushSteps(push, nominal.timestep),
    }));
    const jointCount = nominal.robot.joints.length;
    this.jointPositions = new Float64Array(jointCount);
    this.jointVelocities = new Float64Array(jointCount);
    this.jointTorques = new Float64Array(jointCount);
    this.otherActuatorForces = new Float64Array(layout.thrusters.length + layout.ballDofAddresses.length);
    this.#savedState = new Float64Array(shared.views.stateArrays.reduce((sum, { length }) => sum + length, 0));
    this.#copyJointState();
    this.saveState();
  }

  get time(): number {
    return this.stepCount * this.#nominal.timestep;
  }

  saveState(): void {
    const { stateArrays } = this.#shared.views;
    const saved = this.#savedState;
    let offset = 0;
    for (const array of stateArrays) for (let i = 0; i < array.length; i++) saved[offset++] = array[i];
  }

  setGeneralizedState(positions: Float64Array, velocities: Float64Array): void {
    const { qpos, qvel } = this.#acquireData();
    qpos.set(positions);
    qvel.set(velocities);
    this.#hasKinematics = this.#hasSensorData = false;
    this.#copyJointState();
    this.saveState();
  }

  /** Takes one physics step, with the controls that begin at index `offset` of `controls`. */
  step(controls: Float64Array, offset: number): void {
    const { ctrl } = this.#acquireData();
    for (let i = 0; i < ctrl.length; i++) ctrl[i] = controls[offset + i];
    const isPushed = this.#applyPushes();
    this.#setTime();
    // If one control is out of bounds, MuJoCo sets all of them to zero and continues, so the step is not taken.
    let isIntegrated = isBounded(ctrl);
    try {
      if (isIntegrated) this.#shared.runFunction("mj_step", this.#model);
    } catch (error) {
      this.#recoverFromError(error);
      isIntegrated = false;
    }
    if (isIntegrated && this.contactDigest) addToContactDigest(this.#shared.readContacts(), this.contactDigest);
    const { qpos, qvel, qacc, xfrc_applied } = this.#shared.views;
    if (isPushed) xfrc_applied.fill(0);
    this.stepCount++;
    this.#accumulatedTime += this.#nominal.timestep;
    this.hasDiverged = !(isIntegrated && isBounded(qpos) && isBounded(qvel) && isBounded(qacc));
    this.#checkArenaOverflow();
    this.#hasKinematics = this.#hasSensorData = false;
    this.#copyJointState();
    this.#copyActuatorForces();
  }

  readToolPosition(output: Float64Array): void {
    const { body, offset } = this.#nominal.robot.tool!;
    transformPointToWorld(this.#updateKinematics(), body, offset, output);
  }

  readToolOrientation(output: Float64Array): void {
    const { body, orientation } = this.#nominal.robot.tool!;
    this.readBodyOrientation(body, output);
    if (orientation) multiplyQuaternions(output, orientation, output);
  }

  computeToolPosition(pose: readonly PoseOverride[], output: Float64Array): void {
    this.#swapPose(pose);
    this.readToolPosition(output);
    this.#swapPose(pose);
  }

  readSpatialField({ array, address, size }: SpatialField, output: Float64Array): void {
    copyValues(this.#acquireData()[array], address, size, output);
  }

  readBodyVelocity(bodyId: number, output: Float64Array): void {
    const { isFreeBody, bodyDofAddresses, bodyRootIds } = this.#layout;
    if (isFreeBody[bodyId]) return void copyValues(this.#acquireData().qvel, bodyDofAddresses[bodyId], 6, output);
    this.#updateKinematics();
    this.#shared.runFunction("mj_comPos", this.#model);
    this.#shared.runFunction("mj_comVel", this.#model);
    // `cvel` has the angular and then the linear velocity, in the world frame, at the centre of mass of the body's tree.
    const { cvel, xpos, xmat, subtree_com } = this.#shared.views;
    const getArm = (axis: number): number => xpos[3 * bodyId + axis] - subtree_com[3 * bodyRootIds[bodyId] + axis];
    const offset = 6 * bodyId;
    for (let axis = 0; axis < 3; axis++) {
      const next = (axis + 1) % 3, last = (axis + 2) % 3, column = 9 * bodyId + axis;
      output[axis] = cvel[offset + 3 + axis] + cvel[offset + next] * getArm(last) - cvel[offset + last] * getArm(next);
      output[3 + axis] = xmat[column] * cvel[offset] + xmat[column + 3] * cvel[offset + 1] +
        xmat[column + 6] * cvel[offset + 2];
    }
  }

  readBodyPosition(bodyId: number, output: Float64Array): void {
    copyValues(this.#updateKinematics().xpos, 3 * bodyId, 3, output);
  }

  readBodyOrientation(bodyId: number, output: Float64Array): void {
    copyValues(this.#updateKinematics().xquat, 4 * bodyId, 4, output);
  }

  readFreeBodyState(bodyId: number, position: Float64Array, velocity: Float64Array): void {
    const { qpos, qvel } = this.#acquireData();
    copyValues(qpos, this.#layout.bodyQposAddresses[bodyId], 3, position);
    copyValues(qvel, this.#layout.bodyDofAddresses[bodyId], 6, velocity);
  }

  readGeomPosition(geomId: number, output: Float64Array): void {
    copyValues(this.#updateKinematics().geom_xpos, 3 * geomId, 3, output);
  }

  readSensor(sensorId: number, output: Float64Array): void {
    const { sensorAddresses, sensorSizes } = this.#layout;
    copyValues(this.#updateSensors().sensordata, sensorAddresses[sensorId], sensorSizes[sensorId], output);
  }

  readGeneralizedState(output: Float64Array, offset: number): void {
    const { qpos, qvel } = this.#acquireData();
    copyValues(qpos, 0, qpos.length, output, offset);
    copyValues(qvel, 0, qvel.length, output, offset + qpos.length);
  }

  findContacts(): [number, number][] {
    this.#updateKinematics();
    this.#shared.runFunction("mj_collision", this.#model);
    this.#checkArenaOverflow();
    return listContactBodyPairs(this.#shared.readContacts(), this.#layout.geomBodyIds);
  }

  computeSphereDistance(geomId: number, center: readonly number[], radius: number, maxDistance: number): number {
    const sphereId = this.#layout.obstacleGeomId;
    this.#updateKinematics();
    return this.#shared.computeSphereDistance(this.#model, { geomId, sphereId, center, radius, maxDistance });
  }

  [Symbol.dispose](): void {
    if (this.#model !== this.#nominal.model) this.#shared.deleteScaledModel(this.#model);
  }

  /** Returns the shared views, after restoring this simulation's state if another has used them since. */
  #acquireData(): DataViews {
    if (this.#shared.owner !== this) this.#restoreState();
    return this.#shared.views;
  }

  #restoreState(): void {
    const { stateArrays } = this.#shared.views;
    const saved = this.#savedState;
    let offset = 0;
    for (const array of stateArrays) for (let i = 0; i < array.length; i++) array[i] = saved[offset++];
    this.#shared.owner = this;
    this.#hasKinematics = this.#hasSensorData = false;
  }

  #updateKinematics(): DataViews {
    const views = this.#acquireData();
    if (this.#hasKinematics) return views;
    this.#shared.runFunction("mj_kinematics", this.#model);
    this.#hasKinematics = true;
    return this.#shared.views;
  }

  #updateSensors(): DataViews {
    const views = this.#acquireData();
    if (this.#hasSensorData) return views;
    this.#setTime();
    const isPushed = this.#applyPushes();
    try {
      this.#shared.runFunction("mj_forward", this.#model);
    } catch (error) {
      this.#recoverFromError(error);
    }
    this.#checkArenaOverflow();
    if (isPushed) this.#shared.views.xfrc_applied.fill(0);
    this.#hasKinematics = this.#hasSensorData = true;
    return this.#shared.views;
  }

  /** Sets the external forces that act in the next step, and returns whether there are any. */
  #applyPushes(): boolean {
    let isPushed = false;
    for (let i = 0; i < this.#pushes.length; i++) {
      const { address, force, startStep, endStep } = this.#pushes[i];
      if (this.stepCount < startStep || this.stepCount >= endStep) continue;
      const { xfrc_applied } = this.#shared.views;
      for (let axis = 0; axis < 3; axis++) xfrc_applied[address + axis] += force[axis];
      isPushed = true;
    }
    return isPushed;
  }

  #setTime(): void {
    this.#shared.setTime(this.#layout.hasHistory ? this.#accumulatedTime : this.time);
  }

  /** Records an error that MuJoCo raised, and resets MjData, whose stack the error leaves allocated. */
  #recoverFromError(error: unknown): void {
    const { qpos, qvel } = this.#shared.views;
    const message = getMujocoMessage(error);
    // An error that follows divergence within the step is a consequence of that divergence.
    if (isBounded(qpos) && isBounded(qvel)) {
      const remedy = /out of memory|overflow/i.test(message) ? `. ${ARENA_REMEDY}` : "";
      this.engineError ??= `MuJoCo failed: ${message}${remedy}`;
    }
    this.hasDiverged = true;
    this.#shared.resetData(this.#model);
    this.#restoreState();
  }

  /** When its arena is full, MuJoCo omits contacts or constraints, and continues with only a warning. */
  #checkArenaOverflow(): void {
    const { warnings } = this.#shared.views;
    if (warnings[CONTACT_OVERFLOW_INDEX] !== 0 || warnings[CONSTRAINT_OVERFLOW_INDEX] !== 0) {
      warnings.fill(0);
      this.engineError ??=
        `The contacts and constraints do not fit in MuJoCo's arena of ${this.#model.narena} bytes. ` +
        ARENA_REMEDY;
    }
    if (this.engineError !== undefined) this.hasDiverged = true;
  }

  /** Exchanges the values of `pose` with the state's, so that a second call restores both. */
  #swapPose(pose: readonly PoseOverride[]): void {
    const { qpos } = this.#acquireData();
    for (const { qposAddresses, values } of pose) {
      for (let i = 0; i < qposAddresses.length; i++) {
        const value = qpos[qposAddresses[i]];
        qpos[qposAddresses[i]] = values[i];
        values[i] = value;
      }
    }
    this.#hasKinematics = false;
  }

  #setJointPositions(jointPositions: ArrayLike<number>): void {
    const { qpos } = this.#acquireData();
    const { qposAddresses } = this.#layout;
    for (let i = 0; i < qposAddresses.length; i++) qpos[qposAddresses[i]] = jointPositions[i];
    this.#hasKinematics = false;
  }

  #copyJointState(): void {
    const { qposAddresses, dofAddresses } = this.#layout;
    const { qpos, qvel } = this.#shared.views;
    for (let i = 0; i < qposAddresses.length; i++) {
      this.jointPositions[i] = qpos[qposAddresses[i]];
      this.jointVelocities[i] = qvel[dofAddresses[i]];
    }
  }

  #copyActuatorForces(): void {
    const { dofAddresses, thrusters, ballDofAddresses, forceLimits, jointForceLimits, tendonForceLimits } =
      this.#layout;
    const { qfrc_actuator, actuator_force } = this.#shared.views;
    for (let i = 0; i < dofAddresses.length; i++) this.jointTorques[i] = qfrc_actuator[dofAddresses[i]];
    for (let i = 0; i < this.otherActuatorForces.length; i++) {
      this.otherActuatorForces[i] = i < thrusters.length
        ? actuator_force[thrusters[i].address] * thrusters[i].gear
        : qfrc_actuator[ballDofAddresses[i - thrusters.length]];
    }
    this.isForceSaturated = isAtLimit(actuator_force, forceLimits) || isAtLimit(qfrc_actuator, jointForceLimits);
    for (let i = 0; i < tendonForceLimits.length; i++) {
      const { addresses, low, high } = tendonForceLimits[i];
      const force = addresses.reduce((sum, address) => sum + actuator_force[address], 0);
      // MuJoCo scales the forces to the limit, so their sum can differ from it by a rounding error.
      this.isForceSaturated ||= force !== 0 && Math.min(force - low, high - force) <= 1e-12 * (high - low);
    }
  }
}

function isAtLimit(forces: Float64Array, limits: ModelLayout["forceLimits"]): boolean {
  for (let i = 0; i < limits.length; i++) {
    const { address, low, high } = limits[i];
    if (forces[address] <= low || forces[address] >= high) return true;
  }
  return false;
}

/** Returns false if any value is NaN or exceeds `MAX_MAGNITUDE`. */
function isBounded(values: Float64Array): boolean {
  for (let i = 0; i < values.length; i++) if (!(Math.abs(values[i]) <= MAX_MAGNITUDE)) return false;
  return true;
}
