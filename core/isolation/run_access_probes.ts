import { attemptAccess } from "../../sandbox/probes/deno/access.ts";
import type { ProbeTarget } from "../../sandbox/probes/contract.ts";
import { callPlugin } from "../rollout/call_plugin.ts";
import type { ResourceLimits } from "../rollout/settings.ts";
import type { CommandContext } from "../runtime/context.ts";
import type { ProbeRun } from "./findings.ts";
import type { FixtureRequest, ProbeGroup, ProbeInvocation } from "./probe_fixtures.ts";

/** High enough that no probe is stopped by a limit that it does not test. */
export const PROBE_LIMITS: ResourceLimits = { cpuLimit: 20, memoryLimit: 1024, diskLimit: 64, logLimit: 16 };
const MAX_DETAIL_LENGTH = 300;

/** By fixture id: a probe's reply, or else the reason why the probe could not be attempted. */
export type ProbeReplies = Map<number, { text: string; wasAttempted: boolean }>;

/** Runs the access probes of a group that has a plugin. */
export async function runAccessProbes(group: ProbeGroup, context: CommandContext): Promise<ProbeRun[]> {
  const invocations = group.invocations.filter(({ setupError }) => !setupError);
  const replies = await runProbesInGuest(group, invocations, context);
  const secondInvocations = invocations.flatMap(({ secondTarget, ...invocation }) =>
    secondTarget && replies.get(invocation.fixtureId)!.wasAttempted ? [{ ...invocation, target: secondTarget }] : []
  );
  const secondReplies = await runProbesInGuest(group, secondInvocations, context);
  return checkFixtures(group, new Map([...replies, ...secondReplies]), context);
}

/** Runs the core's probes with the permissions of the calling thread. The main thread is the control. */
export async function runProbesInThisThread({ invocations }: ProbeGroup): Promise<ProbeReplies> {
  const replies: ProbeReplies = new Map();
  for (const { probe, fixtureId, target, setupError } of invocations) {
    if (setupError) continue;
    replies.set(fixtureId, { text: await attemptAccess(probe, target as ProbeTarget), wasAttempted: true });
  }
  return replies;
}

/** Asks each fixture, in the main thread, whether its probe has reached it. */
export function checkFixtures(
  { subject, configuration, invocations }: ProbeGroup,
  replies: ProbeReplies,
  { requestMainThread }: CommandContext,
): Promise<ProbeRun[]> {
  return Promise.all(invocations.map(async ({ guarantee, probe, fixtureId, setupError }) => {
    const { text, wasAttempted } = replies.get(fixtureId) ?? { text: setupError!, wasAttempted: false };
    const wasReached = await requestMainThread<boolean>({ fixtureId, reply: text } satisfies FixtureRequest);
    const result = wasReached ? "worked" : wasAttempted ? "stopped" : "unknown";
    // The reply of a probe that worked is not reported, because it could contain more than the fixture's token.
    const detail = wasReached ? "" : text.split("\n")[0].slice(0, MAX_DETAIL_LENGTH);
    return { subject, guarantee, probe, configuration, result, detail };
  }));
}

/** One guest runs all `invocations`. If a probe ends that guest, a new one runs the rest. */
async function runProbesInGuest(
  { plugin }: ProbeGroup,
  invocations: ProbeInvocation[],
  { sandbox, requestMainThread }: CommandContext,
): Promise<ProbeReplies> {
  const replies: ProbeReplies = new Map();
  const forwardOutput = (output: string): void =>
    void requestMainThread({ fixtureId: invocations[replies.size].fixtureId, output } satisfies FixtureRequest);
  while (replies.size < invocations.length) {
    const result = await callPlugin(sandbox.supervisor, plugin!, PROBE_LIMITS, (call) => {
      for (const { probe, fixtureId, target } of invocations.slice(replies.size)) {
        const { value, error = "The probe returned no reply" } = call("attemptAccess", probe, target);
        const wasAttempted = typeof value === "string";
        replies.set(fixtureId, { text: wasAttempted ? value : error, wasAttempted });
      }
    }, forwardOutput);
    if (!("failure" in result)) break;
    const { outcome, reason } = result.failure;
    for (const { fixtureId } of invocations.slice(replies.size, outcome === "blocked" ? undefined : replies.size + 1)) {
      replies.set(fixtureId, { text: reason, wasAttempted: false });
    }
  }
  return replies;
}
