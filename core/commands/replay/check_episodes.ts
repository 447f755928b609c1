import { InputError } from "../../base/errors.ts";
import { sha256 } from "../../base/hash.ts";
import { mujoco } from "../../physics/mujoco.ts";
import { applyScenarioOverrides } from "../../plugins/sweep.ts";
import { getEpisodeFilePath } from "../../records/episode_files.ts";
import type { StoredRun } from "../../records/stored_run.ts";
import type { Receipt } from "../../schema/receipt.ts";
import type { Scene } from "../../env/build_scene.ts";
import { TraceFormat } from "../../env/trace.ts";
import { VectorEnvironment } from "../../env/vector_environment.ts";
import { VERSION } from "../../base/installation.ts";
import type { Finding } from "./check_inputs.ts";
import { addComparison, type NativeSummary } from "./native_summary.ts";
import { replayEpisode } from "./replay_episode.ts";
import { replayNativeEpisode } from "./replay_native_episode.ts";
import { describeRuleChange } from "./rule_changes.ts";

/** A finding, with the index of its receipt among the receipts that are checked. */
export type EpisodeFinding = Finding & { receiptIndex: number };

/**
 * Replays the episodes of `plugins`. All workers share `claimedCount`, and each episode is replayed by the worker that
 * claims it first. `onReceipt` is called for every receipt. `checkTotals` reports a receipt for an unknown scenario.
 * The comparisons of a native run are added to `nativeSummary`.
 */
export function* checkEpisodes(
  run: StoredRun,
  scene: Scene,
  plugins: Set<string>,
  claimedCount: Int32Array,
  nativeSummary: NativeSummary,
  onReceipt?: () => void,
): Generator<EpisodeFinding> {
  const scenarios = new Map(run.readScenarios().map((scenario) => [scenario.name, scenario]));
  const variants = new Map(run.record.plugins.map(({ name, variant }) => [name, variant]));
  const { versions, secret, engine } = run.record;
  const isVersionDifference = versions.mujoco !== mujoco.mj_versionString();
  const isNative = engine === "native";
  using environment = new VectorEnvironment(scene, { slotCount: 1, secret: secret ?? "", hasContactDigest: isNative });
  const format = new TraceFormat(scene, engine);
  let index = -1;
  for (const receipt of run.readReceipts().filter(({ plugin }) => plugins.has(plugin))) {
    onReceipt?.();
    index++;
    const scenario = scenarios.get(receipt.scenario);
    if (Atomics.compareExchange(claimedCount, 0, index, index + 1) !== index || !scenario) continue;
    const label = `${receipt.plugin} in ${receipt.scenario}`;
    try {
      const recorded = {
        scenario: applyScenarioOverrides(scenario, variants.get(receipt.plugin)),
        receipt,
        trace: run.readTrace(receipt),
        isCurrentVersion: versions.armlock === VERSION,
      };
      const comparison = isNative ? replayNativeEpisode(environment, format, recorded) : undefined;
      if (comparison) addComparison(nativeSummary, label, comparison);
      const problem = comparison ? comparison.problem : replayEpisode(environment, format, recorded);
      if (problem) {
        const ruleChange = describeRuleChange(versions.armlock, scene, recorded, problem);
        yield {
          receiptIndex: index,
          text: `${label}: ${problem}${ruleChange ? ` (${ruleChange})` : ""}`,
          isVersionDifference: isVersionDifference || ruleChange !== undefined,
          isEngineDifference: comparison?.hasOtherContacts,
        };
      }
      const fileProblem = checkEpisodeFiles(run, receipt);
      if (fileProblem) yield { receiptIndex: index, text: `${label}: ${fileProblem}` };
    } catch (error) {
      // An edited scenario can raise any error.
      const { message } = error as Error;
      yield {
        receiptIndex: index,
        text: `${label}: ${error instanceof InputError ? message : `it cannot be simulated: ${message}`}`,
      };
    }
  }
}

function checkEpisodeFiles(run: StoredRun, { plugin, scenario, trace, transcript }: Receipt): string | undefined {
  if (trace.file !== getEpisodeFilePath("traces", plugin, scenario)) return `${trace.file} is another episode's trace`;
  const modified = [trace, transcript].find((entry) => entry && sha256(run.readFile(entry.file)) !== entry.sha256);
  return modified && `${modified.file} does not have the hash in its receipt`;
}
