// The restricted worker of `runCanaryCheck`.
import { RefusedError } from "../base/errors.ts";
import type { CommandContext } from "../runtime/context.ts";
import { collectFindings, describeProblems } from "./findings.ts";
import type { ProbeGroup } from "./probe_fixtures.ts";
import { runAccessProbes } from "./run_access_probes.ts";

export default async function runCanaryProbes(groups: ProbeGroup[], context: CommandContext): Promise<number> {
  const runs = await Promise.all(groups.map((group) => runAccessProbes(group, context)));
  const findings = collectFindings(runs.flat());
  await context.requestMainThread(findings);
  // If Python does not even start, each Python plugin is blocked with the reason, and the others can still run.
  const pythonStarts = runs.flat().some(({ subject, result }) => subject === "python" && result !== "unknown");
  const [problem] = describeProblems(findings.filter(({ subject }) => subject !== "python" || pythonStarts));
  if (!problem) return 0;
  throw new RefusedError(
    `Cannot show that plugins are isolated here, so none was run. ${problem}\nSee \`armlock verify\``,
  );
}
