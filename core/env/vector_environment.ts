import { clip } from "../../sandbox/sdk/actions.ts";
import { Random } from "../base/random.ts";
import { copyValues } from "../physics/copy_values.ts";
import { getThreadEngine } from "../physics/native/library.ts";
import { NativeData } from "../physics/native/native_data.ts";
import type { PhysicsBatch, StepCallbacks } from "../physics/physics_batch.ts";
import { type BatchOptions, getMaxSlotCount, SimulationBatch } from "../physics/simulation_batch.ts";
import { SharedMjData } from "../physics/wasm/shared_data.ts";
import type { Engine } from "../schema/engine.ts";
import { getRandomKey, type Scenario } from "../schema/scene_schema.ts";
import type { Scene } from "./build_scene.ts";
import { Disturbance } from "./disturbance.ts";
import { Environment, type EpisodeHandle } from "./environment.ts";
import type { EpisodeListener } from "./episode_listener.ts";

const DATA_CLASSES = { wasm: SharedMjData, native: NativeData };

/** `hasContactDigest` is the default on the native engine, whose traces record it. */
export interface EnvironmentOptions extends BatchOptions {
  /** How many episodes can be in progress at once. It must not exceed `VectorEnvironment.getMaxSlotCount`. */
  slotCount: number;
  /** The run's secret, or "" if it has none. It is part of the seed of the observation noise. */
  secret: string;
  /** The default is the thread's engine. */
  engine?: Engine;
}

/**
 * Independent episodes of one scene, each in a numbered slot. It has no knowledge of plugins: a rollout passes it a
 * guest's actions, and `replay` the recorded ones. Creating one allocates an MjData, so reuse it for many episodes.
 */
export class VectorEnvironment implements Disposable {
  readonly #secret: string;
  readonly #physics: PhysicsBatch;
  readonly #environments: (Environment | undefined)[];
  /** By slot, the bias and noise of the actions, if the scenario has any. */
  readonly #actionDisturbances: (Disturbance | undefined)[] = [];
  /** The arguments of `PhysicsBatch.step`, which are allocated once. */
  readonly #steppedSlots: Int32Array;
  readonly #controls: Float64Array;
  readonly #callbacks: StepCallbacks = {
    afterPhysicsStep: (slot) => this.#environments[slot]!.afterPhysicsStep(),
    afterControlStep: (slot) => this.#environments[slot]!.afterControlStep(),
  };

  static getMaxSlotCount(scene: Scene): number {
    return getMaxSlotCount(scene.model);
  }

  constructor(readonly scene: Scene, options: EnvironmentOptions) {
    const { slotCount, secret, engine = getThreadEngine(), hasContactDigest = engine === "native" } = options;
    const maxSlotCount = VectorEnvironment.getMaxSlotCount(scene);
    if (slotCount > maxSlotCount) {
      throw new RangeError(`slotCount is ${slotCount}, but the model allows ${maxSlotCount}`);
    }
    this.#secret = secret;
    this.#physics = new SimulationBatch(scene, new DATA_CLASSES[engine](scene.model), { hasContactDigest });
    this.#environments = Array.from({ length: slotCount });
    this.#steppedSlots = new Int32Array(slotCount);
    this.#controls = new Float64Array(slotCount * scene.robot.actuators.length);
  }

  /** Returns the first slot that has no episode in progress, or -1 if there is none. */
  findFreeSlot(): number {
    return this.#environments.findIndex((environment) => !environment || environment.termination);
  }

  /** Starts an episode in `slot`. Any episode that was in progress there is discarded, without an `onEnd` event. */
  reset(slot: number, scenario: Scenario, listeners: readonly EpisodeListener[] = []): EpisodeHandle {
    const slotCount = this.#environments.length;
    if (!(slot >= 0 && slot < slotCount)) throw new RangeError(`Cannot reset slot ${slot}: slotCount is ${slotCount}`);
    this.#environments[slot] = undefined;
    this.#actionDisturbances[slot] = this.#createActionDisturbance(scenario);
    const state = this.#physics.reset(slot, scenario);
    return this.#environments[slot] = new Environment(slot, this.scene, scenario, this.#secret, state, listeners);
  }

  /**
   * Takes one control step in each of `slots`, which must be distinct. Row `i` of `actions` has one value for each
   * actuator, and is the action for `slots[i]`. A non-finite action ends its episode without a step.
   */
  step(slots: ArrayLike<number>, actions: Float64Array): void {
    const actuatorCount = this.scene.robot.actuators.length;
    let count = 0;
    for (let i = 0; i < slots.length; i++) {
      const environment = this.#environments[slots[i]];
      if (!environment || environment.termination) {
        throw new Error(`Cannot step slot ${slots[i]}: it has no episode in progress`);
      }
      if (!environment.setAction(actions, i * actuatorCount)) continue;
      this.#disturbAction(slots[i], environment.appliedAction);
      copyValues(environment.appliedAction, 0, actuatorCount, this.#controls, count * actuatorCount);
      this.#steppedSlots[count++] = slots[i];
    }
    this.#physics.step(this.#steppedSlots, count, this.#controls, this.#callbacks);
  }

  /** Replaces the physical state of `slot`. If a listener's `onStep` calls this, the next observation describes it. */
  setGeneralizedState(slot: number, qpos: Float64Array, qvel: Float64Array): void {
    this.#physics.setGeneralizedState(slot, qpos, qvel);
  }

  [Symbol.dispose](): void {
    this.#physics[Symbol.dispose]();
  }

  #createActionDisturbance(scenario: Scenario): Disturbance | undefined {
    if (scenario.bias?.action === undefined && scenario.noise?.action === undefined) return;
    // The actions have their own random stream, so that their noise does not change the observations' noise.
    const random = new Random(this.#secret, "action noise", getRandomKey(scenario));
    return new Disturbance(scenario, [{ channel: "action", offset: 0 }], this.scene.robot.actuators.length, random);
  }

  #disturbAction(slot: number, action: Float64Array): void {
    const disturbance = this.#actionDisturbances[slot];
    if (!disturbance) return;
    disturbance.addTo(action);
    this.scene.robot.actuators.forEach(({ range }, i) => action[i] = clip(action[i], range));
  }
}
