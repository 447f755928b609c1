// The interface between Armlock and a controller plugin. Units are SI. Where a hinge joint has radians and
// newton-metres, a slide joint has metres and newtons.
import type { MainModule, MjData, MjModel } from "mujoco-js";

/**
 * A plugin's default export. Armlock calls it at the start of each episode. The working directory holds a writable copy
 * of the plugin's files. No variable and no file persists from one episode to another.
 */
export type Start<G = Goal> = (episode: Episode<G>) => Controller | Promise<Controller>;

/** Armlock calls this function once per control step. Simulated time does not advance until it returns. */
export type Controller = (observation: Observation) => Action | Promise<Action>;

/** One finite number for each actuator. Values outside an actuator's range are clipped. */
export type Action = readonly number[] | Float64Array | Float32Array;

/** The measurements of one step, including the scenario's bias, noise and delay. Later steps do not modify them. */
export interface Observation {
  /** The simulated time since the start of the episode [s]. */
  time: number;
  /** The joint positions, in the order of `robot.joints` [rad]. */
  position: number[];
  /** The joint velocities, in the order of `robot.joints` [rad/s]. */
  velocity: number[];
  /** The state of the robot's root body. Present if that body has a free joint. */
  base?: BodyState;
  /** The state of each of `robot.ballJoints`, by name. */
  ballJoints?: Record<string, BallJointState>;
  /** The tool point (end effector) in the world frame, computed from the readings [m]. Present if the scene has a tool. */
  tool?: number[];
  /** The state of each object that the scene declares, by name. */
  objects?: Record<string, BodyState>;
  /** The values of each sensor that the scene declares, by name. */
  sensors?: Record<string, number[]>;
  /** The values that the task adds, such as the position of a moving target. */
  task?: Record<string, number[]>;
}

export interface BodyState {
  /** The position of the body's origin in the world frame [m]. */
  position: number[];
  /** The rotation from the body's frame to the world frame, as a quaternion w, x, y, z. */
  orientation: number[];
  /** The velocity of the body's origin in the world frame [m/s]. */
  velocity: number[];
  /** The angular velocity in the body's own frame, as a gyroscope measures it [rad/s]. */
  angularVelocity: number[];
}

/** `orientation` is relative to the joint's reference pose, and `angularVelocity` is in the child body's frame. */
export type BallJointState = Pick<BodyState, "orientation" | "angularVelocity">;

/** The part of a robot's state that `position` and `velocity` do not hold. An `Observation` is one. */
export interface SpatialState {
  base?: Partial<BodyState>;
  ballJoints?: Record<string, Partial<BallJointState>>;
}

export interface Episode<G = Goal> {
  goal: G;
  /** The scenario's `instruction`, if it has one: the task in natural language. */
  instruction?: string;
  /** With a language model: whether the model should get `instruction` in place of the goal's coordinates. */
  instructionOnly?: boolean;
  robot: Robot;
  /** The control period [s]. */
  dt: number;
  /** The maximum simulated duration of the episode [s]. */
  timeLimit: number;
  /** The manifest's defaults, overridden by `--param`. A file parameter is a path relative to the working directory. */
  params: Record<string, unknown>;
  /** The return value of the plugin's `prepare` export, if its manifest has `"prepare": true`. */
  prepared: unknown;
  /** The obstacles that the scenario marks as visible. It may also contain hidden ones. */
  obstacles: Obstacle[];
  /** Ends the episode with the outcome `gave-up`. */
  giveUp(reason: string): never;
  /** Records `value` in the trace at the current step. `name` may contain letters, digits and underscores. */
  record(name: string, value: number): void;
  /** Returns a private copy of the nominal model, for kinematics and dynamics. Changes to it do not affect the simulation. */
  scratch(): Promise<Scratch>;
  /** Present when the manifest has `"needs": { "llm": true }` and Armlock runs with `--llm`. */
  llm?: LanguageModel;
}

/** The argument of a plugin's `prepare` export. `llm` is present only in `armlock run`. */
export type Preparation = Pick<Episode, "params" | "llm">;

/**
 * Each method blocks until the model gives a valid reply. The wait uses no simulated time and does not count against
 * the CPU limit. Armlock asks the model to correct an invalid reply. If no reply is valid, or a budget is exhausted, the
 * episode ends and the method does not return.
 */
export interface LanguageModel {
  /** Starts a new conversation, which replaces any earlier one. */
  begin(conversation: Conversation): ToolCall;
  /** Sends the model the result of its last tool call. */
  reply(result: string): ToolCall;
  /** Sends one request without tools, apart from any conversation, and returns the text of the reply. */
  ask(request: TextRequest): string;
}

export interface TextRequest {
  /** The system prompt. */
  system: string;
  /** The first user message. */
  message: string;
}

export interface Conversation extends TextRequest {
  tools: Tool[];
}

export interface Tool {
  name: string;
  description: string;
  /** A JSON Schema whose `type` is "object", or the parameters by name. */
  parameters?: JsonSchema | Record<string, ToolParameter>;
  /** Constant arguments. Armlock supplies them under the `adapter` contract; under the others, the model must send them. */
  metadata?: Record<string, number | string>;
}

export type JsonValue = number | string | boolean | null | JsonValue[] | { [key: string]: JsonValue };

/** A schema of JSON Schema 2020-12. Only the common keywords are listed. */
export interface JsonSchema {
  type?: string | string[];
  description?: string;
  /** The inclusive bounds of a number or an integer. */
  minimum?: number;
  maximum?: number;
  enum?: JsonValue[];
  items?: JsonSchema;
  properties?: Record<string, JsonSchema>;
  required?: string[];
  [keyword: string]: unknown;
}

/** A parameter that is declared by name. A scalar takes only `description`, `minimum`, `maximum` and a string's `enum`. */
export interface ToolParameter extends JsonSchema {
  type: "number" | "integer" | "string" | "boolean" | "array" | "object";
  optional?: boolean;
}

/** A validated call: `tool` is the name of a declared tool, and `arguments` match that tool's parameters. */
export interface ToolCall {
  tool: string;
  arguments: Record<string, JsonValue>;
}

export type Goal = JointGoal | PointGoal | PoseGoal | PlaceGoal | TrackGoal;

export interface JointGoal {
  kind: "reach-joints";
  /** The target joint positions, in the order of `robot.joints` [rad]. */
  joints: number[];
  /** The maximum position error of each joint [rad]. */
  tolerance: number;
  /** The maximum speed of each joint at the target [rad/s]. Present if the task limits it. */
  speedTolerance?: number;
  /** How long the joints must stay within the tolerances without interruption [s]. */
  dwell: number;
}

export interface PointGoal {
  kind: "reach-point";
  /** The target position of the tool point, in the world frame [m]. */
  point: number[];
  /** The maximum distance between the tool point and `point` [m]. */
  tolerance: number;
  /** How long the tool point must stay within `tolerance` without interruption [s]. */
  dwell: number;
}

export interface PoseGoal extends Omit<PointGoal, "kind"> {
  kind: "reach-pose";
  /** The target orientation of the tool's site or body in the world frame, as a unit quaternion w, x, y, z. */
  orientation: number[];
  /** The maximum angle of the rotation from the tool's orientation to `orientation` [rad]. */
  angleTolerance: number;
}

/** `Observation.task` has the path's current `target`, `targetVelocity` and `targetAcceleration`. */
export interface TrackGoal {
  kind: "track";
  /** Whether the joints or the tool point must follow the path. */
  space: "joints" | "tool";
  /** The waypoints, from time 0 [s]. Each has `joints` [rad] or a `point` in the world frame [m], as `space` says. */
  path: { time: number; joints?: number[]; point?: number[] }[];
  /** `cubic` is a spline that starts and ends at rest. */
  interpolation: "cubic" | "linear";
  /** The maximum error of each joint [rad], or the maximum distance of the tool point [m]. */
  tolerance: number;
  /** How long the error must have stayed within `tolerance` when the episode ends [s]. */
  dwell: number;
}

export interface PlaceGoal {
  kind: "place-object";
  /** The name of the object to move, which is its key in `Observation.objects`. */
  object: string;
  /** The axis-aligned box, in the world frame, in which the object must come to rest [m]. */
  region: { center: number[]; halfSize: number[] };
  /** The height by which the gripper must first raise the object [m]. */
  lift: number;
  /** How long the object must stay at rest in `region` without interruption [s]. */
  dwell: number;
}

/** A sphere in the world frame [m]. */
export interface Obstacle {
  center: number[];
  radius: number;
}

export interface Robot {
  /** The hinge and slide joints. A drone has none. */
  joints: Joint[];
  /** The root body and its id in the MuJoCo model. Present if it has a free joint. */
  base?: { name: string; body: number };
  /** The ball joints and their ids in the MuJoCo model. Present if the robot has any. */
  ballJoints?: { name: string; id: number }[];
  actuators: Actuator[];
  /** The `kind` that all actuators have, or `mixed` if they differ. */
  actions: Actuator["kind"] | "mixed";
  /**
   * The tool point is at `offset` [m] in the frame of the MuJoCo body with the id `body`. If the scene defines them,
   * `pointing` is the gripper's approach axis and `opening` is the axis along which its fingers separate. Both are unit
   * vectors in that frame. `orientation` is present if the tool is a site whose frame is rotated from the body's.
   */
  tool?: { body: number; offset: number[]; pointing?: number[]; opening?: number[]; orientation?: number[] };
  /** The gripper's index in `actuators`, and the action values that open and close it. */
  gripper?: { actuator: number; open: number; closed: number };
  /** The maximum speed of each joint [rad/s]. The episode fails if a joint exceeds it. */
  speedLimits?: number[];
}

export interface Joint {
  name: string;
  /** The joint's id in the MuJoCo model. */
  id: number;
  kind: "hinge" | "slide";
  /** The minimum and maximum position [rad], or null if the joint is unlimited. */
  range: [number, number] | null;
}

export interface Actuator {
  name: string;
  /** `torque`: the joint torque is action × `gear` [N·m]. `position`: the joint's setpoint is action / `gear` [rad]. */
  kind: "torque" | "position" | "other";
  /** The minimum and maximum action, or null if the action is unlimited. */
  range: [number, number] | null;
  /** The index in `robot.joints` of the joint that it drives, or null if it drives something else, such as a tendon. */
  joint: number | null;
  /** The transmission ratio between the actuator and its joint. */
  gear: number;
  /** The proportional gain of a position actuator, measured at its joint [N·m/rad]. It is 0 for other kinds. */
  stiffness: number;
  /**
   * For a motor on a site of the base, such as a rotor: the force [N] and then the torque about the base's origin [N·m]
   * that an action of 1 produces, in the base's frame.
   */
  wrench?: number[];
}

/**
 * A private copy of the nominal model. The `position` and `velocity` arguments are in the order of `robot.joints`, and
 * each method writes them to `data`. For a robot with a floating base or ball joints, pass the observation as `state`.
 * It applies to that call only. The default is the model's reference pose, at rest.
 */
export interface Scratch {
  mujoco: MainModule;
  /** Armlock frees `model` and `data` when the episode ends. */
  model: MjModel;
  data: MjData;
  robot: Robot;
  /** Forward kinematics: returns the tool point in the world frame [m], and leaves the body poses in `data`. */
  toolAt(position: ArrayLike<number>, state?: SpatialState): number[];
  /** Returns the anchor point of each of `robot.joints` in the world frame [m]. */
  jointAnchors(position: ArrayLike<number>, state?: SpatialState): number[][];
  /** Returns whether the robot collides with itself or with fixed geometry. Free objects and obstacles are ignored. */
  collides(position: ArrayLike<number>, state?: SpatialState): boolean;
  /** Returns the joint-space inertia matrix, as an array of rows [kg·m²]. */
  massMatrix(position: ArrayLike<number>, state?: SpatialState): number[][];
  /** Returns the joint torques that cancel gravity, Coriolis and passive forces such as damping [N·m]. */
  biasForces(position: ArrayLike<number>, velocity?: ArrayLike<number>, state?: SpatialState): number[];
  /**
   * Returns the inertia matrix of all the robot's degrees of freedom: the base's `velocity` and `angularVelocity`, then
   * `robot.joints`, then the `angularVelocity` of each ball joint.
   */
  fullMassMatrix(position: ArrayLike<number>, state?: SpatialState): number[][];
  /** Returns `biasForces` for the degrees of freedom of `fullMassMatrix`. */
  fullBiasForces(position: ArrayLike<number>, velocity?: ArrayLike<number>, state?: SpatialState): number[];
}
