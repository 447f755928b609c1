import { ProgressBar } from "../../base/progress.ts";
import type { Scene } from "../../env/build_scene.ts";
import { saveModel } from "../../physics/compile_model.ts";
import type { StoredRun } from "../../records/stored_run.ts";
import { runWorkerPool, type StartPoolWorker } from "../../runtime/worker_pool.ts";
import { checkEpisodes, type EpisodeFinding } from "./check_episodes.ts";
import { createNativeSummary, mergeNativeSummaries, type NativeSummary } from "./native_summary.ts";
import type { ReplayConfig, ReplayEvent, ReplayTask } from "./replay_pool_module.ts";

/** The product of physics steps and degrees of freedom that takes about twice as long as starting a worker. */
const MIN_WORK_PER_WORKER = 200_000;

/** Replays the episodes of `pluginNames` on up to `jobs` workers, and returns the findings in the receipts' order. */
export async function replayAllEpisodes(
  run: StoredRun,
  scene: Scene,
  pluginNames: Set<string>,
  jobs: number,
  startPoolWorker: StartPoolWorker,
): Promise<{ episodes: number; steps: number; findings: EpisodeFinding[]; nativeSummary: NativeSummary }> {
  let [episodes, steps] = [0, 0];
  for (const receipt of run.readReceipts().filter(({ plugin }) => pluginNames.has(plugin))) {
    episodes++;
    steps += receipt.steps;
  }
  const usefulCount = Math.floor(steps * scene.substeps * scene.model.nv / MIN_WORK_PER_WORKER);
  const workerCount = Math.min(jobs, episodes, usefulCount);
  const claimedCount = new Int32Array(new SharedArrayBuffer(4));
  using progress = new ProgressBar(episodes);
  if (workerCount <= 1) {
    const summary = createNativeSummary();
    const findings = [...checkEpisodes(run, scene, pluginNames, claimedCount, summary, () => progress.increment())];
    return { episodes, steps, findings, nativeSummary: mergeNativeSummaries([summary]) };
  }

  const findings: EpisodeFinding[] = [];
  const summaries: NativeSummary[] = [];
  let taskCount = 0;
  await runWorkerPool<ReplayConfig, ReplayTask, ReplayEvent>(startPoolWorker, {
    moduleUrl: new URL("replay_pool_module.ts", import.meta.url).href,
    workerCount,
    config: {
      runDirectory: run.directory,
      source: scene.source,
      model: saveModel(scene.model),
      pluginNames,
      claimedCount,
    },
    getNextTask: (previous) => previous ? undefined : { reportsProgress: taskCount++ === 0 },
    onEvent(event) {
      if (event === "progress") progress.increment();
      else if ("text" in event) findings.push(event);
      else summaries.push(event);
    },
  });
  findings.sort((a, b) => a.receiptIndex - b.receiptIndex);
  return { episodes, steps, findings, nativeSummary: mergeNativeSummaries(summaries) };
}
