import { join } from "node:path";
import { createColumnReader } from "../../core/base/npy.ts";
import { buildScene } from "../../core/env/build_scene.ts";
import { saveModel } from "../../core/physics/compile_model.ts";
import { WasmBatch } from "../../core/physics/wasm/wasm_batch.ts";
import { StoredRun } from "../../core/records/stored_run.ts";

/**
 * Writes the peers' inputs for a run into `outputDirectory`, and returns their paths: the model as Armlock compiled it, so that the
 * peers have the same geoms and flags, and the recorded controls in `shardCount` files for peers/bare.ts.
 */
export async function exportRun(runDirectory: string, outputDirectory: string, shardCount: number) {
  const run = new StoredRun(runDirectory);
  const scene = await buildScene(run.readScene());
  using physics = new WasmBatch(scene);
  const initialState = new Float64Array(scene.model.nq + scene.model.nv);
  const scenarios = new Map(run.readScenarios().map((scenario) => [scenario.name, scenario]));
  const shards = Array.from({ length: shardCount }, (): number[] => []);
  [...run.readReceipts()].forEach((receipt, index) => {
    const readControls = createColumnReader(run.readTrace(receipt), "applied");
    const shard = shards[index % shardCount];
    const stepCount = receipt.steps * scene.substeps;
    physics.reset(0, scenarios.get(receipt.scenario)!).readGeneralizedState(initialState, 0);
    shard.push(stepCount, ...initialState.subarray(0, scene.model.nq));
    for (let step = 0; step < stepCount; step++) shard.push(...readControls(Math.floor(step / scene.substeps)));
  });
  const modelPath = join(outputDirectory, "model.mjb");
  Deno.writeFileSync(modelPath, saveModel(scene.model));
  const controlPaths = shards.map((shard, index) => {
    const path = join(outputDirectory, `controls-${index}.bin`);
    Deno.writeFileSync(path, new Uint8Array(Float64Array.from(shard).buffer));
    return path;
  });
  return { modelPath, controlPaths, scenariosPath: join(runDirectory, "scenarios.json") };
}
