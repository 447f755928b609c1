import type { SupervisorClient } from "../../sandbox/client/supervisor_client.ts";
import * as v from "valibot";
import { InputError, RefusedError } from "../base/errors.ts";
import type { Plugin } from "../plugins/load_plugin.ts";
import { isOutcomeInCategory } from "../schema/outcomes.ts";
import { type Check, type CheckCase, toleranceSchema } from "../schema/rubric_schema.ts";
import { type CallFunction, callPlugin, type CallResult, extendLimitsForCall } from "./call_plugin.ts";
import type { ResourceLimits } from "./settings.ts";

/** Returns a case of `check` with the reference's output. `variant` selects a mistaken implementation. */
export type ComputeCase = (check: Check, checkCase: CheckCase, variant?: object) => CheckCase;

/** Calls the export `name`, or else its camel case form, so that one check serves Python and TypeScript plugins. */
export function callInEitherCase(call: CallFunction, name: string, args: unknown[]): CallResult {
  const result = call(name, ...args);
  const camelCaseName = name.replace(/(?<=[^_])_([a-z])/g, (_, letter) => letter.toUpperCase());
  return result.missing && camelCaseName !== name ? call(camelCaseName, ...args) : result;
}

/**
 * Starts a reference plugin in the sandbox, and returns the result of `useReference`.
 *
 * @throws {InputError} If the reference throws, lacks the function, returns nothing or exceeds a limit.
 */
export async function callReference<T>(
  supervisor: SupervisorClient,
  reference: Plugin,
  limits: ResourceLimits,
  useReference: (computeCase: ComputeCase) => T,
): Promise<T> {
  const prefix = `The reference ${reference.name} failed`;
  const result = await callPlugin(supervisor, reference, extendLimitsForCall(limits), (call) => {
    function callExport(name: string, args: unknown[]): unknown {
      const { value = null, error, missing } = callInEitherCase(call, name, args);
      if (value !== null) return value;
      const cause = missing ? "it exports no such function" : error ?? "it returned no value, or NaN";
      throw new InputError(`${prefix} in ${name}(${JSON.stringify(args).slice(1, -1).slice(0, 200)}): ${cause}`);
    }
    return useReference((check, { args, tolerance }, variant) => {
      const referenceArgs = variant ? [...args, variant] : args;
      const expected = callExport(check.function, referenceArgs);
      if (!check.toleranceFunction) return { args, expected, tolerance };
      const computedTolerance = callExport(check.toleranceFunction, referenceArgs);
      if (v.is(toleranceSchema, computedTolerance)) return { args, expected, tolerance: computedTolerance };
      throw new InputError(
        `${prefix}: ${check.toleranceFunction} must return a number of 0 or more, or a list of them`,
      );
    });
  });
  if ("value" in result) return result.value;
  const { outcome, reason } = result.failure;
  throw new (isOutcomeInCategory("harness", outcome) ? RefusedError : InputError)(`${prefix}: ${reason}`);
}
