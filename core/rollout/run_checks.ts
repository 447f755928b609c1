// Calls a plugin's functions for a rubric's checks. The plugin receives the arguments, and never an expected value.
import type { SupervisorClient } from "../../sandbox/client/supervisor_client.ts";
import type { GuestAccess } from "../../sandbox/supervisor/access_log.ts";
import { InputError } from "../base/errors.ts";
import { sha256 } from "../base/hash.ts";
import { acquirePlugin, type LazyPlugin } from "../plugins/lazy_plugin.ts";
import type { Plugin } from "../plugins/load_plugin.ts";
import { isNotImplementedError, listFailedCases, matchesExpected } from "../records/compare_outputs.ts";
import { isOutcomeInCategory } from "../schema/outcomes.ts";
import type { Check, CheckResult } from "../schema/rubric_schema.ts";
import { callPlugin } from "./call_plugin.ts";
import { callInEitherCase, callReference, type ComputeCase } from "./call_reference.ts";
import type { CheckOptions, ResolvedRubric } from "./resolve_rubric.ts";
import { toGuestLimits } from "./settings.ts";

const MAX_TEXT_LENGTH = 1000;
/** A returned value is stored only if its JSON has at most this many characters for each one of the expected value. */
const MAX_VALUE_LENGTH_FACTOR = 20;
/** Diagnosis searches the combinations of up to this many mistakes. */
const MAX_COMBINED_MISTAKES = 3;

/**
 * Returns one result for each check. Any of `storedResults` whose inputs are unchanged is reused. `onAccess` is called
 * for each check that runs.
 */
export async function runChecks(
  supervisor: SupervisorClient,
  lazyPlugin: LazyPlugin,
  { checks, references }: Pick<ResolvedRubric, "checks" | "references">,
  options: CheckOptions,
  storedResults: CheckResult[] = [],
  onAccess?: (checkName: string, access: GuestAccess | undefined) => void,
): Promise<CheckResult[]> {
  using cleanup = new DisposableStack();
  let plugin: Plugin | undefined;
  const results: CheckResult[] = [];
  for (const check of checks) {
    const inputsSha256 = hashInputs(check, lazyPlugin.plugin, options);
    const storedResult = storedResults.find((result) => result.inputsSha256 === inputsSha256 && isReusable(result));
    if (storedResult) {
      results.push({ ...storedResult, check: check.name });
      continue;
    }
    plugin ??= cleanup.use(await acquirePlugin(lazyPlugin)).plugin;
    const { access, ...result } = await callCases(supervisor, plugin, check, options);
    onAccess?.(check.name, access);
    let hints: string[] = [];
    const hasAllValues = result.calls.filter(({ error }) => error === undefined).length === check.cases.length;
    if (hasAllValues && listFailedCases(check, result).length > 0) {
      const values = result.calls.map(({ value }) => value);
      hints = findListedMistake(check, values);
      if (hints.length === 0 && check.mistakes.some(({ variant }) => variant)) {
        const reference = references.get(check.reference!)!;
        hints = await callReference(supervisor, reference, options, (computeCase) => {
          return findMistakenVariants(check, values, computeCase);
        }).catch((error) => {
          // A combination of variants may make the reference fail. That loses a hint, and must not stop the run.
          if (error instanceof InputError) return [];
          throw error;
        });
      }
    }
    results.push({ check: check.name, inputsSha256, ...result, hints });
  }
  return results;
}

/** Each check has its own process, so the output of a visible check cannot reveal the arguments of a hidden one. */
async function callCases(
  supervisor: SupervisorClient,
  plugin: Plugin,
  check: Check,
  options: CheckOptions,
): Promise<Pick<CheckResult, "calls" | "missing" | "failure"> & { access?: GuestAccess }> {
  const calls: CheckResult["calls"] = [];
  let log = "";
  const result = await callPlugin(supervisor, plugin, options, (call) => {
    // No export has an empty name, so this call only loads the plugin. What loading prints belongs to no case.
    const loadError = call("").error;
    if (loadError !== undefined) {
      return { failure: { outcome: "load-failed", reason: truncateText(loadError) } as const };
    }
    for (const { args, expected } of check.cases) {
      log = "";
      const { value, error, missing } = callInEitherCase(call, check.function, args);
      if (missing) return { missing };
      const maxLength = MAX_TEXT_LENGTH + MAX_VALUE_LENGTH_FACTOR * JSON.stringify(expected).length;
      const isOversized = JSON.stringify(value ?? null).length > maxLength;
      calls.push({
        ...error === undefined && !isOversized
          ? { value: value ?? null }
          : { error: truncateText(error ?? `a value whose JSON has more than ${maxLength} characters`) },
        log: log.trimEnd() || undefined,
      });
      if (calls.length === 1 && isNotImplementedError(error)) break;
    }
  }, (text) => void (log = truncateText(log + text)));
  return { calls, access: result.access, ..."value" in result ? result.value : { failure: result.failure } };
}

function findListedMistake({ mistakes, cases }: Check, values: unknown[]): string[] {
  const mistake = mistakes.find(({ outputs }) =>
    outputs?.every((expected, i) => matchesExpected(values[i], { ...cases[i], expected }))
  );
  return mistake ? [mistake.hint] : [];
}

/** Returns the hints of the smallest set of mistakes whose merged variants make the reference return `values`. */
export function findMistakenVariants(check: Check, values: unknown[], computeCase: ComputeCase): string[] {
  const mistakes = check.mistakes.filter(({ variant }) => variant);
  let candidates = [{ variant: {}, hints: [] as string[], nextIndex: 0 }];
  for (let mistakeCount = 1; mistakeCount <= MAX_COMBINED_MISTAKES; mistakeCount++) {
    candidates = candidates.flatMap(({ variant, hints, nextIndex }) =>
      mistakes.slice(nextIndex).map((mistake, i) => (
        { variant: { ...variant, ...mistake.variant }, hints: [...hints, mistake.hint], nextIndex: nextIndex + i + 1 }
      ))
    );
    const match = candidates.find(({ variant }) =>
      check.cases.every((checkCase, i) => matchesExpected(values[i], computeCase(check, checkCase, variant)))
    );
    if (match) return [...new Set(match.hints)];
  }
  return [];
}

function hashInputs(check: Check, plugin: Plugin, options: CheckOptions): string {
  return sha256(JSON.stringify([
    [check.function, check.cases, check.mistakes, check.toleranceFunction, check.referenceSha256],
    [plugin.sha256, plugin.choice?.entry, plugin.params, plugin.paramFiles, plugin.grants],
    [toGuestLimits(options), options.logLimit, plugin.language === "python" && options.python],
  ]));
}

/** A result is computed again if the operator may since have fixed its cause, such as a missing package. */
function isReusable({ failure, calls }: CheckResult): boolean {
  if (failure && (failure.outcome === "load-failed" || isOutcomeInCategory("harness", failure.outcome))) return false;
  return calls.every(({ error }) => error === undefined || isNotImplementedError(error));
}

function truncateText(text: string): string {
  return text.slice(0, MAX_TEXT_LENGTH).toWellFormed();
}
