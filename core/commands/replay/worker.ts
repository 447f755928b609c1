import { InputError, RefusedError } from "../../base/errors.ts";
import { formatSuggestion } from "../../base/suggest.ts";
import type { CommandContext } from "../../runtime/context.ts";
import { formatCount } from "../../base/format.ts";
import { escapeToSingleLine } from "../../base/escape.ts";
import { printLine } from "../../base/print.ts";
import { mujoco } from "../../physics/mujoco.ts";
import { getThreadEngine } from "../../physics/native/library.ts";
import type { PluginLocation } from "../../plugins/locate_plugin.ts";
import { getReplayScene } from "../../records/replay_scene.ts";
import { StoredRun } from "../../records/stored_run.ts";
import type { Engine } from "../../schema/engine.ts";
import type { PluginRecord, RunRecord } from "../../schema/run_record.ts";
import { checkInputs, claimsBuiltInScene, type Finding, usesSuite } from "./check_inputs.ts";
import { checkTotals } from "./check_totals.ts";
import { describeNativeCheck, isExactReplay } from "./native_summary.ts";
import { NATIVE_TOLERANCE } from "./tolerance.ts";
import type { RerunResult } from "./rerun_plugin.ts";
import { replayAllEpisodes } from "./replay_all_episodes.ts";
import type { RunSettings } from "../../rollout/settings.ts";
import { buildScene } from "../../env/build_scene.ts";
import type { ScenarioSelection } from "../../env/read_selection.ts";
import { VERSION } from "../../base/installation.ts";

export interface ReplayInput {
  runDirectory: string;
  only?: string;
  /** The user's copies of the scene and the suite. */
  userSelection?: ScenarioSelection;
  /** The user's copy of a plugin, to run again. */
  location?: PluginLocation;
  settings: RunSettings;
}

const MAX_LISTED_PROBLEMS = 20;

export default async function replayRun(
  { runDirectory, only, userSelection, location, settings }: ReplayInput,
  { sandbox, startPoolWorker }: CommandContext,
): Promise<number> {
  const run = new StoredRun(runDirectory);
  const plugins = selectPlugins(run.record.plugins, only);
  const engine = { recorded: run.record.engine, here: getThreadEngine() };
  validateEngine(engine, location !== undefined);
  const isNative = engine.recorded === "native";
  const versions = { recorded: run.record.versions.mujoco, here: mujoco.mj_versionString() };
  const versionNotices = [["MuJoCo", versions.recorded, versions.here], [
    "Armlock",
    run.record.versions.armlock,
    VERSION,
  ]]
    .filter(([, recorded, current]) => recorded !== current).map(([software, recorded, current]) =>
      `The run was made with ${software} ${recorded}, and this is ${current}.`
    );
  const scene = await buildScene(getReplayScene(run, userSelection?.source)).catch((error) => {
    if (versions.recorded === versions.here || !run.findAlteredInputs(run.readSceneWithTaskCode()).next().done) {
      throw error;
    }
    throw new RefusedError(`${versionNotices[0]} This one cannot load the run's scene: ${error.message}`);
  });
  const pluginNames = new Set(plugins.map(({ name }) => name));
  const { episodes, steps, findings: episodeFindings, nativeSummary } = await replayAllEpisodes(
    run,
    scene,
    pluginNames,
    settings.jobs,
    startPoolWorker,
  );
  const findings: Finding[] = [...episodeFindings, ...await Array.fromAsync(checkInputs(run, scene, userSelection))];
  for await (const text of checkTotals(run)) findings.push({ text });
  if (userSelection?.suite && findings.length === 0) {
    const text = (await import("./check_rubric.ts")).compareRubric(run, userSelection.suite);
    if (text) findings.push({ text });
  }
  let rerun: RerunResult | undefined;
  if (location && findings.length === 0) {
    const { rerunPlugin } = await import("./rerun_plugin.ts");
    rerun = await rerunPlugin(run, scene, location, plugins, settings, sandbox);
    // If the physics differs in its last bits, then so do the plugin's observations and actions.
    const isEngineDifference = isNative && !isExactReplay(nativeSummary);
    for (const text of rerun.problems) {
      findings.push({ text, isEngineDifference: isEngineDifference && rerun.sameFiles });
    }
  }

  const problems = findings.map(({ text }) => text);
  // A different version or engine can explain different physics, but not a wrong hash or total.
  const isExplained = findings.every((finding) => finding.isVersionDifference || finding.isEngineDifference);
  const status = findings.length === 0 ? 0 : isExplained ? 3 : 1;
  const { unconfined } = run.record.settings;
  if (settings.json) {
    const plugin = rerun && { name: rerun.name, sameFiles: rerun.sameFiles, episodes: rerun.episodes };
    const native = isNative ? { engine: engine.here, tolerance: NATIVE_TOLERANCE, ...nativeSummary } : undefined;
    printLine(
      JSON.stringify({
        confirmed: status === 0,
        episodes,
        steps,
        mujoco: versions,
        native,
        unconfined,
        plugin,
        problems,
      }),
    );
    return status;
  }

  const lines = problems.slice(0, MAX_LISTED_PROBLEMS);
  if (problems.length > MAX_LISTED_PROBLEMS) {
    lines.push(`… and ${problems.length - MAX_LISTED_PROBLEMS} more, which --json lists`);
  }
  lines.push(...versionNotices);
  if (status === 3 && !findings.some(({ isVersionDifference }) => isVersionDifference)) {
    lines.push(
      "Engines and machines can differ in this way, so this is neither a confirmation nor evidence of forgery. " +
        "On the machine that made the run, --engine native is exact.",
    );
  } else if (status === 3) {
    lines.push("Versions can differ in this way, so only the one that made this run can check it.");
  } else if (status === 1) {
    if (isNative) lines.push(`The run used the native engine, so the tolerance was ${NATIVE_TOLERANCE}.`);
    lines.push(`Not confirmed. Episodes replayed: ${episodes}. Problems: ${problems.length}.`);
  } else {
    const basis = nativeSummary.stepwiseEpisodes > 0 ? "the actions and the preceding states" : "the actions";
    const counts = `${formatCount(episodes, "episode")}, ${formatCount(steps, "step")}`;
    lines.push(`Confirmed: every state, verdict and total follows from ${basis} (${counts}).`);
    if (isNative) lines.push(...describeNativeCheck(nativeSummary, engine.here));
    lines.push(...listCaveats(run.record, only, userSelection));
    if (rerun) {
      const files = rerun.sameFiles ? "has the recorded files" : "does not have the recorded hash";
      lines.push(
        `${location!.name} ${files}, and gives the actions of ${rerun.name} (${
          formatCount(rerun.episodes, "episode")
        }).`,
      );
    }
  }
  if (unconfined) {
    lines.push("The run was unconfined: its plugins had no limits, and could read its scenarios and secret.");
  }
  printLine(lines.map(escapeToSingleLine).join("\n"));
  return status;
}

function validateEngine({ recorded, here }: { recorded: Engine; here: Engine }, rerunsPlugin: boolean): void {
  if (recorded === here) return;
  if (here === "native") throw new InputError("The run used the wasm engine, which confirms it exactly: omit --engine");
  if (!rerunsPlugin) return;
  throw new InputError(
    "The run used the native engine, and on another a plugin gets other observations: " +
      "omit --plugin or, if you trust the run's scene, add --engine native",
  );
}

/** Yields a line for each part of the run that a confirmation does not cover. */
function* listCaveats(record: RunRecord, only?: string, userSelection?: ScenarioSelection): Generator<string> {
  const { settings } = record;
  if (only !== undefined) yield `Only the episodes of ${only} were simulated.`;
  if (settings.scenario) yield `The run has only the scenarios that --scenario named: ${settings.scenario.join(", ")}.`;
  if (record.rubric) yield "The results of any function checks are the run's own: --plugin calls the functions again.";
  if (settings.shard) yield `This is shard ${settings.shard.index}/${settings.shard.count}, not the whole run.`;
  if (!userSelection && !claimsBuiltInScene(record)) {
    yield "The scene is the run's own copy: --scene compares it with yours.";
  }
  if (!userSelection?.suite && usesSuite(record)) {
    yield "The scenarios are the run's own copy: --suite compares them with yours.";
  }
}

function selectPlugins(plugins: PluginRecord[], only: string | undefined): PluginRecord[] {
  const selected = plugins.filter(({ name }) => only === undefined || name.normalize() === only.normalize());
  if (only === undefined || selected.length > 0) return selected;
  throw new InputError(`The run has no plugin "${only}". ${formatSuggestion(only, plugins.map(({ name }) => name))}`);
}
