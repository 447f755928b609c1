import { escapeToSingleLine } from "../../base/escape.ts";
import { formatCount } from "../../base/format.ts";
import { getRowCount } from "../../base/npy.ts";
import { printDiagnostic, writeText } from "../../base/print.ts";
import { StoredRun } from "../../records/stored_run.ts";
import { readVerifiedTrace } from "./read_trace.ts";
import { selectReceipt, selectSteps, type StepRange } from "./select_episode.ts";
import { formatTraceCsv, formatTraceJsonLines, formatTraceTable } from "./trace_formats.ts";

export interface TraceInput {
  runDirectory: string;
  plugin?: string;
  scenario?: string;
  steps?: StepRange[];
  format: "table" | "csv" | "jsonl";
  outputPath?: string;
  transcript?: boolean;
}

/** Without `--steps`, a printed table shows this many steps at the start and at the end of the episode. */
const PREVIEW_STEP_COUNT = 4;

export default function showTrace(input: TraceInput): number | Promise<number> {
  const { runDirectory, plugin, scenario, steps, format, outputPath } = input;
  const run = new StoredRun(runDirectory);
  const receipt = selectReceipt(run, plugin, scenario);
  if (input.transcript) return import("./print_transcript.ts").then((module) => module.printTranscript(run, receipt));
  const trace = readVerifiedTrace(run, receipt);

  const stepCount = getRowCount(trace);
  const previewRanges: StepRange[] = [[1, PREVIEW_STEP_COUNT], [stepCount - PREVIEW_STEP_COUNT + 1, stepCount]];
  const defaultRanges: StepRange[] = format === "table" && !outputPath ? previewRanges : [[1, stepCount]];
  const selectedSteps = selectSteps(steps ?? (stepCount > 0 ? defaultRanges : []), stepCount);

  const termination = `${receipt.outcome} after ${formatCount(stepCount, "step")}. ${receipt.reason}`;
  const title = escapeToSingleLine(`${receipt.plugin} in ${receipt.scenario}: ${termination}`);
  const text = format === "table"
    ? `${title}\n${stepCount > 0 ? `\n${formatTraceTable(trace, selectedSteps)}\n` : ""}`
    : (format === "csv" ? formatTraceCsv : formatTraceJsonLines)(trace, selectedSteps);
  // Only a spreadsheet needs the byte-order mark. A program would read it as part of the first column name.
  if (outputPath === undefined) writeText(Deno.stdout, text.replace(/^\uFEFF/, ""));
  else {
    Deno.writeTextFileSync(outputPath, text, { createNew: true });
    printDiagnostic(`Wrote ${formatCount(selectedSteps.length, "step")} to ${outputPath}`);
  }
  return 0;
}
