// What `run`, `merge` and `mcp` print after the summary of a run with a language model.
import { escapeToSingleLine } from "../base/escape.ts";
import { formatCount } from "../base/format.ts";
import type { Verdict } from "../schema/receipt.ts";
import { listModelWarnings } from "./model_records.ts";
import type { AttemptOutcome } from "./repeats.ts";
import { StoredRun } from "./stored_run.ts";
import { findVerdict } from "./verdict.ts";

/** `verdict` is present if the run has a model, and several plugins or variants. `lines` includes its reason. */
export function describeModelRun(runDirectory: string): { verdict?: Verdict; lines: string[] } {
  const run = new StoredRun(runDirectory);
  const { llm, plugins, command } = run.record;
  if (!llm) return { lines: [] };
  const verdict = plugins.length > 1 && command === "run" ? compareAllPlugins(run) : undefined;
  const preparationLines = plugins.map(({ name, preparation }) =>
    preparation?.transcript && `In addition, \`prepare\` of ${name} used ` +
      `${formatCount(preparation.llm.inferenceRequests, "inference request")} and ` +
      `${formatCount(preparation.transcript.tokens, "token")}.`
  );
  const lines = [
    ...preparationLines,
    verdict?.reason,
    ...listModelWarnings(run.record),
  ];
  return { verdict, lines: lines.flatMap((line) => line ? escapeToSingleLine(line) : []) };
}

function compareAllPlugins(run: StoredRun): Verdict {
  const attemptsByPlugin = new Map(run.record.plugins.map(({ name }) => [name, new Map<string, AttemptOutcome>()]));
  for (const { plugin, scenario, outcome, repeatOf } of run.readReceipts()) {
    attemptsByPlugin.get(plugin)!.set(scenario, { outcome, repeatOf });
  }
  const scenarios = run.readScenarios();
  return findVerdict([...attemptsByPlugin].map(([name, attempts]) => ({
    name,
    attempts: scenarios.map((scenario) => attempts.get(scenario.name)),
  })));
}
