// Runs the episodes of a plan and writes the run directory. `run` and `grade` both use this.
import { formatCount } from "../base/format.ts";
import { printDiagnostic } from "../base/print.ts";
import { ProgressBar } from "../base/progress.ts";
import type { Scene } from "../env/build_scene.ts";
import type { ScenarioSelection } from "../env/read_selection.ts";
import type { LazyPlugin } from "../plugins/lazy_plugin.ts";
import { copyEpisodeAccess, writeEpisodeAccess } from "../records/access_files.ts";
import { RunWriter } from "../records/run_writer.ts";
import { hashRubric, readCheckResults, writeCheckResults, writeRubric } from "../records/stored_rubric.ts";
import { StoredRun } from "../records/stored_run.ts";
import type { CommandContext } from "../runtime/context.ts";
import type { Receipt } from "../schema/receipt.ts";
import type { RunRecord } from "../schema/run_record.ts";
import { createRunRecord } from "./create_run_record.ts";
import { getDeclaredPackages, inspectPython } from "./inspect_python.ts";
import type { ProviderFactory } from "../llm/providers/registry.ts";
import type { RunPlan } from "./plan.ts";
import { resolveRubric } from "./resolve_rubric.ts";
import type { RoundHook } from "./rollout_worker.ts";
import { runChecks } from "./run_checks.ts";
import { recordCallAccess, writeInventories } from "./record_access.ts";
import { runEpisodes } from "./schedule.ts";

export interface RunRequest {
  command: RunRecord["command"];
  selection: ScenarioSelection;
  plan: RunPlan;
  scene: Scene;
  plugins: readonly LazyPlugin[];
  grading?: RunRecord["grading"];
  /** A run whose episodes and check results are reused where their inputs are unchanged. */
  previousRun?: StoredRun;
  /** Called for every receipt that is copied from `previousRun`. */
  onReused?(receipt: Receipt): void;
  /** The findings of the canary probes, if they ran. */
  probes?: RunRecord["probes"];
  /** Replaces the provider that the settings select. */
  createProvider?: ProviderFactory;
  /** Called for every receipt, including those that `--resume` keeps. */
  onReceipt?(receipt: Receipt): void;
  /** Observes the episodes that run in this thread, which with `jobs: 1` are all of them. */
  beforeRound?: RoundHook;
  /** Called after the last episode, to write further files before the run is marked complete. */
  finalize?(): Promise<void>;
}

/** Returns the record of the complete run. */
export async function executeRun(request: RunRequest, context: CommandContext): Promise<RunRecord> {
  const { plan, plan: { settings }, scene, plugins: lazyPlugins, onReceipt } = request;
  const { sandbox } = context;
  const plugins = lazyPlugins.map(({ plugin }) => plugin);
  if (!sandbox.backend && !settings.unconfined) {
    printDiagnostic("This system has no kernel layer, so only Deno's permissions confine the plugins.");
  }
  const packages = getDeclaredPackages(request.selection);
  const pythonEnvironment = (packages || request.grading) && plugins.some(({ language }) => language === "python")
    ? await inspectPython(packages, settings, sandbox)
    : undefined;
  const rubric = await resolveRubric(request.selection, scene, plan.scenarios, settings, sandbox);
  const broker = settings.llm === undefined
    ? undefined
    : await (await import("./open_broker.ts")).openBroker(request, plugins, context);
  const record = createRunRecord(
    request.command,
    plan,
    scene.scoring,
    request.selection,
    plugins,
    context,
    (name) => broker?.getRecord(name),
  );
  record.rubric = rubric && { sha256: hashRubric(rubric) };
  record.grading = request.grading;
  record.pythonEnvironment = pythonEnvironment;
  record.probes = request.probes;
  // The broker appends to this array during the run.
  record.unused = broker?.skippedAttempts;

  const keptReceipts = settings.resume
    ? (await import("./resume.ts")).readResumableReceipts(record, (receipt, storedRun) => {
      broker?.restoreAttempt(receipt, storedRun);
      onReceipt?.(receipt);
    })
    : [];
  if (broker && request.command === "run") {
    const { prepareWithModels } = await import("./prepare_with_model.ts");
    await prepareWithModels(plugins, record, settings, broker, sandbox.supervisor);
  }
  using writer = new RunWriter(settings.out, record, plan.source, plan.scenarios, keptReceipts);
  if (rubric) writeRubric(settings.out, rubric);
  await writeInventories(settings.out, plugins, sandbox.supervisor);
  const { pendingEpisodes } = writer;
  if (request.previousRun) {
    const { reuseReceipts } = await import("./reuse_receipts.ts");
    const episodeCount = pendingEpisodes.remainingCount;
    for (const receipt of reuseReceipts(request.previousRun, writer, plan.scenarios)) {
      broker?.restoreAttempt(receipt, request.previousRun);
      copyEpisodeAccess(request.previousRun, settings.out, receipt);
      copyEpisodeAccess(request.previousRun, settings.out, { plugin: receipt.plugin, scenario: null });
      request.onReused?.(receipt);
      onReceipt?.(receipt);
    }
    const reusedCount = episodeCount - pendingEpisodes.remainingCount;
    // The episodes of a plugin that has a `failure` get their receipts without a simulation.
    const newCount = plugins.filter(({ failure }) => !failure)
      .reduce((sum, { name }) => sum + pendingEpisodes.getPendingIndices(name).length, 0);
    printDiagnostic(`Reusing ${formatCount(reusedCount, "episode")}, and simulating ${newCount}.`);
  } else if (settings.resume) {
    printDiagnostic(`Resuming: ${formatCount(pendingEpisodes.remainingCount, "episode")} remaining.`);
  }
  const recordedPlugins = lazyPlugins.map((lazyPlugin) => recordCallAccess(settings.out, lazyPlugin));
  const pendingWork = recordedPlugins
    .map((lazyPlugin) => ({ ...lazyPlugin, indices: pendingEpisodes.getPendingIndices(lazyPlugin.plugin.name) }))
    .filter(({ indices }) => indices.length > 0);
  {
    using progress = new ProgressBar(pendingEpisodes.remainingCount);
    await runEpisodes(
      plan,
      scene,
      pendingWork,
      sandbox,
      (receipt) => {
        writer.appendReceipt(receipt);
        onReceipt?.(receipt);
        progress.increment();
      },
      broker,
      request.beforeRound,
    );
  }
  if (rubric?.checks.length) {
    const storedRuns = [new StoredRun(settings.out), request.previousRun].filter((run) => run !== undefined);
    const shardPluginNames = new Set(pendingEpisodes.pluginNames);
    const shardPlugins = recordedPlugins.filter(({ plugin }) => shardPluginNames.has(plugin.name));
    // Starting its process is most of the cost of a check, and that happens outside this thread.
    await forEachConcurrently(shardPlugins, settings.jobs, async (lazyPlugin) => {
      const { name } = lazyPlugin.plugin;
      const storedResults = storedRuns.flatMap((run) => readCheckResults(run, name));
      const reusedChecks = new Set(rubric.checks.map((check) => check.name));
      const results = await runChecks(
        sandbox.supervisor,
        lazyPlugin,
        rubric,
        settings,
        storedResults,
        (check, access) => {
          reusedChecks.delete(check);
          writeEpisodeAccess(settings.out, { plugin: name, scenario: null, check }, access);
        },
      );
      for (const check of request.previousRun ? reusedChecks : []) {
        copyEpisodeAccess(request.previousRun!, settings.out, { plugin: name, scenario: null, check });
      }
      writeCheckResults(settings.out, name, results);
    });
  }
  await request.finalize?.();
  writer.markComplete();
  return record;
}

/** Calls `processItem` for each of `items`, with at most `concurrency` calls pending at a time. */
async function forEachConcurrently<Item>(
  items: Item[],
  concurrency: number,
  processItem: (item: Item) => Promise<void>,
): Promise<void> {
  const remainingItems = items.values();
  await Promise.all(Array.from({ length: concurrency }, async () => {
    for (const item of remainingItems) await processItem(item);
  }));
}
