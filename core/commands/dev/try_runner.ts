import { formatCount } from "../../base/format.ts";
import type { Scene } from "../../env/build_scene.ts";
import { checkParamsAreAccepted } from "../../plugins/params.ts";
import { formatFailureCounts } from "../../records/run_listing.ts";
import { StoredRun } from "../../records/stored_run.ts";
import { preparePlugin } from "../../rollout/call_plugin.ts";
import type { EpisodeRollout } from "../../rollout/episode_rollout.ts";
import { executeRun } from "../../rollout/execute_run.ts";
import { createRunPlan, type RunPlan } from "../../rollout/plan.ts";
import type { CommandContext } from "../../runtime/context.ts";
import type { Receipt } from "../../schema/receipt.ts";
import type { LiveState } from "../../viewer/live/live_state.ts";
import { listErrors } from "./list_errors.ts";
import { LiveReport, TryResults } from "./live_report.ts";
import type { TryInputs } from "./try_inputs.ts";

/** The time before a try's first partial report, and between two of them. A shorter try is shown only when it ends. */
const SNAPSHOT_INTERVAL_MS = 700;
/** A partial report has the motion of at most this many episodes in progress. */
const MAX_SNAPSHOT_EPISODES = 8;

export type TryStatus = Omit<LiveState, "pluginName" | "tryNumber">;

interface TryCallbacks {
  onProgress(status: TryStatus): void;
  /** Called between control steps. It throws to cancel the try. */
  checkForCancellation(): Promise<void> | undefined;
}

/** Runs one try at a time. It keeps the compiled scene and the earlier results for as long as the scene is unchanged. */
export class TryRunner {
  #cache: { sceneKey: string; plan: RunPlan; scene: Scene; report?: LiveReport } | undefined;

  constructor(readonly context: CommandContext) {}

  /** Shows the last tries that had something to show. */
  buildReport(): LiveState["report"] {
    return this.#cache?.report?.buildFinalReport();
  }

  async runTry(tryNumber: number, inputs: TryInputs, callbacks: TryCallbacks): Promise<TryStatus> {
    const { selection, settings, sceneKey, plugin: loadedPlugin } = inputs;
    const { sandbox } = this.context;
    checkParamsAreAccepted(settings.params, [loadedPlugin]);
    if (this.#cache?.sceneKey !== sceneKey) this.#cache = { sceneKey, ...await createRunPlan(selection, settings) };
    const cache = this.#cache;
    const episodeCount = cache.plan.scenarios.length;
    callbacks.onProgress({ isRunning: true, summary: `Running ${formatCount(episodeCount, "episode")}.`, errors: [] });
    // `executeRun` prepares a plugin that has a model.
    const plugin = loadedPlugin.grants.llm
      ? loadedPlugin
      : await preparePlugin(sandbox.supervisor, loadedPlugin, settings);

    using cleanup = new DisposableStack();
    const out = Deno.makeTempDirSync({ dir: sandbox.temporaryDirectory, prefix: "try-" });
    cleanup.defer(() => Deno.removeSync(out, { recursive: true }));
    const receipts: Receipt[] = [];
    const rolloutsByScenario = new Map<string, EpisodeRollout>();
    let results: TryResults | undefined;
    let nextSnapshotTime = performance.now() + SNAPSHOT_INTERVAL_MS;
    let publishedProgress = "";
    const publishSnapshotIfDue = (): void => {
      const { report } = cache;
      if (!results || !report || performance.now() < nextSnapshotTime) return;
      const rollouts = rolloutsByScenario.values().take(MAX_SNAPSHOT_EPISODES).toArray();
      const counts = rollouts.map(({ progress, session }) => [progress.actionCount, session?.entries.length]);
      const progress = JSON.stringify([receipts.length, counts]);
      if (progress === publishedProgress) return;
      publishedProgress = progress;
      report.addEpisodes(results, receipts);
      const hasContent = [...receipts.map(({ steps }) => steps), ...counts.flat()].some(Boolean);
      callbacks.onProgress({
        isRunning: true,
        summary: `Running: ${receipts.length} of ${formatCount(episodeCount, "episode")} finished.`,
        errors: listErrors(plugin, receipts),
        runningScenario: rollouts[0]?.scenarioName,
        report: hasContent ? report.buildPartialReport(results, rollouts) : undefined,
      });
      nextSnapshotTime = performance.now() + SNAPSHOT_INTERVAL_MS;
    };
    // The timer fires while an episode waits for a language model. Steps never return to the event loop.
    cleanup.adopt(setInterval(publishSnapshotIfDue, SNAPSHOT_INTERVAL_MS / 4), clearInterval);
    const openResults = async (): Promise<TryResults> => {
      const run = new StoredRun(out);
      cache.report ??= await LiveReport.create(run);
      return results = new TryResults(tryNumber, run);
    };
    let opening: Promise<TryResults> | undefined;

    const record = await executeRun({
      command: "run",
      selection,
      plan: { ...cache.plan, settings: { ...settings, out } },
      scene: cache.scene,
      plugins: [{ plugin }],
      async beforeRound(rollouts) {
        if (!results) await (opening ??= openResults());
        for (const rollout of rollouts) rolloutsByScenario.set(rollout.scenarioName, rollout);
        await callbacks.checkForCancellation();
        publishSnapshotIfDue();
      },
      onReceipt(receipt) {
        rolloutsByScenario.delete(receipt.scenario);
        receipts.push(receipt);
      },
    }, this.context);

    results = await (opening ??= openResults());
    Object.assign(results.run.record, record);
    const report = cache.report!;
    const { latestTry } = report;
    // A try that took no step, such as one with a syntax error, does not displace the tries that can be compared.
    if (receipts.some(({ steps, transcript }) => steps > 0 || transcript)) {
      report.addEpisodes(results, receipts);
      report.keepTry(results);
    }
    const [{ succeeded, attempted, outcomes }] = record.summary;
    const previousCount = latestTry?.run.record.summary[0].succeeded;
    const summary = [
      `${succeeded} of ${attempted} succeeded`,
      succeeded < attempted ? ` (${formatFailureCounts(outcomes)})` : "",
      latestTry ? `, against ${previousCount} in try ${latestTry.tryNumber}.` : ".",
    ].join("");
    return { isRunning: false, summary, errors: listErrors(plugin, receipts), report: this.buildReport() };
  }
}
