import { InputError } from "../../base/errors.ts";
import type { CommandContext } from "../../runtime/context.ts";
import { printDiagnostic, printLine } from "../../base/print.ts";
import { EpisodeListing, formatUnusedEpisodes } from "../../records/run_listing.ts";
import { formatResults } from "../../records/results_listing.ts";
import { ComparisonAccumulator } from "../../records/objective_comparison.ts";
import { formatDisplayPath } from "../../base/file_system.ts";
import { loadPlugin, type Plugin } from "../../plugins/load_plugin.ts";
import type { PluginLocation } from "../../plugins/locate_plugin.ts";
import { checkParamsAreAccepted, type Param } from "../../plugins/params.ts";
import { expandVariants } from "../../plugins/variants.ts";
import { formatDenials } from "../../records/access_files.ts";
import { computeExitStatus } from "../../records/exit_status.ts";
import { preparePlugin } from "../../rollout/call_plugin.ts";
import { createGuestSpec } from "../../rollout/launch_plugin.ts";
import { requestCanaryProbes } from "../../rollout/record_access.ts";
import type { RunSettings } from "../../rollout/settings.ts";
import type { RunInput } from "../../cli/start_run.ts";
import { createSweepVariants } from "./sweep_variants.ts";

export default async function runPlugins(
  { locations, selection, settings, workingDirectory: cwd }: RunInput,
  context: CommandContext,
): Promise<number> {
  const { sweep = [] } = settings;
  const loadWithParams = (location: PluginLocation, params: Param[]): Promise<Plugin> =>
    loadPlugin(location, { ...settings, params: [...settings.params, ...params] }, context.sandbox.temporaryDirectory);
  const firstSweptParams = sweep.flatMap(({ params }) => params?.[0] ?? []);
  const loadedPlugins: Plugin[] = [];
  for (const location of locations) loadedPlugins.push(await loadWithParams(location, firstSweptParams));
  checkParamsAreAccepted([...settings.params, ...firstSweptParams], loadedPlugins);
  const probes = settings.verify ? await requestCanaryProbes(loadedPlugins, context) : undefined;
  // Startup dominates a short run, so launch its guest process while MuJoCo loads and the scene compiles.
  if (loadedPlugins.length === 1 && loadedPlugins[0].code && !settings.episodes && !settings.llm) {
    context.sandbox.supervisor.prelaunch(createGuestSpec(loadedPlugins[0], settings));
  }
  const [{ createRunPlan }, { executeRun }] = await Promise.all([
    import("../../rollout/plan.ts"),
    import("../../rollout/execute_run.ts"),
  ]);
  const { plan, scene } = await createRunPlan(selection, settings);
  const plugins: Plugin[] = [];
  for (const [index, loadedPlugin] of loadedPlugins.entries()) {
    loadedPlugin.diagnostics.forEach(printDiagnostic);
    const variants = await createSweepVariants(loadedPlugin, sweep, async (params) => {
      const isLoaded = params.every((param) => firstSweptParams.includes(param));
      return prepareOrRefuse(
        isLoaded ? loadedPlugin : await loadWithParams(locations[index], params),
        settings,
        context,
      );
    });
    const modelAxes = loadedPlugin.grants.llm && settings.modelAxes || {};
    plugins.push(...variants.flatMap((variant) => expandVariants(variant, modelAxes)));
  }
  const pluginNames = plugins.map(({ name }) => name);
  const comparison = new ComparisonAccumulator(pluginNames, scene.scoring.objective);
  const listing = new EpisodeListing(pluginNames, plan.scenarios, scene.task.unit);
  const record = await executeRun({
    command: "run",
    selection,
    plan,
    scene,
    plugins: plugins.map((plugin) => ({ plugin })),
    probes,
    onReceipt: (receipt) => {
      listing.addReceipt(receipt);
      comparison.addReceipt(receipt);
    },
  }, context);

  const { summary: results, unused, confinement, rubric, access } = record;
  const comparisons = comparison.comparePlugins();
  const points = rubric && (await import("./list_points.ts")).listPoints(settings.out, results);
  const { verdict, lines: modelLines = [] } = settings.llm === undefined
    ? {}
    : (await import("../../records/model_listing.ts")).describeModelRun(settings.out);
  if (settings.json) {
    printLine(
      JSON.stringify({
        out: settings.out,
        results: points?.results ?? results,
        comparisons,
        verdict,
        unused,
        unconfined: settings.unconfined,
      }),
    );
  } else {
    printLine([listing.toString(), `${formatResults(record, comparisons)}\n`].filter(Boolean).join("\n"));
    points?.tables.forEach(printLine);
    modelLines.forEach(printLine);
    formatUnusedEpisodes(unused).forEach(printLine);
    formatDenials(access, formatDisplayPath(settings.out, cwd)).forEach(printLine);
    const protection = settings.unconfined
      ? "Unconfined: no sandbox and no limits"
      : `Confined by ${confinement.layers.join(", ")}`;
    printLine(
      `${protection}. To watch: armlock report ${formatDisplayPath(settings.out, cwd)}`,
    );
  }
  return computeExitStatus(results, settings.minSuccess);
}

async function prepareOrRefuse(
  loadedPlugin: Plugin,
  settings: RunSettings,
  { sandbox }: CommandContext,
): Promise<Plugin> {
  // `executeRun` prepares each variant of such a plugin with its own model.
  if (loadedPlugin.grants.llm) return loadedPlugin;
  const plugin = await preparePlugin(sandbox.supervisor, loadedPlugin, settings);
  // A failure in `prepare` is caused by the operator's input, such as an invalid weights file.
  if (plugin.failure?.outcome === "load-failed" && !loadedPlugin.failure) {
    throw new InputError(`Cannot prepare ${plugin.name}: ${plugin.failure.reason}`);
  }
  return plugin;
}
