// The interface between a physics engine and the rest of Armlock. Tasks, observations and scoring depend only on these
// types. Body, geom and sensor ids are those of the compiled model, and are looked up by name before stepping begins.
import type { MjModel } from "mujoco-js";
import type { Robot } from "../../sandbox/sdk/contract.ts";
import type { SpatialField } from "../../sandbox/sdk/spatial_state.ts";
import type { Scenario } from "../schema/scene_schema.ts";

/** A compiled model and the robot in it. It holds no simulation state. */
export interface RobotModel {
  /** The nominal model, without any scenario's `scale`. */
  model: MjModel;
  robot: Robot;
  /** The duration of one physics step [s]. */
  timestep: number;
}

/** The keys of a scenario that affect the physics. */
export type PhysicsConditions = Pick<Scenario, "start" | "base" | "ballJoints" | "objects" | "scale" | "push"> & {
  /** Replaces the joint positions of `start`, and keeps the rest of its keyframe [rad]. */
  jointPositions?: number[];
};

/** Independent simulations of one model, each in a numbered slot. */
export interface PhysicsBatch extends Disposable {
  /** Starts a new simulation in `slot`. The returned view follows it until the slot is reset again. */
  reset(slot: number, conditions: PhysicsConditions): StateView;
  /**
   * Advances the first `count` of `slots` by one control step. Row `i` of `controls` has one value for each actuator,
   * and is held constant in `slots[i]` until `callbacks.afterPhysicsStep` returns false for that slot. The engine
   * chooses how the physics steps of different slots are interleaved.
   */
  step(slots: Int32Array, count: number, controls: Float64Array, callbacks: StepCallbacks): void;
  /** Replaces the positions and velocities of `slot` after a control step. The rest of its state is kept. */
  setGeneralizedState(slot: number, qpos: Float64Array, qvel: Float64Array): void;
}

/** Replaces part of a state: `values[i]` is the coordinate at index `qposAddresses[i]` of `qpos`. */
export interface PoseOverride {
  qposAddresses: readonly number[];
  values: Float64Array;
}

export interface StepCallbacks {
  /** Returns whether `slot` takes another physics step with the same controls. */
  afterPhysicsStep(slot: number): boolean;
  /** Is called once for each slot, after its last physics step. */
  afterControlStep(slot: number): void;
}

/**
 * Read access to the true state of one simulation. Derived quantities are computed on demand for the integrated state,
 * whereas MuJoCo's own arrays describe the state before the step. Points are in the world frame.
 */
export interface StateView {
  /** The number of physics steps taken. */
  readonly stepCount: number;
  /** The simulated time [s]. */
  readonly time: number;
  /** Whether the last physics step diverged. Derived quantities are then meaningless. */
  readonly hasDiverged: boolean;
  /** Describes a failure of the engine itself, such as an arena overflow. `hasDiverged` is then also true. */
  readonly engineError: string | undefined;
  /** The position of each of `robot.joints` [rad]. */
  readonly jointPositions: Float64Array;
  /** The velocity of each of `robot.joints` [rad/s]. */
  readonly jointVelocities: Float64Array;
  /** The actuator torque on each of `robot.joints` during the last physics step [N·m]. */
  readonly jointTorques: Float64Array;
  /** The force of each actuator on a floating robot's sites [N], and the torques on ball joints [N·m], in that step. */
  readonly otherActuatorForces: Float64Array;
  /** Whether any actuator, joint or tendon was at its actuator force limit during the last physics step. */
  readonly isForceSaturated: boolean;
  /** If the batch computes it, the number of contacts in the current control step and a checksum of their points. */
  readonly contactDigest: Float64Array | undefined;

  /** Writes the position of the tool point [m]. */
  readToolPosition(output: Float64Array): void;
  /** Writes the orientation of the tool's frame, which is its site's or else its body's, as a quaternion w, x, y, z. */
  readToolOrientation(output: Float64Array): void;
  /** Writes the position that the tool point would have in `pose` [m]. The state does not change. */
  computeToolPosition(pose: readonly PoseOverride[], output: Float64Array): void;
  /** Writes one array of the state of the robot's floating base or of a ball joint. */
  readSpatialField(field: SpatialField, output: Float64Array): void;
  /** Writes the velocity of a body's origin [m/s], and then its angular velocity in its own frame [rad/s]. */
  readBodyVelocity(bodyId: number, output: Float64Array): void;
  /** Writes the position of a body's origin [m]. */
  readBodyPosition(bodyId: number, output: Float64Array): void;
  /** Writes the orientation of a body as a quaternion w, x, y, z. */
  readBodyOrientation(bodyId: number, output: Float64Array): void;
  /**
   * Writes the position [m] of a body that has a free joint, and its velocity: linear [m/s], then angular in the body's
   * frame [rad/s]. This needs no forward kinematics.
   */
  readFreeBodyState(bodyId: number, position: Float64Array, velocity: Float64Array): void;
  /** Writes the position of a geom's centre [m]. */
  readGeomPosition(geomId: number, output: Float64Array): void;
  /** Writes a sensor's values. The first read after a step costs about as much as a physics step. */
  readSensor(sensorId: number, output: Float64Array): void;
  /** Writes the `nq` positions and then the `nv` velocities of the whole model, from index `offset` of `output`. */
  readGeneralizedState(output: Float64Array, offset: number): void;
  /** Runs collision detection, and returns the pairs of body ids that are in contact. */
  findContacts(): [number, number][];
  /** Returns the signed distance between the surfaces of a geom and a sphere [m], up to `maxDistance`. */
  computeSphereDistance(geomId: number, center: readonly number[], radius: number, maxDistance: number): number;
}

export function createRobotModel(model: MjModel, robot: Robot): RobotModel {
  using options = model.opt;
  return { model, robot, timestep: options.timestep };
}
