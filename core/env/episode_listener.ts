import type { Verdict } from "../../sandbox/sdk/task_contract.ts";
import type { StateView } from "../physics/physics_batch.ts";
import type { Termination } from "../schema/outcomes.ts";
import type { EpisodeResult } from "../schema/episode_result.ts";

/** Receives the events of one episode. A listener cannot affect the episode. */
export interface EpisodeListener {
  /** Is called after each control step. The event and its arrays are reused, so copy what must outlive the call. */
  onStep(event: StepEvent): void;
  /** Is called once, after the last `onStep`, however the episode ended. */
  onEnd?(termination: Termination, result: EpisodeResult): void;
}

export interface StepEvent {
  /** The observation from which the action was computed. */
  readonly observation: Float64Array;
  /** The action as it was passed to `step`, and after clipping to the actuators' ranges. */
  readonly requestedAction: Float64Array;
  readonly appliedAction: Float64Array;
  /** The true state after the step, and the task's verdict on it. */
  readonly state: StateView;
  readonly verdict: Verdict;
  /** How long the state has been accepted continuously [s]. */
  readonly heldTime: number;
}
