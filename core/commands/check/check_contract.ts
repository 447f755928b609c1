// Runs a plugin as `run` does, with output in a temporary directory. Failing the task does not violate the contract.
import { join } from "node:path";
import { isOutcomeInCategory } from "../../schema/outcomes.ts";
import { RefusedError } from "../../base/errors.ts";
import type { Sandbox } from "../../runtime/context.ts";
import { formatCount } from "../../base/format.ts";
import type { Plugin } from "../../plugins/load_plugin.ts";
import { createColumnReader, decodeNpy } from "../../base/npy.ts";
import type { Receipt } from "../../schema/receipt.ts";
import { preparePlugin } from "../../rollout/call_plugin.ts";
import { createRunPlan } from "../../rollout/plan.ts";
import { runEpisodes } from "../../rollout/schedule.ts";
import type { RunSettings } from "../../rollout/settings.ts";
import type { ScenarioSelection } from "../../env/read_selection.ts";
import type { Finding } from "./finding.ts";

/** Limits the determinism check, which starts a process for each episode. */
const MAX_REPEATED_EPISODES = 8;

export type CheckSettings = Omit<RunSettings, "out" | "jobs" | "processPerEpisode">;
type CheckedEpisode = Receipt & { getAction(step: number): Float64Array };

/** Checks the plugin in the first of `selections` in which it takes a step, and returns its receipts from there. */
export async function checkContract(
  plugin: Plugin,
  selections: (() => Promise<ScenarioSelection>)[],
  settings: CheckSettings,
  sandbox: Sandbox,
): Promise<{ findings: Finding[]; receipts: Receipt[] }> {
  const startFailures: [string, string][] = [];
  let episodes: CheckedEpisode[] = [];
  for (const loadSelection of selections) {
    const selection = await loadSelection();
    const { name } = selection.source;
    episodes = await runScenarios(plugin, selection, { ...settings, processPerEpisode: false }, sandbox);
    if (episodes.every(({ steps }) => steps === 0)) {
      const { outcome, reason } = episodes.find(isContractViolation) ?? episodes[0];
      if (outcome === "load-failed") {
        return { findings: [{ name: "starts", status: "fail", summary: reason }], receipts: episodes };
      }
      startFailures.push([name, `${outcome}: ${reason}`]);
      continue;
    }
    const violations = episodes.filter(isContractViolation);
    if (violations.length > 0) {
      const details = violations.slice(0, 3).map((
        { scenario, outcome, steps, reason },
      ): [string, string] => [scenario, `${outcome} at step ${steps + 1}: ${reason}`]);
      const summary = `it failed in ${violations.length} of ${formatCount(episodes.length, "scenario")} of ${name}`;
      return { findings: [{ name: "acts", status: "fail", summary, details }], receipts: episodes };
    }
    const outcomes = [...Map.groupBy(episodes, ({ outcome }) => outcome)].map(([key, { length }]) =>
      `${length} ${key}`
    );
    const steps = episodes.reduce((sum, { steps }) => sum + steps, 0);
    const repeatedEpisodes = await runScenarios(
      plugin,
      selection,
      { ...settings, processPerEpisode: true },
      sandbox,
      MAX_REPEATED_EPISODES,
    );
    const findings: Finding[] = [
      { name: "acts", status: "ok", summary: `${steps} valid actions in ${name}: ${outcomes.join(", ")}` },
      { name: "repeats", ...compareEpisodes(episodes, repeatedEpisodes) },
    ];
    return { findings, receipts: episodes };
  }
  const summary = `it took no step${selections.length > 1 ? " in any built-in scene. --scene names your own" : ""}`;
  return { findings: [{ name: "acts", status: "fail", summary, details: startFailures }], receipts: episodes };
}

function isContractViolation({ outcome }: Receipt): boolean {
  return isOutcomeInCategory("plugin", outcome) && outcome !== "gave-up";
}

/** Runs the first `maxEpisodeCount` scenarios, and returns their episodes in scenario order. */
async function runScenarios(
  loadedPlugin: Plugin,
  selection: ScenarioSelection,
  settings: Omit<RunSettings, "out" | "jobs">,
  sandbox: Sandbox,
  maxEpisodeCount: number = Infinity,
): Promise<CheckedEpisode[]> {
  const outputDirectory = Deno.makeTempDirSync({ dir: sandbox.temporaryDirectory, prefix: "check-" });
  const { plan, scene } = await createRunPlan(selection, { ...settings, out: outputDirectory, jobs: 1 });
  const scenarios = plan.scenarios.slice(0, maxEpisodeCount);
  const plugin = await preparePlugin(sandbox.supervisor, loadedPlugin, settings);
  const receipts = new Map<string, Receipt>();
  const work = [{ plugin, indices: [...scenarios.keys()] }];
  await runEpisodes(plan, scene, work, sandbox, (receipt) => void receipts.set(receipt.scenario, receipt));
  return scenarios.map(({ name }) => {
    const receipt = receipts.get(name)!;
    if (isOutcomeInCategory("harness", receipt.outcome)) {
      throw new RefusedError(`Cannot check ${plugin.name}: ${receipt.reason}`);
    }
    let readAction: CheckedEpisode["getAction"] | undefined;
    const loadColumn = () =>
      createColumnReader(decodeNpy(Deno.readFileSync(join(outputDirectory, receipt.trace.file)))!, "requested");
    return { ...receipt, getAction: (step) => (readAction ??= loadColumn())(step) };
  });
}

/** Finds the first step at which a repeated episode has a different action or outcome. */
function compareEpisodes(episodes: CheckedEpisode[], repeatedEpisodes: CheckedEpisode[]): Omit<Finding, "name"> {
  for (const [i, second] of repeatedEpisodes.entries()) {
    const first = episodes[i];
    const formatStep = (episode: CheckedEpisode, step: number): string =>
      step < episode.steps ? `[${episode.getAction(step).join(", ")}]` : episode.outcome;
    let step = 0;
    while (step < first.steps && formatStep(first, step) === formatStep(second, step)) step++;
    if (formatStep(first, step) === formatStep(second, step)) continue;
    return {
      status: "fail",
      summary: `run again in a process of its own, it differs at step ${step + 1} of ${first.scenario}`,
      details: [
        ["first", formatStep(first, step)],
        ["second", formatStep(second, step)],
        ["hint", "Use no clock, no random source but the seeded one, and keep no state outside your own modules."],
      ],
    };
  }
  return {
    status: "ok",
    summary: `the same actions in ${repeatedEpisodes.length} of ${
      formatCount(episodes.length, "scenario")
    }, each run again in its own process`,
  };
}
