// The `grading` key of run.json: what grades.csv depends on, besides the receipts and the rubric.
import * as v from "valibot";

const EXPORT_FORMATS = ["canvas", "moodle", "gradescope", "github-classroom"] as const;

const adjustmentSchema = v.object({
  /** Replaces the score. From 0 to 1. */
  score: v.optional(v.number()),
  /** Replaces the points. */
  points: v.optional(v.number()),
  /** The fraction of the points that is deducted. */
  penalty: v.optional(v.number()),
  /** The file to run. */
  entry: v.optional(v.string()),
  /** Text for the student's feedback. */
  note: v.optional(v.string()),
});

const submissionSchema = v.object({
  name: v.string(),
  /** The student's id in the course system's export. */
  student: v.optional(v.string()),
  late: v.optional(v.boolean()),
  /** The start of a path in feedback.zip, by which the course system identifies the student. */
  uploadPrefix: v.optional(v.string()),
  /** The file that ran, and the other files that could be the student's work. */
  entry: v.optional(v.string()),
  alternatives: v.optional(v.array(v.string())),
  adjustment: v.optional(adjustmentSchema),
});

export const gradingRecordSchema = v.object({
  /** Null for a directory that is no course system's export. */
  exportFormat: v.nullable(v.picklist(EXPORT_FORMATS)),
  /** The `(late)` row of the adjustments, which a regrade applies to new late submissions. */
  lateAdjustment: v.optional(adjustmentSchema),
  submissions: v.array(submissionSchema),
});

export type ExportFormat = typeof EXPORT_FORMATS[number];
export type Adjustment = v.InferOutput<typeof adjustmentSchema>;
export type SubmissionRecord = v.InferOutput<typeof submissionSchema>;
export type GradingRecord = v.InferOutput<typeof gradingRecordSchema>;
