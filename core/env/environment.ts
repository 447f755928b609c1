import { clip } from "../../sandbox/sdk/actions.ts";
import type { StateView } from "../physics/physics_batch.ts";
import type { Termination } from "../schema/outcomes.ts";
import type { EpisodeResult } from "../schema/episode_result.ts";
import type { Scenario } from "../schema/scene_schema.ts";
import { ActuatorMetrics } from "./actuator_metrics.ts";
import type { Scene } from "./build_scene.ts";
import type { EpisodeListener, StepEvent } from "./episode_listener.ts";
import { Evaluator } from "./evaluator.ts";
import { ObservationUpdater } from "./observable.ts";
import { TaskMetrics } from "./task_metrics.ts";

/** The caller's view of one episode of a `VectorEnvironment`. */
export interface EpisodeHandle {
  readonly slot: number;
  /** The number of control steps taken. */
  readonly stepCount: number;
  /** Undefined until the episode ends. Both remain valid after the slot is reset. */
  readonly termination: Termination | undefined;
  readonly result: EpisodeResult | undefined;
  /**
   * Returns the latest observation, laid out as `scene.observation.fields`. The next step overwrites it. After the last
   * step it describes the final state, unless that diverged, and must be read before the slot is reset.
   */
  getObservation(): Float64Array;
  /** Returns the sum of the rewards since the previous call. Over a whole episode they add up to the metric `return`. */
  collectReward(): number;
  /** Ends the episode for an external cause, such as a plugin failure. Has no effect if it has already ended. */
  terminate(termination: Termination): void;
}

/**
 * The observation and scoring of one episode. `VectorEnvironment` runs a control step as `setAction`, then
 * `afterPhysicsStep` for each physics step, then `afterControlStep`.
 */
export class Environment implements EpisodeHandle {
  stepCount = 0;
  termination: Termination | undefined;
  result: EpisodeResult | undefined;
  readonly appliedAction: Float64Array;
  readonly #scene: Scene;
  readonly #state: StateView;
  readonly #listeners: readonly EpisodeListener[];
  readonly #evaluator: Evaluator;
  readonly #updater: ObservationUpdater;
  readonly #actuatorMetrics: ActuatorMetrics;
  readonly #taskMetrics: TaskMetrics;
  readonly #event: { -readonly [Key in keyof StepEvent]: StepEvent[Key] };
  /** The evaluator's result for the latest physics step. */
  #pendingTermination: Termination | undefined;
  #isObservationStale = false;
  #collectedReward = 0;

  constructor(
    readonly slot: number,
    scene: Scene,
    scenario: Scenario,
    secret: string,
    state: StateView,
    listeners: readonly EpisodeListener[],
  ) {
    const task = scene.task.createInstance(state, scenario.goal);
    this.#scene = scene;
    this.#state = state;
    this.#listeners = listeners;
    this.#evaluator = new Evaluator(scene, scenario, task, state);
    this.#actuatorMetrics = new ActuatorMetrics(scene);
    this.#taskMetrics = new TaskMetrics(scene);
    this.#updater = new ObservationUpdater(scene, scenario, secret, task);
    this.#updater.updateObservation(state);
    this.appliedAction = new Float64Array(scene.robot.actuators.length);
    this.#event = {
      observation: this.#updater.observation,
      requestedAction: this.appliedAction.slice(),
      appliedAction: this.appliedAction,
      state,
      verdict: this.#evaluator.verdict,
      heldTime: 0,
    };
  }

  /** Validates and clips the action at index `offset` of `actions`. If it is invalid, ends the episode and returns false. */
  setAction(actions: Float64Array, offset: number): boolean {
    const { actuators } = this.#scene.robot;
    for (let i = 0; i < actuators.length; i++) {
      const value = actions[offset + i];
      // This check precedes clipping, which would turn an infinity into a valid action.
      if (!Number.isFinite(value)) {
        this.terminate({ outcome: "invalid-action", reason: `The action for "${actuators[i].name}" is ${value}` });
        return false;
      }
      this.#event.requestedAction[i] = value;
      this.appliedAction[i] = clip(value, actuators[i].range);
    }
    return true;
  }

  /** Scores the new state. Returns whether the control step continues with another physics step. */
  afterPhysicsStep(): boolean {
    const state = this.#state;
    this.#pendingTermination = this.#evaluator.evaluateStep();
    if (!state.hasDiverged) {
      this.#actuatorMetrics.addPhysicsStep(state, this.appliedAction);
      this.#taskMetrics.addPhysicsStep(this.#evaluator.verdict);
    }
    return !this.#pendingTermination && state.stepCount % this.#scene.substeps !== 0;
  }

  /** Notifies the listeners, and then either updates the observation or ends the episode. */
  afterControlStep(): void {
    this.stepCount++;
    this.#event.verdict = this.#evaluator.verdict;
    this.#event.heldTime = this.#evaluator.heldSteps * this.#scene.timestep;
    for (const listener of this.#listeners) listener.onStep(this.#event);
    if (!this.#pendingTermination) return this.#updater.updateObservation(this.#state);
    // The final observation is computed on demand, so a custom task's `observe` cannot fail a run that never reads it.
    this.#isObservationStale = !this.#state.hasDiverged;
    this.terminate(this.#pendingTermination);
  }

  getObservation(): Float64Array {
    if (this.#isObservationStale) this.#updater.updateObservation(this.#state);
    this.#isObservationStale = false;
    return this.#updater.observation;
  }

  collectReward(): number {
    const previousSum = this.#collectedReward;
    this.#collectedReward = this.result?.metrics.return ?? this.#taskMetrics.rewardSum;
    return this.#collectedReward - previousSum;
  }

  terminate(termination: Termination): void {
    if (this.termination) return;
    this.termination = termination;
    this.result = this.#computeResult(termination);
    for (const listener of this.#listeners) listener.onEnd?.(termination, this.result);
  }

  #computeResult({ outcome }: Termination): EpisodeResult {
    const { jointPositions, jointVelocities, time, stepCount: physicsSteps } = this.#state;
    const { verdict, maxOvershoot, closestApproach, heldSteps, timing } = this.#evaluator;
    const taskMetrics = this.#taskMetrics.computeMetrics(outcome, heldSteps, timing.maxSteps);
    const simTime = Number(time.toPrecision(12));
    return {
      steps: this.stepCount,
      simTime,
      final: {
        position: Array.from(jointPositions, toJsonNumber),
        velocity: Array.from(jointVelocities, toJsonNumber),
      },
      metrics: {
        timeToSuccess: outcome === "success" ? simTime : null,
        finalError: toJsonNumber(verdict.error),
        overshoot: verdict.overshoot === undefined ? null : toJsonNumber(maxOvershoot),
        effort: toJsonNumber(this.#actuatorMetrics.effort),
        saturation: toJsonNumber(this.#actuatorMetrics.saturatedSteps / physicsSteps),
        clearance: toJsonNumber(closestApproach.clearance),
        ...Object.fromEntries(Object.entries(taskMetrics).map(([name, value]) => [name, toJsonNumber(value)])),
      },
    };
  }
}

/** Returns the value that a JSON round trip gives: null if `value` is not finite, and 0 for -0. */
function toJsonNumber(value: number): number | null {
  return Number.isFinite(value) ? value + 0 : null;
}
