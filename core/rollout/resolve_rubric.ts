// Validates a suite's criteria, checks and leaderboard, samples the checks' arguments and computes their expected values.
import * as v from "valibot";
import { createInputError, getChildLocation, getRootLocation, type JsonLocation } from "../base/json_document.ts";
import { Random } from "../base/random.ts";
import { finite, integer, isRecord, object, parseWithSchema, positive } from "../base/schema.ts";
import { formatSuggestion } from "../base/suggest.ts";
import type { Scene } from "../env/build_scene.ts";
import type { ScenarioSelection } from "../env/read_selection.ts";
import { installPlugin, type Plugin, type PluginOptions } from "../plugins/load_plugin.ts";
import type { Sandbox } from "../runtime/context.ts";
import { type Check, type CheckDefinition, type Rubric, SUCCESS_METRIC } from "../schema/rubric_schema.ts";
import { type Scenario, suiteSchema } from "../schema/scene_schema.ts";
import { callReference } from "./call_reference.ts";
import type { ResourceLimits } from "./settings.ts";

export type CheckOptions = PluginOptions & ResourceLimits & { seed: number };
type SuiteSelection = Pick<ScenarioSelection, "suite" | "references" | "secret">;

/** A rubric, with the installed reference plugins that its checks name. */
export interface ResolvedRubric extends Rubric {
  references: Map<string, Plugin>;
}

/** A leaderboard ranks these metrics in descending order by default, and all others in ascending order. */
const MAXIMIZED_METRICS = ["return", "clearance"];

const argumentRangeSchema = v.pipe(
  object({
    min: finite,
    max: finite,
    length: v.optional(v.pipe(integer, positive, v.maxValue(10_000, "expected at most 10000"))),
    integer: v.optional(v.boolean(), false),
  }),
  v.check(({ min, max }) => min <= max, "min is more than max"),
  v.check(({ min, max, integer }) => !integer || Math.ceil(min) <= max, "there is no integer from min to max"),
);

export function hasWeightedChecks({ suite }: SuiteSelection): boolean {
  return parseRubricKeys({ suite }).checks.some(({ weight }) => weight > 0);
}

/** Returns undefined if there are no criteria, no checks and no leaderboard. */
export async function resolveRubric(
  selection: ScenarioSelection,
  scene: Scene,
  scenarios: Scenario[],
  options: CheckOptions,
  sandbox: Sandbox,
): Promise<ResolvedRubric | undefined> {
  const { criteria, checks, leaderboard } = parseRubricKeys(selection);
  if (!criteria && checks.length + leaderboard.length === 0 && !scenarios.some(({ criteria }) => criteria)) return;
  const document = selection.suite ?? selection.source.document;
  const { units, objective } = scene.scoring;
  const metricNames = Object.keys(units);
  const validateMetric = (metric: string, validNames: string[], ...path: JsonLocation["path"]): void => {
    if (validNames.includes(metric)) return;
    throw createInputError(
      { document, path },
      `unknown metric "${metric}". ${formatSuggestion(metric, validNames)}`,
    );
  };
  const validateCriteria = (list: Rubric["criteria"], ...path: JsonLocation["path"]): void =>
    list?.forEach(({ metric }, i) =>
      validateMetric(metric, [SUCCESS_METRIC, ...metricNames], ...path, "criteria", i, "metric")
    );
  validateCriteria(criteria);
  scenarios.forEach(({ criteria }, i) =>
    validateCriteria(criteria, ...selection.sampling ? ["ranges"] : ["scenarios", i])
  );
  const columns = leaderboard.map((entry, i): Rubric["leaderboard"][number] => {
    const metric = typeof entry === "string" ? entry : entry.metric;
    validateMetric(metric, metricNames, "leaderboard", i);
    if (typeof entry !== "string") return entry;
    if (objective?.metric === metric) return { metric, direction: objective.direction };
    return { metric, direction: MAXIMIZED_METRICS.includes(metric) ? "maximize" : "minimize" };
  });
  return { criteria, leaderboard: columns, ...await resolveChecks(selection, options, sandbox) };
}

/** Resolves only the suite's checks, which do not depend on the scene. */
export async function resolveChecks(
  selection: SuiteSelection,
  options: CheckOptions,
  { supervisor, temporaryDirectory }: Sandbox,
): Promise<Pick<ResolvedRubric, "checks" | "references">> {
  const references = new Map<string, Plugin>();
  // The command's parameters, grants and frozen hashes are meant for the plugins under test.
  const referenceOptions = { ...options, params: [], grants: [], frozen: [], llm: undefined };
  for (const [name, { path, files, entry }] of selection.references ?? []) {
    references.set(name, await installPlugin({ name, path }, files, entry, referenceOptions, temporaryDirectory));
  }
  const checks = listChecks(selection, options.seed);
  for (const [name, reference] of references) {
    await callReference(supervisor, reference, options, (computeCase) => {
      for (const check of checks.filter((candidate) => candidate.reference === name)) {
        // A reference that cannot make one of the mistakes is reported now, before any submission needs its hint.
        for (const { variant } of check.mistakes) if (variant) computeCase(check, check.cases[0], variant);
        check.cases = check.cases.map((checkCase) =>
          checkCase.expected === undefined ? computeCase(check, checkCase) : checkCase
        );
        check.referenceSha256 = reference.sha256;
      }
    });
  }
  for (const [index, check] of checks.entries()) {
    for (const { expected, tolerance } of check.cases) {
      if (!Array.isArray(tolerance) || (Array.isArray(expected) && expected.length === tolerance.length)) continue;
      throw createInputError(
        { document: selection.suite!, path: ["checks", index] },
        `a list of ${tolerance.length} tolerances needs an expected list of that length`,
      );
    }
  }
  return { checks, references };
}

/** Returns the suite's checks with their listed and sampled cases, without the values that a reference computes. */
export function listChecks(selection: SuiteSelection, seed: number): Check[] {
  const usedNames = new Set<string>();
  return parseRubricKeys(selection).checks.map((definition, index) => {
    const location = { document: selection.suite!, path: ["checks", index] };
    validateDefinition(definition, location);
    const { cases, ranges, samples, tolerance, name: baseName = definition.function, ...commonKeys } = definition;
    let name = baseName;
    for (let suffix = 2; usedNames.has(name); suffix++) name = `${baseName} (${suffix})`;
    usedNames.add(name);
    const random = new Random(selection.secret ?? "", "check", seed, name);
    const sampledCases = Array.from({ length: ranges ? samples : 0 }, () => ({
      args: ranges!.map((range, i) => sampleArgument(range, random, getChildLocation(location, "ranges", i))),
    }));
    const allCases = [...cases, ...sampledCases].map((checkCase) => ({ tolerance, ...checkCase }));
    return { ...commonKeys, name, cases: allCases, sampleCount: sampledCases.length };
  });
}

export function parseRubricKeys(
  { suite }: SuiteSelection,
): Pick<v.InferOutput<typeof suiteSchema>, "criteria" | "checks" | "leaderboard"> {
  return suite ? parseWithSchema(suiteSchema, suite.value, getRootLocation(suite)) : { checks: [], leaderboard: [] };
}

function validateDefinition(definition: CheckDefinition, location: JsonLocation): void {
  const { cases, ranges, samples, reference, toleranceFunction, mistakes } = definition;
  const createError = (problem: string, ...path: JsonLocation["path"]): Error =>
    createInputError(getChildLocation(location, ...path), problem);
  if (cases.length === 0 && !ranges) throw createError('expected "cases", or a "reference" and "ranges"');
  const caseCount = cases.length + (ranges ? samples : 0);
  mistakes.forEach(({ outputs }, i) => {
    if (!outputs || outputs.length === caseCount) return;
    throw createError(
      `expected one for each of ${caseCount} cases, but got ${outputs.length}`,
      "mistakes",
      i,
      "outputs",
    );
  });
  if (reference !== undefined) return;
  if (ranges) throw createError('this key needs a "reference" plugin', "ranges");
  if (toleranceFunction) throw createError('this key needs a "reference" plugin', "toleranceFunction");
  const variantIndex = mistakes.findIndex(({ variant }) => variant);
  if (variantIndex >= 0) throw createError('this key needs a "reference" plugin', "mistakes", variantIndex, "variant");
  const caseIndex = cases.findIndex(({ expected }) => expected === undefined);
  if (caseIndex >= 0) throw createError('this key is required without a "reference"', "cases", caseIndex, "expected");
}

/** Replaces each range in `value` by a sample, which has few enough digits for a student to compute with by hand. */
function sampleArgument(value: unknown, random: Random, location: JsonLocation): unknown {
  const sampleChild = (child: unknown, key: string | number): unknown =>
    sampleArgument(child, random, getChildLocation(location, key));
  if (Array.isArray(value)) return value.map(sampleChild);
  if (!isRecord(value)) return value;
  if (!("min" in value || "max" in value)) {
    return Object.fromEntries(Object.keys(value).sort().map((key) => [key, sampleChild(value[key], key)]));
  }
  const { min, max, length, integer } = parseWithSchema(argumentRangeSchema, value, location);
  const decimalCount = Math.min(100, Math.max(0, 3 - Math.floor(Math.log10(max - min))));
  const sampleNumber = (): number =>
    integer
      ? Math.floor(random.between(Math.ceil(min), Math.floor(max) + 1))
      // Adding 0 converts -0 to 0.
      : Math.min(max, Math.max(min, Number(random.between(min, max).toFixed(decimalCount)))) + 0;
  return length === undefined ? sampleNumber() : Array.from({ length }, sampleNumber);
}
