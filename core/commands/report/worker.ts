import { pathToFileURL } from "node:url";
import { printDiagnostic, printLine } from "../../base/print.ts";
import type { ViewerBundle } from "../../viewer/bundle.ts";
import { embedEpisodes } from "../../viewer/page/embed_episodes.ts";
import { type EpisodeFilter, validateFilter } from "../../viewer/page/embedding_order.ts";
import { groupRuns, type RunLocation } from "../../viewer/page/group_runs.ts";
import { type OutputFile, PageWriter } from "../../viewer/page/page_writer.ts";
import { addAccessDescriptions } from "./describe_access.ts";

export interface ReportInput {
  runs: RunLocation[];
  output: OutputFile;
  /** Episodes are embedded only while the file stays within this size. */
  maxBytes: number;
  /** Selects the episodes to embed first. */
  priority: EpisodeFilter;
  bundle: ViewerBundle;
}

export default async function runReportCommand(input: ReportInput): Promise<number> {
  const { summary, warnings } = await writeReport(input);
  printLine(summary);
  printLine(`Open ${pathToFileURL(input.output.path).href}`);
  for (const warning of warnings) printDiagnostic(warning);
  return 0;
}

/** Writes the HTML file, and returns the messages for the user. */
export async function writeReport(
  { runs, output, maxBytes, priority, bundle }: ReportInput,
): Promise<{ summary: string; warnings: string[] }> {
  const page = new PageWriter(output, bundle);
  const { groups, runByAttempt } = await groupRuns(runs, page);
  validateFilter(groups, priority);
  addAccessDescriptions(groups, runs);
  const availableBytes = maxBytes - page.measureSize(groups);
  const { embeddedCount, errors } = embedEpisodes(groups, runByAttempt, priority, page, availableBytes);
  const megabytes = (page.writeFile(groups) / 1e6).toFixed(1);

  const receiptCount = runByAttempt.size;
  const hint = embeddedCount < receiptCount ? ", failures first (see --size, --plugin and --scenario)" : "";
  const expectedCount = groups.reduce(
    (sum, { controllers, scenarios }) => sum + controllers.length * scenarios.length,
    0,
  );
  const warnings = [
    receiptCount < expectedCount &&
    `Episodes with no receipt: ${expectedCount - receiptCount}. The results cover only the rest.`,
    errors.length > 0 && `Files that cannot be shown: ${errors.length}. ${errors[0]}`,
    groups.length > 1 && `The runs were made under ${groups.length} sets of conditions, which are shown separately.`,
    groups.some(({ isGraded }) => isGraded) && "The page shows the hidden scenarios, so it is not for students.",
  ];
  return {
    summary: `Wrote ${output.name} (${megabytes} MB). Receipts: ${receiptCount}. With motion: ${embeddedCount}${hint}.`,
    warnings: warnings.filter((warning) => warning !== false),
  };
}
