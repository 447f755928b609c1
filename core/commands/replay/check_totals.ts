import { InputError } from "../../base/errors.ts";
import { formatCount } from "../../base/format.ts";
import { readRubric } from "../../records/stored_rubric.ts";
import type { StoredRun } from "../../records/stored_run.ts";
import { checkLlmRecord, checkPreparations, checkTranscript } from "../../llm/check_transcripts.ts";
import { findAlteredAccess } from "../../records/access_files.ts";
import { PendingEpisodes } from "../../records/pending_episodes.ts";
import { SummaryAccumulator } from "../../records/summary.ts";
import { formatSweepCsv, SWEEP_FILE } from "../../records/sweep_table.ts";
import { formatVariantName } from "../../plugins/variants.ts";
import { describeDifference } from "./describe_difference.ts";

/** Checks that there is exactly one receipt for each attempt, and that the summary and grades follow from the receipts. */
export async function* checkTotals(run: StoredRun): AsyncGenerator<string> {
  const { record } = run;
  const scenarios = run.readScenarios();
  const pending = new PendingEpisodes(record, scenarios);
  const summary = new SummaryAccumulator(pending.pluginNames);
  const stoppedPlugins = new Set<string>();
  for (const receipt of run.readReceipts()) {
    if (receipt.outcome === "tool-rejected" || receipt.outcome === "no-tool-call") stoppedPlugins.add(receipt.plugin);
    if (pending.markCompleted(receipt) !== undefined) summary.addReceipt(receipt);
    else yield `${receipt.plugin} in ${receipt.scenario}: the receipt is a duplicate, or does not belong to this run`;
  }
  yield* findContradictions(run);
  if (!record.complete) {
    return yield `the run is unfinished, with ${
      formatCount(pending.remainingCount, "attempt")
    } remaining: --resume finishes it`;
  }
  // An unused attempt is accepted only after a contract failure. Otherwise any failed episode could be relabelled unused.
  const mayStop = record.settings.stopAtContractFailure;
  for (const attempt of record.unused ?? []) {
    if (mayStop && stoppedPlugins.has(attempt.plugin)) pending.markCompleted(attempt);
  }
  for (const plugin of pending.pluginNames) {
    for (const index of pending.getPendingIndices(plugin)) {
      yield `${plugin} in ${scenarios[index].name}: there is no receipt`;
    }
  }
  const difference = describeDifference(record.summary, summary.results, "summary");
  if (difference) yield `run.json: ${difference}`;
  if (record.sweep) yield* compareCsvFile(run, SWEEP_FILE, formatSweepCsv(record));
  try {
    readRubric(run);
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    return yield error.message;
  }
  if (record.command === "grade" || run.hasFile("grades.csv")) yield* checkGrades(run);
}

/** Compares the access record and the transcripts with run.json and the receipts. */
function* findContradictions(run: StoredRun): Generator<string> {
  for (const { name, variant } of run.record.plugins) {
    if (!variant || name === formatVariantName(variant)) continue;
    yield `run.json: ${name} has the settings of ${formatVariantName(variant)}`;
  }
  yield* checkLlmRecord(run);
  yield* catchInputError(checkPreparations(run));
  yield* catchInputError(findAlteredAccess(run));
  for (const receipt of run.record.llm || run.hasFile("transcripts") ? run.readReceipts() : []) {
    for (const text of catchInputError(checkTranscript(run, receipt))) {
      yield `${receipt.plugin} in ${receipt.scenario}: ${text}`;
    }
  }
}

/** A missing or corrupt file is one more finding. */
function* catchInputError(messages: Iterable<string>): Generator<string> {
  try {
    yield* messages;
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    yield error.message;
  }
}

async function* checkGrades(run: StoredRun): AsyncGenerator<string> {
  const { computeGradeRows, GRADES_FILE, formatGradesCsv } = await import("../../grading/write_grades.ts");
  yield* compareCsvFile(run, GRADES_FILE, formatGradesCsv(computeGradeRows(run)));
}

function* compareCsvFile(run: StoredRun, fileName: string, expectedText: string): Generator<string> {
  if (!run.hasFile(fileName)) return yield `there is no ${fileName}`;
  const [recordedLines, expectedLines] = [new TextDecoder().decode(run.readFile(fileName)), expectedText]
    .map((text) => Object.fromEntries(text.trim().split(/\r?\n/).map((line, i) => [`line ${i + 1}`, line])));
  const difference = describeDifference(recordedLines, expectedLines);
  if (difference) yield `${fileName}: ${difference}`;
}
