// The schemas of a suite's criteria, function checks and leaderboard, and of their stored forms. docs/assignments.md
// describes each key.
import * as v from "valibot";
import { either, finite, integer, isRecord, name, nonNegative, object, positive, record } from "../base/schema.ts";
import { outcomeSchema } from "./receipt_schema.ts";

/** The criterion of this name is met by any successful episode. It is not a key of a receipt's `metrics`. */
export const SUCCESS_METRIC = "success";
/** The suite that `handout` writes for students, and that `check` uses when it is beside the plugin. */
export const ASSIGNMENT_FILE = "assignment.json";
const MAX_SAMPLE_COUNT = 1000;

const criterionSchema = v.pipe(
  object({ metric: name, full: v.optional(finite), zero: v.optional(finite), weight: v.optional(nonNegative, 1) }),
  v.check(
    ({ metric, full, zero }) => metric !== SUCCESS_METRIC || (full === undefined && zero === undefined),
    'the metric "success" takes neither "full" nor "zero"',
  ),
  v.check(
    ({ metric, full, zero }) =>
      metric === SUCCESS_METRIC || (full !== undefined && zero !== undefined && full !== zero),
    'expected two different numbers: "full", which earns full credit, and "zero", which earns none',
  ),
);

export const criteriaSchema = v.pipe(
  v.array(criterionSchema),
  v.check((criteria) => criteria.some(({ weight }) => weight > 0), "expected a criterion with a weight above 0"),
);

export type Criterion = v.InferOutput<typeof criterionSchema>;

/** An absolute tolerance: one number, or one for each element of the expected list. */
export const toleranceSchema = either(Array.isArray, v.array(nonNegative), nonNegative);

const caseEntries = { args: v.array(v.unknown()), expected: v.optional(v.unknown()) };

const mistakeSchema = v.pipe(
  object({ hint: v.string(), variant: v.optional(record(v.unknown())), outputs: v.optional(v.array(v.unknown())) }),
  v.check(({ variant, outputs }) => !variant !== !outputs, 'expected either "variant" or "outputs"'),
);

const commonCheckEntries = {
  function: name,
  instruction: v.optional(v.string()),
  parameters: v.optional(v.array(name)),
  reference: v.optional(v.string()),
  toleranceFunction: v.optional(name),
  mistakes: v.optional(v.array(mistakeSchema), []),
  weight: v.optional(nonNegative, 1),
  hidden: v.optional(v.boolean(), true),
};

const checkDefinitionSchema = object({
  name: v.optional(name),
  ...commonCheckEntries,
  cases: v.optional(v.array(object({ ...caseEntries, tolerance: v.optional(toleranceSchema) })), []),
  // The ranges are validated when they are sampled.
  ranges: v.optional(v.array(v.unknown())),
  samples: v.optional(
    v.pipe(integer, positive, v.maxValue(MAX_SAMPLE_COUNT, `expected at most ${MAX_SAMPLE_COUNT}`)),
    40,
  ),
  tolerance: v.optional(toleranceSchema, 1e-6),
});

/** A function check as a suite declares it. */
export type CheckDefinition = v.InferOutput<typeof checkDefinitionSchema>;

const directionSchema = v.picklist(["minimize", "maximize"]);

/** The keys that a suite has for its rubric. */
export const rubricEntries = {
  criteria: v.optional(criteriaSchema),
  checks: v.optional(v.array(checkDefinitionSchema), []),
  leaderboard: v.optional(v.array(either(isRecord, object({ metric: name, direction: directionSchema }), name)), []),
};

const checkSchema = v.object({
  /** Unique within the rubric. */
  name,
  ...commonCheckEntries,
  /** The suite's cases, followed by `sampleCount` sampled ones. */
  cases: v.pipe(v.array(v.object({ ...caseEntries, tolerance: toleranceSchema })), v.nonEmpty()),
  sampleCount: v.number(),
  referenceSha256: v.optional(v.nullable(v.string())),
});

/** The content of rubric.json. */
export const rubricSchema = v.object({
  /** The criteria of every scenario that has none of its own. */
  criteria: v.optional(criteriaSchema),
  checks: v.array(checkSchema),
  leaderboard: v.array(v.object({ metric: name, direction: directionSchema })),
});

/** A function check whose cases all have arguments, an expected value and a tolerance. */
export type Check = v.InferOutput<typeof checkSchema>;
export type CheckCase = Check["cases"][number];
export type Rubric = v.InferOutput<typeof rubricSchema>;

/** What one plugin returned for one check. It has no verdict, which is computed from the rubric. */
export const checkResultSchema = v.object({
  check: v.string(),
  /** The hash of everything that the result depends on, which excludes the check's name, weight and visibility. */
  inputsSha256: v.string(),
  /** True if the plugin has no such export. */
  missing: v.optional(v.boolean()),
  /** One for each case, until a call ends the process or shows that the function is not implemented. */
  calls: v.array(
    v.object({ value: v.optional(v.unknown()), error: v.optional(v.string()), log: v.optional(v.string()) }),
  ),
  /** Present if the process could not start, exceeded a limit or exited early. */
  failure: v.optional(v.object({ outcome: outcomeSchema, reason: v.string() })),
  /** The hints of the mistakes that reproduce every returned value. */
  hints: v.array(v.string()),
});

export type CheckResult = v.InferOutput<typeof checkResultSchema>;

/** Returns the part of a scenario on which its episodes depend. */
export function omitScoringKeys<T extends { weight?: number; hidden?: boolean; criteria?: unknown }>(
  { weight: _weight, hidden: _hidden, criteria: _criteria, ...simulationKeys }: T,
): Omit<T, "weight" | "hidden" | "criteria"> {
  return simulationKeys;
}
