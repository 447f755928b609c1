import type { GuestProcess } from "../../sandbox/client/guest_process.ts";
import type { SupervisorClient } from "../../sandbox/client/supervisor_client.ts";
import { FrameError } from "../../sandbox/protocol/frame.ts";
import type { GuestSpec } from "../../sandbox/supervisor/requests.ts";
import type { Scene } from "../env/build_scene.ts";
import { VectorEnvironment } from "../env/vector_environment.ts";
import type { Broker } from "../llm/broker.ts";
import type { Plugin } from "../plugins/load_plugin.ts";
import { applyScenarioOverrides } from "../plugins/sweep.ts";
import { isOutcomeInCategory, type Termination } from "../schema/outcomes.ts";
import type { Receipt } from "../schema/receipt.ts";
import type { Scenario } from "../schema/scene_schema.ts";
import { EpisodeRollout } from "./episode_rollout.ts";
import { BatchAbortedError, GuestBatch } from "./guest_batch.ts";
import {
  classifyExit,
  classifyGuestFailure,
  createGuestSpec,
  createSetupMessage,
  isRepeatable,
} from "./launch_plugin.ts";
import type { RunPlan } from "./plan.ts";
import { readSharedItem, type SharedList } from "./shared_list.ts";
import { claimNextIndex, countUnclaimed, type WorkItem } from "./work_queue.ts";

/** After this many consecutive launch failures, the plugin's remaining episodes are blocked without a launch. */
const MAX_LAUNCH_FAILURES = 3;
/** How often one episode may move to a fork server that has imported more libraries. */
const MAX_PRELOAD_RETRIES = 8;

/** A RunPlan whose scenarios are in shared memory. */
export type SharedPlan = Omit<RunPlan, "scenarios"> & { scenarios: SharedList };

/** Gets the running episodes of one guest before each control step. If it throws, the run is abandoned. */
export type RoundHook = (rollouts: Iterable<EpisodeRollout>) => Promise<void>;

/** An episode of a shared guest. */
interface TimedRollout {
  rollout: EpisodeRollout;
  /** `Date.now()` values. */
  startTime: number;
  endTime: number;
}

/** Runs episodes on one CPU core: this thread's physics, against one guest at a time. */
export class RolloutWorker {
  #launchFailures: Termination[] = [];

  constructor(
    readonly plan: SharedPlan,
    readonly scene: Scene,
    readonly supervisor: SupervisorClient,
    readonly onReceipt: (receipt: Receipt) => void,
    /** Present only in the worker that runs the plugins that were granted the language model. */
    readonly broker?: Broker,
    readonly beforeRound?: RoundHook,
  ) {}

  /** Runs the episodes of `item` until none is left to claim. */
  async runWorkItem(item: WorkItem): Promise<void> {
    const { plugin } = item;
    const { scenarios, secret } = this.plan;
    // In a batch, the spare slot lets an ended episode be simulated again while all others are running.
    const slotCount = item.batchSize > 1 ? item.batchSize + 1 : 1;
    using environment = new VectorEnvironment(this.scene, { slotCount, secret });
    const claimEpisode = (): EpisodeRollout | undefined => {
      for (let index; (index = claimNextIndex(item)) !== undefined;) {
        const scenario = applyScenarioOverrides(readSharedItem<Scenario>(scenarios, index), plugin.variant);
        const session = this.broker?.createSession(plugin.name, scenario.name, scenario.repeat?.index);
        if (session || !this.broker) return new EpisodeRollout(environment, scenario, secret, session);
      }
    };

    this.#launchFailures = [];
    let { batchSize } = item;
    while (batchSize > 1 && !this.#getCommonFailure(plugin) && countUnclaimed(item) > 0) {
      const unfinished = await this.#runSharedGuest(plugin, claimEpisode, batchSize);
      for (const rollout of unfinished ?? []) await this.#runAlone(plugin, rollout);
      // The shared guest failed. A smaller batch means that another failure repeats fewer episodes.
      if (unfinished) batchSize = unfinished.length > 0 ? Math.ceil(batchSize / 4) : 1;
    }
    for (let rollout; (rollout = claimEpisode());) await this.#runAlone(plugin, rollout);
  }

  /** Returns the termination of all of a plugin's remaining episodes, if none of them can run. */
  #getCommonFailure(plugin: Plugin): Termination | undefined {
    return plugin.failure ?? this.broker?.getFailure(plugin.name) ?? this.#launchFailures[MAX_LAUNCH_FAILURES - 1];
  }

  /**
   * Runs episodes in the contexts of one guest, `batchSize` at a time, until none is left. A failure of that guest is
   * attributed to no episode: the episodes that it may have affected are returned, to be run alone.
   */
  async #runSharedGuest(
    plugin: Plugin,
    claimEpisode: () => EpisodeRollout | undefined,
    batchSize: number,
  ): Promise<EpisodeRollout[] | undefined> {
    const spec = createGuestSpec(plugin, this.plan.settings);
    // An episode stays here, in order of start time, until a later measurement has found the guest within its limits.
    const unconfirmed = new Map<EpisodeRollout, TimedRollout>();
    const finishConfirmed = (checkTime: number): void => {
      for (const { rollout, endTime } of unconfirmed.values()) {
        if (endTime < checkTime && unconfirmed.delete(rollout)) this.#finishEpisode(plugin, rollout);
      }
    };
    let guest: GuestProcess | undefined;
    try {
      guest = await this.#launchGuest(spec);
      const batch = this.#createBatch(guest, plugin, true);
      for (let checkTime = 0;;) {
        for (let rollout; batch.running.size < batchSize && (rollout = claimEpisode());) {
          unconfirmed.set(rollout, { rollout, startTime: Date.now(), endTime: Infinity });
          batch.addEpisode(rollout);
        }
        if (batch.running.size === 0) break;
        guest.setOldestEpisodeStart(unconfirmed.values().next().value!.startTime);
        if (this.beforeRound) await this.beforeRound(batch.running.values());
        await batch.runRound();
        for (const rollout of batch.takeDoneEpisodes()) {
          unconfirmed.get(rollout)!.endTime = Date.now();
          if (rollout.progress.needsProcess && unconfirmed.delete(rollout)) await this.#runAlone(plugin, rollout);
        }
        if (guest.lastCheckTime > checkTime) finishConfirmed(checkTime = guest.lastCheckTime);
      }
      if (!classifyExit(await guest.stop(), spec.limits)) return void finishConfirmed(Infinity);
    } catch (error) {
      if (!(error instanceof BatchAbortedError)) await classifyGuestFailure(error, guest, spec.limits);
    } finally {
      await guest?.stop();
    }
    finishConfirmed(guest?.lastCheckTime ?? 0);
    return [...unconfirmed.keys()];
  }

  /** Runs an episode in a guest of its own, and again in another guest if the first one lacks something that it needs. */
  async #runAlone(plugin: Plugin, rollout: EpisodeRollout): Promise<void> {
    const commonFailure = this.#getCommonFailure(plugin);
    if (commonFailure) {
      if (!isOutcomeInCategory("harness", commonFailure.outcome)) rollout.advanceStage("load");
      rollout.overrideTermination(commonFailure);
      return this.#finishEpisode(plugin, rollout);
    }
    const spec = createGuestSpec(plugin, this.plan.settings);
    spec.useContexts &&= !rollout.progress.needsProcess;
    for (let retryCount = 0;; retryCount++) {
      rollout.resetGuestProgress();
      const failure = await this.#runExclusiveGuest(plugin, spec, rollout);
      const { needsProcess, importedModules } = rollout.progress;
      if (needsProcess && spec.useContexts) {
        spec.useContexts = false;
        continue;
      }
      // Importing installed libraries must not count against a limit, so the next fork server imports them beforehand.
      const { modules = [], environment = {} } = spec.preload ?? {};
      const newModules = [...importedModules].filter((name) => !modules.includes(name));
      const isOverLimit = failure?.outcome === "cpu-limit" || failure?.outcome === "memory-limit";
      if (
        isOverLimit && newModules.length > 0 && spec.language === "python" && isRepeatable(plugin) &&
        retryCount < MAX_PRELOAD_RETRIES
      ) {
        spec.preload = { modules: [...modules, ...newModules], environment };
        continue;
      }
      if (failure) rollout.overrideTermination(failure);
      return this.#finishEpisode(plugin, rollout);
    }
  }

  /** Returns the failure of the guest, if there was one. It takes precedence over the episode's own termination. */
  async #runExclusiveGuest(plugin: Plugin, spec: GuestSpec, rollout: EpisodeRollout): Promise<Termination | undefined> {
    let guest: GuestProcess | undefined;
    try {
      guest = await this.#launchGuest(spec);
      const batch = this.#createBatch(guest, plugin, false);
      batch.addEpisode(rollout);
      while (!rollout.isDoneInGuest) {
        if (this.beforeRound) await this.beforeRound([rollout]);
        await batch.runRound();
      }
      if (rollout.progress.needsProcess && !spec.useContexts) throw new FrameError('"needs-process" out of turn');
      return classifyExit(await guest.stop(), spec.limits);
    } catch (error) {
      return error instanceof BatchAbortedError ? undefined : await classifyGuestFailure(error, guest, spec.limits);
    } finally {
      rollout.recordAccess((await guest?.stop())?.access);
    }
  }

  async #launchGuest(spec: GuestSpec): Promise<GuestProcess> {
    const guest = await this.supervisor.launch(spec).catch(async (error) => {
      this.#launchFailures.push(await classifyGuestFailure(error, undefined, spec.limits));
      throw error;
    });
    this.#launchFailures = [];
    return guest;
  }

  #createBatch(guest: GuestProcess, plugin: Plugin, isShared: boolean): GuestBatch {
    const { robot, dt, definition: { timeLimit }, observation: { fields } } = this.scene;
    guest.send(createSetupMessage(plugin, { robot, dt, timeLimit, fields }));
    return new GuestBatch(guest, this.scene, this.plan, isShared);
  }

  #finishEpisode(plugin: Plugin, rollout: EpisodeRollout): void {
    const receipt = rollout.writeFiles(plugin.name, this.plan.settings.out, plugin.omittedFiles);
    this.broker?.recordOutcome(receipt);
    this.onReceipt(receipt);
  }
}
