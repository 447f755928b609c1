// Carries the adjustments of a recorded run over to a later export of the same class.
import { formatCount } from "../base/format.ts";
import { printDiagnostic } from "../base/print.ts";
import type { StoredRun } from "../records/stored_run.ts";
import type { Adjustment } from "../schema/grading_record.ts";
import type { ExportedSubmission } from "./course_export.ts";

export interface ClassAdjustments {
  /** By submission name. Those of late submissions include `lateAdjustment`. */
  adjustments: Map<string, Adjustment>;
  /** The `(late)` row of `--adjustments`. */
  lateAdjustment?: Adjustment;
}

/** Without `--adjustments`, a regrade keeps the recorded ones, so that it never silently undoes a decision. */
export function inheritAdjustments(run: StoredRun | undefined, submissions: ExportedSubmission[]): ClassAdjustments {
  const { submissions: records = [], lateAdjustment } = run?.record.grading ?? {};
  const adjustedRecords = records.filter(({ adjustment }) => adjustment);
  const adjustments = new Map(submissions.flatMap(({ name, student }) => {
    const record = adjustedRecords.find((each) =>
      student === undefined ? each.name === name : each.student === student
    );
    return record ? [[name, record.adjustment!] as const] : [];
  }));
  applyLateAdjustment(adjustments, lateAdjustment, submissions);
  if (adjustments.size > 0) {
    printDiagnostic(
      `Keeping ${formatCount(adjustments.size, "adjustment")} of ${run!.directory}. --adjustments replaces them.`,
    );
  }
  return { adjustments, lateAdjustment };
}

/** Adds `lateAdjustment` to `adjustments` for each late submission that has no penalty of its own. */
export function applyLateAdjustment(
  adjustments: Map<string, Adjustment>,
  lateAdjustment: Adjustment | undefined,
  submissions: ExportedSubmission[],
): void {
  if (!lateAdjustment) return;
  for (const { name, late } of submissions) {
    const adjustment = adjustments.get(name);
    if (!late || adjustment?.penalty !== undefined) continue;
    adjustments.set(name, {
      ...adjustment,
      penalty: lateAdjustment.penalty,
      note: adjustment?.note ?? lateAdjustment.note,
    });
  }
}
