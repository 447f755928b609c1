// What a `Simulation` needs from a build of MuJoCo. Everything that the engines do alike is in simulation.ts.
import type { MjModel } from "mujoco-js";
import type { Scenario } from "../schema/scene_schema.ts";

/** The fields of MjData that make up a simulation's state. The time and applied forces are set before each step. */
export const STATE_FIELDS = [
  "qpos",
  "qvel",
  "act",
  "ctrl",
  "history",
  "qacc_warmstart",
  "mocap_pos",
  "mocap_quat",
  "userdata",
  "plugin_state",
  "plastic",
] as const;
export const OUTPUT_FIELDS = [
  "qacc",
  "xpos",
  "xmat",
  "xquat",
  "geom_xpos",
  "cvel",
  "subtree_com",
  "sensordata",
  "qfrc_actuator",
  "actuator_force",
] as const;

export type InputField = typeof STATE_FIELDS[number] | "xfrc_applied";
export type OutputField = typeof OUTPUT_FIELDS[number];

/** Typed-array views of MjData. `stateArrays` lists the non-empty ones among `STATE_FIELDS`. */
export type DataViews = Record<InputField | OutputField, Float64Array> & {
  stateArrays: Float64Array[];
  /** For each `mjtWarning`, the argument of its last occurrence and then its number of occurrences. */
  warnings: Int32Array;
};

/** The MuJoCo functions, each of a model and its data, that a simulation calls. */
export type EngineFunction = "mj_step" | "mj_forward" | "mj_kinematics" | "mj_comPos" | "mj_comVel" | "mj_collision";

/**
 * The one MjData of a batch. Each simulation copies its state in before a control step and out after it, so a batch
 * needs only one arena, which stays in the CPU cache. A `model` is the nominal one or a result of `createScaledModel`.
 */
export interface EngineData extends Disposable {
  /** The simulation whose state is in `views`. */
  owner: object | undefined;
  /** Do not keep the result across a call of another method, which may detach the arrays. */
  readonly views: DataViews;
  /** Returns a copy of the nominal model with a scenario's `scale`. It may overwrite the data. */
  createScaledModel(scale: NonNullable<Scenario["scale"]>): MjModel;
  deleteScaledModel(model: MjModel): void;
  /** Resets the data to the model's defaults, or to a keyframe. */
  resetData(model: MjModel, keyframeId?: number): void;
  setTime(time: number): void;
  /** @throws The error that MuJoCo raised, after which only `resetData` may be called. */
  runFunction(name: EngineFunction, model: MjModel): void;
  /** Returns the `mjContact` structs of the last collision detection. They are valid until the next call of a method. */
  readContacts(): ContactList;
  /** Moves and resizes the geom `sphereId`, and returns its distance from `geomId`. Run `mj_kinematics` first. */
  computeSphereDistance(model: MjModel, query: SphereQuery): number;
}

export interface ContactList {
  count: number;
  /** Begins with the first struct. */
  memory: DataView;
}

export interface SphereQuery {
  geomId: number;
  sphereId: number;
  center: readonly number[];
  radius: number;
  maxDistance: number;
}
