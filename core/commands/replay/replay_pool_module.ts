// The module of the pool workers that replay a long run.
import { loadCompiledModel } from "../../../sandbox/sdk/mujoco.ts";
import { buildScene } from "../../env/build_scene.ts";
import type { SceneSource } from "../../env/read_scene.ts";
import { mujoco } from "../../physics/mujoco.ts";
import { StoredRun } from "../../records/stored_run.ts";
import type { PoolModule } from "../../runtime/worker_pool.ts";
import { checkEpisodes, type EpisodeFinding } from "./check_episodes.ts";
import { createNativeSummary, type NativeSummary } from "./native_summary.ts";

export interface ReplayConfig {
  runDirectory: string;
  source: SceneSource;
  /** In MuJoCo's binary format. */
  model: Uint8Array;
  pluginNames: Set<string>;
  /** One counter in shared memory. */
  claimedCount: Int32Array;
}

/** Each worker gets one task, in which it claims episodes until none is left. */
export interface ReplayTask {
  reportsProgress: boolean;
}

export type ReplayEvent = EpisodeFinding | NativeSummary | "progress";

const initializeWorker: PoolModule<ReplayConfig, ReplayTask, ReplayEvent> = async (config, { emit }) => {
  const { runDirectory, source, model, pluginNames, claimedCount } = config;
  const scene = await buildScene(source, loadCompiledModel(mujoco, model));
  return ({ reportsProgress }) => {
    const onReceipt = reportsProgress ? () => emit("progress") : undefined;
    const summary = createNativeSummary();
    const run = new StoredRun(runDirectory);
    for (const finding of checkEpisodes(run, scene, pluginNames, claimedCount, summary, onReceipt)) emit(finding);
    emit(summary);
  };
};

export default initializeWorker;
