import type { MjModel } from "mujoco-js";
import type { EngineData } from "./engine_data.ts";
import { getModelLayout, type ModelLayout } from "./model_layout.ts";
import type { PhysicsBatch, PhysicsConditions, RobotModel, StateView, StepCallbacks } from "./physics_batch.ts";
import { Simulation } from "./simulation.ts";

/**
 * Returns how many simulations of `model` can be in progress in one batch. Flexible bodies and engine plugins keep
 * state in MjData that a `Simulation` does not save, so such a model allows only one.
 */
export function getMaxSlotCount(model: MjModel): number {
  return model.nflex === 0 && model.nplugin === 0 ? Infinity : 1;
}

export interface BatchOptions {
  /** Whether each state has a `contactDigest`. */
  hasContactDigest?: boolean;
}

/** A `PhysicsBatch` on any engine's data, which it owns. It completes one slot's control step before it starts the next. */
export class SimulationBatch implements PhysicsBatch {
  readonly #robotModel: RobotModel;
  readonly #layout: ModelLayout;
  readonly #shared: EngineData;
  readonly #hasContactDigest: boolean;
  readonly #simulations: (Simulation | undefined)[] = [];

  constructor(robotModel: RobotModel, data: EngineData, { hasContactDigest = false }: BatchOptions = {}) {
    this.#robotModel = robotModel;
    this.#layout = getModelLayout(robotModel);
    this.#shared = data;
    this.#hasContactDigest = hasContactDigest;
  }

  reset(slot: number, conditions: PhysicsConditions): StateView {
    this.#simulations[slot]?.[Symbol.dispose]();
    // If the constructor throws, the slot must not keep the disposed simulation.
    this.#simulations[slot] = undefined;
    const simulation = new Simulation(this.#robotModel, this.#layout, this.#shared, conditions);
    if (this.#hasContactDigest) simulation.contactDigest = new Float64Array(2);
    return this.#simulations[slot] = simulation;
  }

  setGeneralizedState(slot: number, qpos: Float64Array, qvel: Float64Array): void {
    this.#simulations[slot]!.setGeneralizedState(qpos, qvel);
  }

  step(slots: Int32Array, count: number, controls: Float64Array, callbacks: StepCallbacks): void {
    const actuatorCount = this.#robotModel.robot.actuators.length;
    for (let i = 0; i < count; i++) {
      const slot = slots[i];
      const simulation = this.#simulations[slot]!;
      simulation.contactDigest?.fill(0);
      do simulation.step(controls, i * actuatorCount); while (callbacks.afterPhysicsStep(slot));
      simulation.saveState();
      callbacks.afterControlStep(slot);
    }
  }

  [Symbol.dispose](): void {
    for (const simulation of this.#simulations.splice(0)) simulation?.[Symbol.dispose]();
    this.#shared[Symbol.dispose]();
  }
}
