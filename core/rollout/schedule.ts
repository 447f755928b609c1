// Distributes a run's episodes over workers.
import type { Scene } from "../env/build_scene.ts";
import type { Broker } from "../llm/broker.ts";
import type { Sandbox } from "../runtime/context.ts";
import { runWorkerPool } from "../runtime/worker_pool.ts";
import type { Receipt } from "../schema/receipt.ts";
import { countMaxPhysicsSteps, type RunPlan } from "./plan.ts";
import { RolloutWorker, type RoundHook, type SharedPlan } from "./rollout_worker.ts";
import { ROLLOUT_POOL_MODULE_URL } from "./settings.ts";
import { createSharedList } from "./shared_list.ts";
import { type PluginWork, type WorkItem, WorkQueue } from "./work_queue.ts";

/** The product of physics steps and degrees of freedom that takes about as long as starting a worker. */
const MIN_WORK_PER_WORKER = 60_000;

/**
 * Runs all of `work` on up to `jobs` workers, and calls `onReceipt` in this thread for each episode. Plugins that were
 * granted the language model run last, `llmJobs` at a time, in this thread, where the broker is.
 */
export async function runEpisodes(
  plan: RunPlan,
  scene: Scene,
  work: PluginWork[],
  { supervisor, startPoolWorker }: Sandbox,
  onReceipt: (receipt: Receipt) => void,
  broker?: Broker,
  beforeRound?: RoundHook,
): Promise<void> {
  const sharedPlan = { ...plan, scenarios: createSharedList(plan.scenarios) };
  async function runInThisThread(queue: WorkQueue, broker?: Broker): Promise<void> {
    const worker = new RolloutWorker(sharedPlan, scene, supervisor, onReceipt, broker, beforeRound);
    for (let item; (item = await queue.getNextItem(item));) await worker.runWorkItem(item);
  }

  const parallelWork = work.filter(({ plugin }) => !plugin.grants.llm);
  const workerCount = chooseWorkerCount(plan, scene, parallelWork);
  const queue = new WorkQueue(plan, scene, parallelWork, workerCount);
  if (workerCount <= 1) await runInThisThread(queue);
  else {
    await runWorkerPool<SharedPlan, WorkItem, Receipt[]>(startPoolWorker, {
      moduleUrl: ROLLOUT_POOL_MODULE_URL,
      workerCount,
      config: sharedPlan,
      supervisor,
      getNextTask: (previous) => queue.getNextItem(previous),
      onEvent: (receipts) => receipts.forEach((receipt) => onReceipt(receipt)),
    });
  }
  const modelQueue = new WorkQueue(plan, scene, work.filter(({ plugin }) => plugin.grants.llm), 1);
  await Promise.all(Array.from({ length: plan.settings.llmJobs ?? 1 }, () => runInThisThread(modelQueue, broker)));
}

function chooseWorkerCount(plan: RunPlan, scene: Scene, work: PluginWork[]): number {
  const { settings } = plan;
  const episodeCount = work.reduce((sum, { indices }) => sum + indices.length, 0);
  const usefulCount = settings.processPerEpisode
    ? episodeCount
    : Math.ceil(episodeCount * countMaxPhysicsSteps(plan, scene) * scene.model.nv / MIN_WORK_PER_WORKER);
  return Math.min(settings.jobs, episodeCount, Math.max(work.length, usefulCount));
}
