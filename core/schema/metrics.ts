// The metrics that a scene declares, and its objective. docs/metrics.md describes both.
import * as v from "valibot";
import { name, object, record } from "../base/schema.ts";

/** Returns the unit of each metric that every receipt has, in the order in which a receipt lists them. */
export function getBuiltInMetricUnits(errorUnit: string): Record<string, string> {
  return {
    timeToSuccess: "s",
    finalError: errorUnit,
    overshoot: errorUnit,
    effort: "N²·m²·s",
    saturation: "",
    clearance: "m",
    return: "",
    rmsError: errorUnit,
    settlingTime: "s",
  };
}

const metricNameSchema = v.pipe(
  v.string(),
  v.regex(
    /^[A-Za-z]\w{0,39}$/,
    "expected a metric name of up to 40 letters, digits and underscores, with a letter first",
  ),
  // The `in` operator also rejects inherited names, such as "toString".
  v.check(
    (name) => name !== "success" && !(name in getBuiltInMetricUnits("")),
    ({ input }) => `the metric name "${input}" is reserved: choose another`,
  ),
);

const metricDeclarationSchema = object({
  reduce: v.picklist(["last", "sum", "mean", "rms", "min", "max"]),
  unit: v.optional(v.string(), ""),
});

export const metricDeclarationsSchema = record(metricDeclarationSchema, metricNameSchema);

export const objectiveSchema = object({ metric: name, direction: v.picklist(["minimize", "maximize"]) });

export const scoringSchema = v.object({
  objective: v.optional(objectiveSchema),
  /** The unit of each of the scene's metrics, built-in and declared. It is "" for a metric without a unit. */
  units: v.record(v.string(), v.string()),
});

export type MetricDeclaration = v.InferOutput<typeof metricDeclarationSchema>;
export type Objective = v.InferOutput<typeof objectiveSchema>;
export type Scoring = v.InferOutput<typeof scoringSchema>;
