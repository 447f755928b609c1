import type { PluginComparison } from "../schema/receipt.ts";
import type { RunRecord } from "../schema/run_record.ts";
import { formatComparison, formatMetricListing } from "./metric_listing.ts";
import { formatSummaryTable } from "./run_listing.ts";
import { formatSweepTable, SWEEP_FILE } from "./sweep_table.ts";

/** Returns the results of a complete `run`, as that command and `merge` print them. */
export function formatResults(record: RunRecord, comparisons: PluginComparison[] = []): string {
  const { summary, scoring, sweep } = record;
  const blocks = sweep
    ? [
      formatSweepTable(record),
      comparisons.map(formatComparison).join("\n"),
      `${SWEEP_FILE} in the run directory has every metric of each variant.`,
    ]
    : [formatSummaryTable(summary), ...formatMetricListing(summary, scoring, comparisons)];
  return blocks.filter(Boolean).join("\n\n");
}
