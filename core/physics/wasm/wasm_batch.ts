import type { RobotModel } from "../physics_batch.ts";
import { SimulationBatch } from "../simulation_batch.ts";
import { SharedMjData } from "./shared_data.ts";

/** A `PhysicsBatch` on MuJoCo's WebAssembly build. */
export class WasmBatch extends SimulationBatch {
  constructor(robotModel: RobotModel) {
    super(robotModel, new SharedMjData(robotModel.model));
  }
}
