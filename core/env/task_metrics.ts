import type { Verdict } from "../../sandbox/sdk/task_contract.ts";
import type { MetricDeclaration } from "../schema/metrics.ts";
import { isFinished, type Outcome } from "../schema/outcomes.ts";
import type { Task } from "../tasks/task.ts";

/** Reduces the values of one declared metric to a single number. */
class MetricReducer {
  #value = 0;
  #count = 0;

  constructor(readonly name: string, readonly reduce: MetricDeclaration["reduce"]) {}

  addValue(value: number): void {
    const { reduce } = this;
    const term = reduce === "rms" ? value * value : value;
    if (this.#count++ === 0 || reduce === "last") this.#value = term;
    else if (reduce === "min") this.#value = Math.min(this.#value, term);
    else if (reduce === "max") this.#value = Math.max(this.#value, term);
    else this.#value += term;
  }

  /** Returns NaN if no value was added. */
  computeResult(): number {
    if (this.#count === 0) return NaN;
    if (this.reduce === "rms") return Math.sqrt(this.#value / this.#count);
    return this.reduce === "mean" ? this.#value / this.#count : this.#value;
  }
}

/** Accumulates the metrics of one episode that follow from the task's verdicts. */
export class TaskMetrics {
  readonly #timestep: number;
  readonly #rewardScale: number | undefined;
  readonly #reducers: MetricReducer[];
  #stepCount = 0;
  #squaredErrorSum = 0;
  #rewardSum = 0;
  #hasReward: boolean;

  constructor({ task: { rewardScale, metrics = {} }, timestep }: { task: Task; timestep: number }) {
    this.#timestep = timestep;
    this.#rewardScale = rewardScale;
    this.#hasReward = rewardScale !== undefined;
    this.#reducers = Object.entries(metrics).map(([name, { reduce }]) => new MetricReducer(name, reduce));
  }

  /** The sum of the rewards so far, without the bonus for an early success. */
  get rewardSum(): number {
    return this.#rewardSum;
  }

  addPhysicsStep({ accepted, error, reward, metrics }: Verdict): void {
    this.#stepCount++;
    this.#squaredErrorSum += error * error;
    const scale = this.#rewardScale;
    // The built-in reward is positive, so that ending an episode by a failure cannot increase its return.
    if (scale !== undefined) this.#rewardSum += this.#timestep * (accepted ? 1 : 0.5 * scale / (scale + error));
    else if (reward !== undefined) {
      this.#rewardSum += reward;
      this.#hasReward = true;
    }
    if (!metrics) return;
    for (const reducer of this.#reducers) {
      const value = metrics[reducer.name];
      if (value !== undefined) reducer.addValue(value);
    }
  }

  /**
   * Returns the metrics of the ended episode, with NaN for those that do not apply. After a failure, that includes every
   * statistic over time, because it covers only part of the episode. `heldSteps` counts the final accepted steps.
   */
  computeMetrics(outcome: Outcome, heldSteps: number, maxSteps: number): Record<string, number> {
    const finished = isFinished(outcome);
    const toSeconds = (steps: number): number => Number((steps * this.#timestep).toPrecision(12));
    // An early success earns the maximum built-in reward for the remaining time, so that delaying it gains nothing.
    const bonus = outcome === "success" && this.#rewardScale !== undefined ? toSeconds(maxSteps - this.#stepCount) : 0;
    return {
      return: this.#hasReward ? this.#rewardSum + bonus : NaN,
      rmsError: finished ? Math.sqrt(this.#squaredErrorSum / this.#stepCount) : NaN,
      settlingTime: finished && heldSteps > 0 ? toSeconds(this.#stepCount - heldSteps) : NaN,
      ...Object.fromEntries(
        this.#reducers.map((
          reducer,
        ) => [reducer.name, finished || reducer.reduce === "last" ? reducer.computeResult() : NaN]),
      ),
    };
  }
}
