// Copies into a new run the episodes of a previous run whose inputs are unchanged, for `grade --from`.
import { isDeepStrictEqual } from "node:util";
import { printDiagnostic } from "../base/print.ts";
import { findIncompatibilities } from "../records/compatibility.ts";
import { listEpisodeFiles, writeEpisodeFile } from "../records/episode_files.ts";
import { createStaleReceiptFilter } from "../records/python_environment.ts";
import type { RunWriter } from "../records/run_writer.ts";
import type { StoredRun } from "../records/stored_run.ts";
import { isOutcomeInCategory } from "../schema/outcomes.ts";
import type { Receipt } from "../schema/receipt.ts";
import { omitScoringKeys } from "../schema/rubric_schema.ts";
import { RUN_FORMAT_VERSION, type RunRecord } from "../schema/run_record.ts";
import type { Scenario } from "../schema/scene_schema.ts";

/** Appends to `writer` each reusable receipt that is still pending, and yields it. */
export function* reuseReceipts(previousRun: StoredRun, writer: RunWriter, scenarios: Scenario[]): Generator<Receipt> {
  const { record, pendingEpisodes } = writer;
  // Plugins and scenarios are compared one by one below, and the rubric changes no receipt.
  const differences = findIncompatibilities(
    { ...previousRun.record, plugins: record.plugins, scenarios: record.scenarios, rubric: record.rubric },
    record,
  );
  if (previousRun.storedFormat !== RUN_FORMAT_VERSION) differences.unshift(`it has format ${previousRun.storedFormat}`);
  if (differences.length > 0) {
    return printDiagnostic(`No episode of ${previousRun.directory} can be reused: ${differences.join("; ")}.`);
  }

  const previousScenarios = new Map(previousRun.readScenarios().map((scenario) => [scenario.name, scenario]));
  const unchangedScenarios = new Map(scenarios.flatMap((scenario, index) => {
    const previous = previousScenarios.get(scenario.name);
    return previous && isSameJson(omitScoringKeys(previous), omitScoringKeys(scenario)) ? [[scenario.name, index]] : [];
  }));
  const previousInputs = describePluginInputs(previousRun.record);
  const pendingIndices = new Map(
    describePluginInputs(record).entries().filter(([name, inputs]) =>
      isSameJson(inputs, previousInputs.get(name) ?? null)
    )
      .map(([name]) => [name, new Set(pendingEpisodes.getPendingIndices(name))]),
  );
  const isStale = createStaleReceiptFilter(previousRun.record, record);
  for (const receipt of previousRun.readReceipts({ skipCorruptLines: true })) {
    if (isOutcomeInCategory("harness", receipt.outcome) || isStale(receipt)) continue;
    if (!pendingIndices.get(receipt.plugin)?.delete(unchangedScenarios.get(receipt.scenario) ?? -1)) continue;
    if (!previousRun.hasIntactFiles(receipt)) continue;
    for (const path of listEpisodeFiles(receipt)) writeEpisodeFile(writer.directory, path, previousRun.readFile(path));
    writer.appendReceipt(receipt);
    yield receipt;
  }
}

function describePluginInputs({ plugins, grading }: RunRecord): Map<string, unknown[]> {
  const entries = new Map(grading?.submissions.map(({ name, entry }) => [name, entry]));
  return new Map(plugins.map(({ name, sha256, params, paramFiles, grants, failure }) => [
    name,
    [sha256, entries.get(name), params, paramFiles, grants, failure],
  ]));
}

/** A stored value has lost its undefined members and its key order. */
function isSameJson(a: unknown, b: unknown): boolean {
  return isDeepStrictEqual(JSON.parse(JSON.stringify(a)), JSON.parse(JSON.stringify(b)));
}
