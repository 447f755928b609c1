// Applies the options that select one episode and some of its steps.
import { InputError } from "../../base/errors.ts";
import { escapeToSingleLine } from "../../base/escape.ts";
import { formatCount } from "../../base/format.ts";
import { printDiagnostic } from "../../base/print.ts";
import type { StoredRun } from "../../records/stored_run.ts";
import type { Receipt } from "../../schema/receipt.ts";
import { filterReceipts } from "./filter_receipts.ts";

/** An inclusive range of step numbers, which count from 1. Infinity means the last step. */
export type StepRange = [first: number, last: number];

/** Returns the first failed episode that matches the options, or the first matching episode if none failed. */
export function selectReceipt(run: StoredRun, pluginOption?: string, scenarioName?: string): Receipt {
  const receipts = filterReceipts(run, pluginOption, scenarioName);
  const selected = receipts.find(({ outcome }) => outcome !== "success") ?? receipts[0];
  const matchCount = receipts.length;
  if (matchCount > 1) {
    const episodeName = escapeToSingleLine(`${selected.plugin} in ${selected.scenario}`);
    printDiagnostic(`Of ${matchCount} episodes, this is ${episodeName}. Select another with --plugin and --scenario.`);
  }
  return selected;
}

/**
 * Returns the step numbers in `ranges`, in ascending order.
 *
 * @throws {InputError} If a range starts after step `stepCount`.
 */
export function selectSteps(ranges: StepRange[], stepCount: number): number[] {
  const invalidRange = ranges.find(([first]) => first > stepCount && first < Infinity);
  if (invalidRange) {
    throw new InputError(`There is no step ${invalidRange[0]}: this episode has ${formatCount(stepCount, "step")}`);
  }
  return Array.from({ length: stepCount }, (_, rowIndex) => rowIndex + 1)
    .filter((step) => ranges.some(([first, last]) => step >= Math.min(first, stepCount) && step <= last));
}
