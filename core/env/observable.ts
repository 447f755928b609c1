import { Random } from "../base/random.ts";
import { copyValues } from "../physics/copy_values.ts";
import type { StateView } from "../physics/physics_batch.ts";
import { getRandomKey, type Scenario } from "../schema/scene_schema.ts";
import type { TaskInstance } from "../tasks/task.ts";
import { countSteps, type Scene } from "./build_scene.ts";
import { Disturbance } from "./disturbance.ts";
import type { ObservableSpec, ObservationContext } from "./observation_layout.ts";

/** One field of the observation in one episode. It applies the scenario's bias, noise and delay to the field. */
class Observable {
  /** The latest value with bias and noise, before the delay. */
  readonly reading: Float64Array;
  /** The field's part of the observation vector. Without a delay, it is also `reading`. */
  readonly #output: Float64Array;
  /** It is undefined if the field has neither bias nor noise. */
  readonly disturbance: Disturbance | undefined;
  readonly #delaySteps: number;
  /** A ring buffer of the last `delaySteps + 1` readings, if there is a delay. */
  readonly #history: Float64Array | undefined;
  #readingCount = 0;

  constructor(
    readonly spec: ObservableSpec,
    observation: Float64Array,
    scenario: Scenario,
    delaySteps: number,
    random: Random | undefined,
  ) {
    const { field: { size = 1 }, offset, channels, isOrientation } = spec;
    this.#output = observation.subarray(offset, offset + size);
    this.reading = delaySteps > 0 ? new Float64Array(size) : this.#output;
    this.#delaySteps = delaySteps;
    this.#history = delaySteps > 0 ? new Float64Array((delaySteps + 1) * size) : undefined;
    const disturbance = new Disturbance(scenario, channels, isOrientation ? 3 : size, random);
    this.disturbance = disturbance.isActive ? disturbance : undefined;
  }

  /** Takes a reading, and writes the one from `delaySteps` control steps ago, or else the first, to the observation. */
  update(state: StateView, context: ObservationContext): void {
    const { reading, spec } = this;
    spec.read(state, reading, context);
    if (spec.isOrientation) this.disturbance?.rotate(reading);
    else this.disturbance?.addTo(reading);
    if (!this.#history) return;
    const { length } = reading;
    const capacity = this.#delaySteps + 1;
    const delayedIndex = Math.max(0, this.#readingCount - this.#delaySteps);
    copyValues(reading, 0, length, this.#history, this.#readingCount++ % capacity * length);
    copyValues(this.#history, delayedIndex % capacity * length, length, this.#output);
  }
}

/** Computes the observation vector of one episode from its true state. */
export class ObservationUpdater {
  readonly observation: Float64Array;
  readonly #observables: Observable[];
  readonly #context: ObservationContext;

  constructor({ observation: layout, dt }: Scene, scenario: Scenario, secret: string, task: TaskInstance) {
    const random = scenario.noise && new Random(secret, "noise", getRandomKey(scenario));
    const delaySteps = scenario.delay ? countSteps(scenario.delay, dt) : 0;
    this.observation = new Float64Array(layout.size);
    this.#observables = layout.specs.map((spec) =>
      new Observable(spec, this.observation, scenario, spec.field.path[0] === "time" ? 0 : delaySteps, random)
    );
    this.#context = {
      task,
      disturbedPose: this.#observables.flatMap(({ spec: { qposAddresses }, disturbance, reading }) =>
        qposAddresses && disturbance ? [{ qposAddresses, values: reading }] : []
      ),
      readings: new Map(this.#observables.map(({ spec, reading }) => [spec, reading])),
    };
  }

  /** Call this once for the initial state and once after each control step, because it advances the noise and delay. */
  updateObservation(state: StateView): void {
    for (const observable of this.#observables) observable.update(state, this.#context);
  }
}
