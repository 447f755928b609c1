// The schema of a plugin's `llm.begin`, `llm.reply` and `llm.ask` requests. It has no key for the model, the host, a
// sampling option or a budget, so a plugin cannot change them.
import * as v from "valibot";
import type { Conversation, JsonSchema, TextRequest } from "../../sandbox/sdk/contract.ts";
import { either, finite, isRecord, object } from "../base/schema.ts";
import { checkPatternCount, compilePattern, isNestedDeeperThan, MAX_DEPTH } from "./json_schema.ts";
import { isObjectSchema } from "./tool_contracts.ts";

const MAX_TOOLS = 64;

const identifier = v.pipe(
  v.string(),
  v.regex(/^[A-Za-z][\w-]{0,63}$/, "expected a name of up to 64 letters, digits, underscores and hyphens"),
);
const text = v.pipe(v.string(), v.transform((text) => text.toWellFormed()));
const nonBlankText = v.pipe(text, v.regex(/\S/, "expected a non-blank string"));

const typeName = v.picklist(["number", "integer", "string", "boolean", "array", "object", "null"]);
const subschema = v.lazy((input) => typeof input === "boolean" ? v.boolean() : jsonSchema);
const pattern = v.pipe(
  v.string(),
  v.rawCheck(({ dataset: { value }, addIssue }) => {
    try {
      compilePattern(String(value));
    } catch (error) {
      addIssue({ message: `expected a pattern that RE2 accepts: ${(error as Error).message}` });
    }
  }),
);

/** Checks the common keywords, because the validator treats a malformed one as a constraint that nothing satisfies. */
const jsonSchema: v.GenericSchema<unknown, JsonSchema> = v.looseObject({
  type: v.optional(either(Array.isArray, v.array(typeName), typeName)),
  description: v.optional(text),
  ...v.entriesFromList(["properties", "$defs"], v.optional(v.record(v.string(), subschema))),
  ...v.entriesFromList(["items", "additionalProperties"], v.optional(subschema)),
  ...v.entriesFromList(["anyOf", "oneOf", "allOf", "prefixItems"], v.optional(v.array(subschema))),
  ...v.entriesFromList(["minimum", "maximum", "minItems", "maxItems"], v.optional(finite)),
  required: v.optional(v.array(v.string())),
  enum: v.optional(v.pipe(v.array(v.unknown()), v.nonEmpty("expected at least one choice"))),
  pattern: v.optional(pattern),
}) as v.GenericSchema<unknown, JsonSchema>;

const scalarSchema = v.pipe(
  object({
    type: v.picklist(["number", "integer", "string", "boolean"]),
    description: v.optional(text),
    minimum: v.optional(finite),
    maximum: v.optional(finite),
    enum: v.optional(v.pipe(v.array(text), v.nonEmpty("expected at least one choice"))),
    optional: v.optional(v.boolean()),
  }),
  v.check((parameter) => !parameter.enum || parameter.type === "string", "only a string can have an enum"),
  v.check(
    ({ type, minimum, maximum }) => (minimum ?? maximum) === undefined || type === "number" || type === "integer",
    "only a number can have bounds",
  ),
  v.check(({ minimum = -Infinity, maximum = Infinity }) => minimum <= maximum, "minimum is greater than maximum"),
);

const parametersSchema = either(
  isObjectSchema,
  v.pipe(jsonSchema, v.check(({ type }) => type === "object", 'expected a schema with the type "object"')),
  v.record(
    identifier,
    either((input) => isRecord(input) && ["array", "object"].includes(input.type as string), jsonSchema, scalarSchema),
  ),
);

const toolSchema = v.pipe(
  object({
    name: identifier,
    description: text,
    parameters: v.optional(parametersSchema),
    metadata: v.optional(v.record(identifier, v.union([finite, text]))),
  }),
  v.check(
    ({ parameters = {}, metadata = {} }) =>
      !Object.keys(metadata).some((key) =>
        Object.hasOwn(isObjectSchema(parameters) ? parameters.properties ?? {} : parameters, key)
      ),
    "a key cannot be both a parameter and metadata",
  ),
);

// With an empty system prompt, the server would use the model's built-in one.
const promptEntries = { system: nonBlankText, message: nonBlankText };
const conversationSchema = object({
  ...promptEntries,
  tools: v.pipe(
    v.array(toolSchema),
    v.nonEmpty("expected at least one tool; llm.ask sends a request without tools"),
    v.maxLength(MAX_TOOLS, `expected at most ${MAX_TOOLS} tools`),
    v.check((tools) => new Set(tools.map(({ name }) => name)).size === tools.length, "tool names must be unique"),
  ),
});
const requestSchema = v.lazy((input) => {
  if (isRecord(input) && "result" in input) return object({ result: text });
  return isRecord(input) && "ask" in input ? object({ ask: object(promptEntries) }) : conversationSchema;
});

export type PluginRequest = Conversation | { result: string } | { ask: TextRequest };

/** Returns the parsed request, or a message that names the invalid key. */
export function parsePluginRequest(request: unknown): PluginRequest | string {
  // Each level of a value takes two levels of its schema.
  if (isNestedDeeperThan(request, 2 * MAX_DEPTH)) return "it is nested too deeply";
  const patternError = checkPatternCount(request);
  if (patternError) return patternError;
  const { success, output, issues } = v.safeParse(requestSchema, request, { abortEarly: true });
  return success ? output as PluginRequest : [v.getDotPath(issues[0]), issues[0].message].filter(Boolean).join(": ");
}
