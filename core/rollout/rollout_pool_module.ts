// The module of the pool workers that run episodes.
import { loadCompiledModel } from "../../sandbox/sdk/mujoco.ts";
import { buildScene } from "../env/build_scene.ts";
import { mujoco } from "../physics/mujoco.ts";
import type { PoolModule } from "../runtime/worker_pool.ts";
import type { Receipt } from "../schema/receipt.ts";
import { RolloutWorker, type SharedPlan } from "./rollout_worker.ts";
import type { WorkItem } from "./work_queue.ts";

const initializeWorker: PoolModule<SharedPlan, WorkItem, Receipt[]> = async (plan, { supervisor, emit }) => {
  const scene = await buildScene(plan.source, loadCompiledModel(mujoco, plan.model));
  const receipts: Receipt[] = [];
  const worker = new RolloutWorker(plan, scene, supervisor!, (receipt) => {
    // A message costs more than its content, so the episodes that are confirmed together share one.
    if (receipts.push(receipt) === 1) queueMicrotask(() => emit(receipts.splice(0)));
  });
  return (item) => worker.runWorkItem(item);
};

export default initializeWorker;
