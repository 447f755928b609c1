import { printLine } from "../../base/print.ts";
import { listEpisodeProbes } from "../../isolation/episode_probes.ts";
import { collectFindings, type Guarantee, type ProbeRun } from "../../isolation/findings.ts";
import type { ProbeGroup } from "../../isolation/probe_fixtures.ts";
import {
  checkFixtures,
  type ProbeReplies,
  runAccessProbes,
  runProbesInThisThread,
} from "../../isolation/run_access_probes.ts";
import type { CommandContext } from "../../runtime/context.ts";
import { createReport, formatReport } from "./report.ts";

export interface VerifyInput {
  guarantees: Guarantee[];
  groups: ProbeGroup[];
  /** The replies of the core's probes in the main thread, which is their control. */
  coreControlReplies: ProbeReplies;
  /** What is not probed, and why. */
  notes: string[];
  json: boolean;
}

export default async function verifyIsolation(input: VerifyInput, context: CommandContext): Promise<number> {
  const { guarantees, groups, coreControlReplies, notes, json } = input;

  async function runGroup(group: ProbeGroup): Promise<ProbeRun[]> {
    if (group.plugin) return runAccessProbes(group, context);
    const replies = group.configuration === "control" ? coreControlReplies : await runProbesInThisThread(group);
    return checkFixtures(group, replies, context);
  }

  async function runEpisodeCases(): Promise<ProbeRun[]> {
    const cases = groups
      .flatMap((group) =>
        group.subject === "core" ? [] : listEpisodeProbes(group.subject).map((probe) => ({ group, probe }))
      )
      .filter(({ probe }) => guarantees.includes(probe.guarantee));
    if (cases.length === 0) return [];
    // This import loads MuJoCo, which the access probes do not need.
    const { runEpisodeProbes } = await import("../../isolation/run_episode_probes.ts");
    return runEpisodeProbes(cases, context.sandbox);
  }

  const runs = await Promise.all([...groups.map(runGroup), runEpisodeCases()]);
  const report = createReport(collectFindings(runs.flat()), await context.requestMainThread("tools"), notes, context);
  printLine(json ? JSON.stringify(report) : formatReport(report));
  return report.holds ? 0 : 1;
}
