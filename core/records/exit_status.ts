import { printDiagnostic } from "../base/print.ts";
import { OUTCOMES } from "../schema/outcomes.ts";
import type { PluginSummary } from "../schema/receipt.ts";

/** Returns the exit status for a run's results. If it is not 0, prints the cause on standard error. */
export function computeExitStatus(summaries: PluginSummary[], minSuccess: number = 0): number {
  const harnessFailureCount = summaries
    .flatMap(({ outcomes }) => OUTCOMES.harness.map((outcome) => outcomes[outcome] ?? 0))
    .reduce((sum, count) => sum + count, 0);
  if (harnessFailureCount > 0) {
    printDiagnostic(
      `Episodes that failed for reasons that are not the plugin's: ${harnessFailureCount}. The scores are not valid.`,
    );
    printDiagnostic("Fix the cause, then pass --resume to run those episodes again.");
    return 3;
  }
  const belowMinimum = summaries.filter(({ succeeded, attempted }) => succeeded / attempted < minSuccess);
  for (const { plugin, succeeded, attempted } of belowMinimum) {
    printDiagnostic(`${plugin} succeeded in ${succeeded} of ${attempted}, which is below --min-success ${minSuccess}.`);
  }
  return belowMinimum.length > 0 ? 1 : 0;
}
