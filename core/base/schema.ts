// Schema constructors for user-written files. Like Valibot's own, each is named after the type that it accepts.
import * as v from "valibot";
import { createInputError, getChildLocation, type JsonLocation } from "./json_document.ts";
import { formatSuggestion } from "./suggest.ts";

export const finite = v.pipe(v.number(), v.finite("expected a finite number"));
export const positive = v.pipe(finite, v.gtValue(0, (issue) => `expected more than 0, but got ${issue.received}`));
export const nonNegative = v.pipe(finite, v.minValue(0, (issue) => `expected 0 or more, but got ${issue.received}`));
export const integer = v.pipe(finite, v.safeInteger((issue) => `expected an integer, but got ${issue.received}`));
export const name = v.pipe(
  v.string(),
  v.nonEmpty("expected a name, but it is empty"),
  v.maxLength(200, "expected at most 200 characters"),
);

/** Accepts an array of exactly `length` finite numbers. */
export function numbers(length: number): v.GenericSchema<number[]> {
  return v.pipe(v.array(finite), v.length(length, (issue) => `expected ${length} numbers, but got ${issue.received}`));
}

/** Accepts an object with no unknown keys. The error for an unknown key suggests the nearest valid key. */
export function object<Entries extends v.ObjectEntries>(
  entries: Entries,
): v.GenericSchema<unknown, v.InferOutput<v.ObjectSchema<Entries, undefined>>> {
  const validKeys = Object.keys(entries);
  // Check for unknown keys first: a misspelled key is also a missing key, and the misspelling is the more useful error.
  const checkKeys = v.rawCheck<unknown>(({ dataset: { value }, addIssue }) => {
    if (!isRecord(value)) return addIssue({ message: `expected an object in braces, but got ${describeValue(value)}` });
    const key = Object.keys(value).find((key) => !validKeys.includes(key));
    if (key === undefined) return;
    addIssue({
      message: `unknown key "${key}". ${formatSuggestion(key, validKeys)}`,
      path: [{ type: "unknown", origin: "key", input: value, key, value: undefined }],
    });
  });
  return v.pipe(v.unknown(), checkKeys, v.object(entries, "this key is required"));
}

/** Accepts an object with user-defined keys. Unlike Valibot's `record`, it rejects an array. */
export function record<Schema extends v.GenericSchema>(
  value: Schema,
  key: v.GenericSchema<string> = v.string(),
): v.GenericSchema<unknown, Record<string, v.InferOutput<Schema>>> {
  const checkIsRecord = v.check<unknown, v.ErrorMessage<v.CheckIssue<unknown>>>(
    isRecord,
    ({ input }) => `expected an object in braces, but got ${describeValue(input)}`,
  );
  return v.pipe(v.unknown(), checkIsRecord, v.record(key, value));
}

/** Selects one of two schemas with `isFirst`. Unlike a union, it reports only the selected schema's error. */
export function either<A extends v.GenericSchema, B extends v.GenericSchema>(
  isFirst: (input: unknown) => boolean,
  first: A,
  second: B,
): v.LazySchema<A | B> {
  return v.lazy((input) => isFirst(input) ? first : second);
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** Stops validation at the first issue, and formats that issue as "expected X, but got Y". */
export const ISSUE_CONFIG: v.Config<v.BaseIssue<unknown>> = {
  abortEarly: true,
  message: ({ expected, input }) => `expected ${expected?.toLowerCase()}, but got ${describeValue(input)}`,
};

/**
 * Validates `value`, which was read from `location`.
 *
 * @throws {InputError} With the file, line and key of the first issue.
 */
export function parseWithSchema<Schema extends v.GenericSchema>(
  schema: Schema,
  value: unknown,
  location: JsonLocation,
): v.InferOutput<Schema> {
  const result = v.safeParse(schema, value, ISSUE_CONFIG);
  if (result.success) return result.output;
  const [{ path = [], message }] = result.issues;
  throw createInputError(getChildLocation(location, ...path.map(({ key }) => key as string | number)), message);
}

function describeValue(value: unknown): string {
  if (typeof value === "number" || typeof value === "bigint") return String(value);
  return Array.isArray(value) ? "a list" : isRecord(value) ? "an object" : String(JSON.stringify(value)).slice(0, 60);
}
