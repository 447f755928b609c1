// Validates values against a plugin's JSON Schema. The schema is untrusted, so the work of a validation is bounded.
import { type OutputUnit, type Schema, Validator } from "@cfworker/json-schema";
import { RE2JS } from "re2js";
import type { JsonSchema } from "../../sandbox/sdk/contract.ts";
import { isRecord } from "../base/schema.ts";

/** The deepest nesting of a schema or of a call's arguments. JSON.stringify overflows the stack on much deeper ones. */
export const MAX_DEPTH = 16;
const MAX_EVALUATIONS = 100_000;
const MAX_PATTERN_LENGTH = 500;
const MAX_PATTERN_COUNT = 64;

export interface SchemaViolation extends OutputUnit {
  /** The keys from the root of the value to the part that is invalid. */
  path: string[];
}

/** @throws If `schema` is invalid, or its evaluation exceeds a bound. */
export function findViolations(schema: JsonSchema, value: unknown): SchemaViolation[] {
  const patterns = new Map<string, RE2JS>();
  const validator = new Validator(schema as Schema, {
    shortCircuit: false,
    formatAssertions: false,
    maxEvaluations: MAX_EVALUATIONS,
    regExp: (pattern) => patterns.getOrInsertComputed(pattern, compilePattern),
  });
  return validator.validate(value).errors.map((error) => ({ ...error, path: parsePointer(error.instanceLocation) }));
}

/** RE2 matches in linear time, so a plugin's pattern cannot stall the core. @throws If RE2 does not accept `pattern`. */
export function compilePattern(pattern: string): RE2JS {
  if (pattern.length > MAX_PATTERN_LENGTH) throw new Error(`a pattern has more than ${MAX_PATTERN_LENGTH} characters`);
  return RE2JS.compile(RE2JS.translateRegExp(pattern));
}

/** Returns a message if `schemas` contain so many patterns that compiling them could stall the core. */
export function checkPatternCount(schemas: unknown): string | undefined {
  let patternCount = 0;
  JSON.stringify(schemas, (key, value) => {
    if (key === "pattern" && typeof value === "string") patternCount++;
    else if (key === "patternProperties" && isRecord(value)) patternCount += Object.keys(value).length;
    return value;
  });
  if (patternCount > MAX_PATTERN_COUNT) return `its schemas have more than ${MAX_PATTERN_COUNT} patterns`;
}

/** Returns the part of `value` at `path`, or undefined if there is none. */
export function getValueAt(value: unknown, path: string[]): unknown {
  return path.reduce((parent, key) => Object.hasOwn(Object(parent), key) ? Object(parent)[key] : undefined, value);
}

/** Splits a JSON Pointer in a URI fragment, such as "#/points/0", into its keys. */
export function parsePointer(pointer: string): string[] {
  return pointer.split("/").slice(1).map((key) => decodeURIComponent(key).replaceAll("~1", "/").replaceAll("~0", "~"));
}

export function isNestedDeeperThan(value: unknown, depth: number): boolean {
  if (!Array.isArray(value) && !isRecord(value)) return false;
  return depth === 0 || Object.values(value).some((child) => isNestedDeeperThan(child, depth - 1));
}
