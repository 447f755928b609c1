import type { Scene } from "../env/build_scene.ts";
import { TraceFormat } from "../env/trace.ts";
import { VectorEnvironment } from "../env/vector_environment.ts";
import { acquirePlugin, type LazyPlugin } from "../plugins/lazy_plugin.ts";
import type { Plugin } from "../plugins/load_plugin.ts";
import { createGuestSpec } from "./launch_plugin.ts";
import { countMaxPhysicsSteps, type RunPlan } from "./plan.ts";

/** A larger batch saves no measurable time. */
const MAX_BATCH_SIZE = 64;
/** The bound on the traces of one batch, if every episode lasted until its time limit. */
const MAX_BATCH_TRACE_BYTES = 64 << 20;

/** A plugin, and the indices of the plan's scenarios that it must run. */
export interface PluginWork extends LazyPlugin {
  indices: number[];
}

/** Episodes of one installed plugin. Several workers can claim episodes from the same item. */
export interface WorkItem {
  plugin: Plugin;
  /** Indices into the plan's scenarios. */
  indices: number[];
  /** One counter in shared memory. */
  claimedCount: Int32Array;
  /** How many episodes a guest runs at once. With 1, each episode has a process of its own. */
  batchSize: number;
}

export function claimNextIndex({ indices, claimedCount }: WorkItem): number | undefined {
  return indices[Atomics.add(claimedCount, 0, 1)];
}

export function countUnclaimed({ indices, claimedCount }: WorkItem): number {
  return Math.max(0, indices.length - Atomics.load(claimedCount, 0));
}

/** Distributes work to workers. It installs a plugin when that is first needed, and deletes it after its last item. */
export class WorkQueue {
  readonly #plan: RunPlan;
  readonly #scene: Scene;
  readonly #newItems: AsyncGenerator<WorkItem, void>;
  readonly #activeItems = new Map<WorkItem, { workerCount: number; installation: Disposable }>();

  constructor(plan: RunPlan, scene: Scene, work: PluginWork[], workerCount: number) {
    this.#plan = plan;
    this.#scene = scene;
    this.#newItems = this.#generateItems(work, Math.ceil(workerCount / work.length));
  }

  /** Returns each item once. After that, a worker joins the item that has the most unclaimed episodes. */
  async getNextItem(finishedItem?: WorkItem): Promise<WorkItem | undefined> {
    if (finishedItem) this.#releaseItem(finishedItem);
    const item = (await this.#newItems.next()).value ?? [...this.#activeItems.keys()]
      .filter((each) => countUnclaimed(each) > 0).sort((a, b) => countUnclaimed(b) - countUnclaimed(a))[0];
    if (item) this.#activeItems.get(item)!.workerCount++;
    return item;
  }

  #releaseItem(item: WorkItem): void {
    const state = this.#activeItems.get(item)!;
    if (--state.workerCount > 0) return;
    this.#activeItems.delete(item);
    const isInUse = this.#activeItems.values().some(({ installation }) => installation === state.installation);
    if (!isInUse) state.installation[Symbol.dispose]();
  }

  async *#generateItems(work: PluginWork[], workersPerPlugin: number): AsyncGenerator<WorkItem, void> {
    for (const each of work) {
      const installation = await acquirePlugin(each);
      const items = this.#createItems(installation.plugin, each.indices, workersPerPlugin);
      for (const item of items) this.#activeItems.set(item, { workerCount: 0, installation });
      yield* items;
    }
  }

  /** Hidden and visible scenarios never share a process, so no fault in a context could print one in the other's log. */
  #createItems(plugin: Plugin, indices: number[], workerCount: number): WorkItem[] {
    const maxBatchSize = this.#getMaxBatchSize(plugin);
    const isHidden = (index: number): boolean => maxBatchSize > 1 && this.#plan.scenarios[index].hidden;
    return [...Map.groupBy(indices, isHidden).values()].map((indices) => ({
      plugin,
      indices,
      claimedCount: new Int32Array(new SharedArrayBuffer(4)),
      batchSize: Math.min(maxBatchSize, Math.ceil(indices.length / workerCount)),
    }));
  }

  #getMaxBatchSize(plugin: Plugin): number {
    const { settings } = this.#plan;
    const scene = this.#scene;
    if (settings.processPerEpisode || !plugin.code || !createGuestSpec(plugin, settings).useContexts) return 1;
    const traceBytes = 8 * new TraceFormat(scene).rowWidth * countMaxPhysicsSteps(this.#plan, scene) / scene.substeps;
    const maxSize = Math.min(MAX_BATCH_SIZE, Math.ceil(MAX_BATCH_TRACE_BYTES / traceBytes));
    return VectorEnvironment.getMaxSlotCount(scene) > maxSize ? maxSize : 1;
  }
}
