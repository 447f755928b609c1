import type { ProbeParams } from "../../sandbox/probes/contract.ts";
import { readSelection } from "../env/read_selection.ts";
import type { LaunchablePlugin } from "../rollout/launch_plugin.ts";
import { createRunPlan } from "../rollout/plan.ts";
import { runEpisodes } from "../rollout/schedule.ts";
import { type RunSettings, toGuestLimits } from "../rollout/settings.ts";
import type { Sandbox } from "../runtime/context.ts";
import type { Receipt } from "../schema/receipt.ts";
import { type EpisodeProbe, OVERRUN_SECONDS, PROBE_LOG_LIMIT } from "./episode_probes.ts";
import type { ProbeResult, ProbeRun } from "./findings.ts";
import type { ProbeGroup } from "./probe_fixtures.ts";
import { PROBE_LIMITS } from "./run_access_probes.ts";

const MAX_JOBS = 4;

/** One probe, for the plugin and the layer configuration of `group`. */
export interface EpisodeCase {
  group: ProbeGroup;
  probe: EpisodeProbe;
}

/** Runs `cases` through the same scheduler and step loop as `run`. */
export async function runEpisodeProbes(cases: EpisodeCase[], sandbox: Sandbox): Promise<ProbeRun[]> {
  const out = Deno.makeTempDirSync({ dir: sandbox.temporaryDirectory });
  const settings = { ...PROBE_LIMITS, jobs: 1, out } as RunSettings;
  const { plan, scene } = await createRunPlan(await readSelection({ scene: "two-link", seed: 0 }), settings);
  // A case's index is the name of its plugin.
  const receiptsByCase = cases.map((): Receipt[] => []);

  function runCases(selectedCases: EpisodeCase[], overrides?: Partial<RunSettings>): Promise<void> {
    const work = selectedCases.map((each) => ({
      plugin: configurePlugin(String(cases.indexOf(each)), each),
      indices: new Array(isControl(each) ? 1 : each.probe.episodeCount ?? 1).fill(0),
    }));
    const onReceipt = (receipt: Receipt): void => void receiptsByCase[Number(receipt.plugin)].push(receipt);
    return runEpisodes({ ...plan, settings: { ...settings, ...overrides } }, scene, work, sandbox, onReceipt);
  }

  const { controls = [], single = [], repeated = [] } = Object.groupBy(
    cases,
    (each) => isControl(each) ? "controls" : each.probe.episodeCount ? "repeated" : "single",
  );
  const jobs = Math.min(MAX_JOBS, navigator.hardwareConcurrency);
  await Promise.all([runCases(single, { jobs, logLimit: PROBE_LOG_LIMIT }), runCases(controls)]);
  // The episodes of a probe must share a guest or a fork server, so each group has one job and nothing else uses its servers.
  await Promise.all(Map.groupBy(repeated, ({ group }) => group).values().map((groupCases) => runCases(groupCases)));

  return cases.map((each, index) => {
    const { group: { subject, configuration }, probe: { guarantee, probe } } = each;
    return { subject, configuration, guarantee, probe, ...evaluateReceipts(each, receiptsByCase[index]) };
  });
}

function isControl({ group }: EpisodeCase): boolean {
  return group.configuration === "control";
}

function configurePlugin(name: string, episodeCase: EpisodeCase): LaunchablePlugin {
  const { group, probe: { probe, params: amounts, limits, entry } } = episodeCase;
  const params = {
    probe,
    isControl: isControl(episodeCase),
    megabytes: 0,
    seconds: 0,
    ...amounts,
  } satisfies ProbeParams;
  // Without the read grant of the access probes, the plugin does not share their fork server.
  const plugin = { ...group.plugin!, name, params, grants: { ...group.plugin!.grants, read: [] } };
  if (entry) {
    plugin.code = { ...plugin.code!, program: { entry, modules: { [entry]: plugin.code!.program.modules[entry] } } };
  }
  if (params.isControl) return plugin;
  const launch = { ...plugin.launch, limits: { ...toGuestLimits(PROBE_LIMITS), ...limits } };
  return { ...plugin, params: { ...params, seconds: OVERRUN_SECONDS }, launch };
}

/** A probe has worked if any of its episodes did, and was stopped only if all of them were. */
function evaluateReceipts(episodeCase: EpisodeCase, receipts: Receipt[]): ProbeResult {
  const { workedPattern, controlPattern = workedPattern, stoppedPattern } = episodeCase.probe;
  const details = receipts.map(({ outcome, reason }) => `${outcome}: ${reason}`);
  const workedDetail = details.find((detail) => (isControl(episodeCase) ? controlPattern : workedPattern).test(detail));
  if (workedDetail) return { result: "worked", detail: workedDetail };
  const unexpectedDetail = details.find((detail) => !stoppedPattern.test(detail));
  return { result: unexpectedDetail ? "unknown" : "stopped", detail: unexpectedDetail ?? details[0] };
}
