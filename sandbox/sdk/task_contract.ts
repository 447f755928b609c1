// The interface of a custom task module. docs/tasks.md has an example.
import type { Robot } from "./contract.ts";

/** A task's default export. It is called once for each episode, on a new instance of the module. */
export type StartTask<Goal = unknown, Settings = unknown> = (setup: TaskSetup<Goal, Settings>) => TaskRules;

export interface TaskSetup<Goal = unknown, Settings = unknown> {
  /** The scenario's `goal`, with its ranges sampled. */
  goal: Goal;
  /** The scene's `task.settings`. */
  settings: Settings;
  robot: Robot;
}

export interface TaskRules {
  /** What the plugin receives as `episode.goal`. The default merges `kind`, `dwell`, the settings and the goal. */
  tell?: unknown;
  /** Evaluates the state. It is called before the first physics step and after each one. */
  judge(state: TrueState): Verdict;
  /** Returns the arrays that the scene's `task.observations` declares. Plugins read them under `observation.task`. */
  observe?(state: TrueState): Record<string, readonly number[]>;
}

/** A copy of the simulation's state, without noise, bias or delay. Points are in the world frame. */
export interface TrueState {
  /** The simulated time [s]. */
  time: number;
  /** The position of each of `robot.joints` [rad]. */
  position: number[];
  /** The velocity of each of `robot.joints` [rad/s]. */
  velocity: number[];
  /** Returns the position of the tool point (the end effector) [m]. */
  tool(): number[];
  /** Returns a body's position [m], and its orientation as a quaternion w, x, y, z. */
  body(name: string): { position: number[]; orientation: number[] };
  /** Returns the velocity of a body's origin [m/s], and its angular velocity in its own frame [rad/s]. */
  bodyVelocity(name: string): { velocity: number[]; angularVelocity: number[] };
  /** Returns the values of any sensor. The first call for a state costs about as much as a physics step. */
  sensor(name: string): number[];
  /** Returns whether two bodies are in contact. Geoms directly under `<worldbody>` belong to the body "world". */
  touching(a: string, b: string): boolean;
}

export interface Verdict {
  /** The episode succeeds once this has been true continuously for the task's `dwell`. */
  accepted: boolean;
  /** The distance to the goal, in the task's `unit`. */
  error: number;
  /** The distance past the goal, along the direction from the initial state to the goal. */
  overshoot?: number;
  /** The reward for this physics step. The metric `return` is the sum of the rewards. */
  reward?: number;
  /** This state's values of the metrics that the scene's `task.metrics` declares. An omitted one skips this state. */
  metrics?: Record<string, number | undefined>;
  /** Ends the episode immediately, with this outcome. */
  failure?: { outcome: "failed" | "collision" | "joint-limit" | "speed-limit"; reason: string };
}
