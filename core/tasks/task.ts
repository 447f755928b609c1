// The core's interface to a task. custom_task.ts adapts a scene's task module to it.
import type { Verdict } from "../../sandbox/sdk/task_contract.ts";
import type { JsonLocation } from "../base/json_document.ts";
import type { Random } from "../base/random.ts";
import type { RobotModel, StateView } from "../physics/physics_batch.ts";
import type { MetricDeclaration, Objective } from "../schema/metrics.ts";

/** Creates a task from the `task` object of a scene file. `location` is that object's, for error messages. */
export type TaskFactory<Goal = unknown> = (
  rawSettings: Record<string, unknown>,
  robotModel: RobotModel,
  location: JsonLocation,
) => Task<Goal>;

export interface Task<Goal = unknown> {
  /** How long the state must be accepted continuously for the episode to succeed [s]. */
  dwell: number;
  /** The unit of `Verdict.error`, for display. */
  unit: string;
  /** The error at which the built-in reward has halved. A task without it returns its own `Verdict.reward`. */
  rewardScale?: number;
  /** The metrics that the task returns in `Verdict.metrics`, by name. */
  metrics?: Record<string, MetricDeclaration>;
  /** The defaults of the scene keys that have these names. */
  objective?: Objective;
  runToTimeLimit?: boolean;
  /** The names and sizes of the task's observation fields. Plugins read them under `observation.task`. */
  observations?: Record<string, number>;
  /** Validates a scenario's `goal` and samples its random parts. The result is recorded, so it must be plain JSON. */
  resolveGoal(rawGoal: unknown, context: GoalContext): Goal;
  /** Returns what the plugin receives as `episode.goal`: the goal with its tolerances. */
  describeGoal(goal: Goal): unknown;
  createInstance(initialState: StateView, goal: Goal): TaskInstance;
}

export interface GoalContext {
  location: JsonLocation;
  /** The initial position of each of the robot's joints [rad]. */
  start: number[];
  random: Random;
  /** Returns the state of the nominal model with the joints at `jointPositions`. It is valid until the next call. */
  createState(jointPositions: number[]): StateView;
}

/** The state of a task in one episode. */
export interface TaskInstance {
  /** Is called on the initial state and after each physics step. The next call may overwrite the result. */
  evaluateState(state: StateView): Verdict;
  /** Writes the values of one of `Task.observations`. */
  readObservation?(state: StateView, name: string, output: Float64Array): void;
  /** Returns a phrase that says why the last state was not accepted. It is part of a timeout's recorded reason. */
  describeRejection?(): string;
}
