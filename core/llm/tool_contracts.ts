// The three contracts: how a plugin's tools are declared to the model, and which tool calls are valid.
// The model reads every string in this file, and receipts record the hash of the schemas: rewording changes results.
import type { JsonSchema, Tool, ToolCall, ToolParameter } from "../../sandbox/sdk/contract.ts";
import { isRecord } from "../base/schema.ts";
import type { Contract } from "../schema/llm_settings.ts";
import {
  findViolations,
  getValueAt,
  isNestedDeeperThan,
  MAX_DEPTH,
  parsePointer,
  type SchemaViolation,
} from "./json_schema.ts";
import type { ModelToolCall, ToolSchema } from "./providers/provider.ts";

const DECIMAL_PATTERN = /^-?(0|[1-9]\d*)(\.\d+)?$/;
const MAX_REPORTED_ERRORS = 6;
const MAX_QUOTED_LENGTH = 60;
const TYPE_DESCRIPTIONS: Record<string, string> = {
  number: "a number",
  integer: "a whole number",
  string: "a string",
  boolean: "true or false",
  array: "an array",
  object: "an object",
};
/** The keywords that `describeConstraint` states. */
const DESCRIBED_KEYWORDS = ["type", "const", "enum", "minimum", "maximum", "minItems", "maxItems"];

/** Bounds and constants are stated in each description, because some servers drop those JSON Schema keywords. */
export function buildToolSchema(tool: Tool, contract: Contract): ToolSchema {
  const schema = addConstraintDescriptions(getArgumentsSchema(tool, contract));
  // A scalar that is declared by name is sent without bounds, so that its prompt hash matches that of earlier runs.
  for (const [key, { type, description, enum: choices }] of Object.entries(schema.properties!)) {
    const isScalar = type !== "array" && type !== "object";
    if (isScalar && !isObjectSchema(tool.parameters)) schema.properties![key] = { type, description, enum: choices };
  }
  return { type: "function", function: { name: tool.name, description: tool.description, parameters: schema } };
}

/**
 * Returns the call to dispatch, or the reason for rejecting it. No value is clamped, and none is inferred.
 * @throws If the tool's schema cannot be evaluated.
 */
export function validateToolCall(
  tools: Tool[],
  contract: Contract,
  { name, arguments: rawArguments }: ModelToolCall,
): ToolCall | string {
  const tool = tools.find((candidate) => candidate.name === name);
  if (!tool) {
    const toolList = tools.length > 0 ? `the tools are ${tools.map(({ name }) => name).join(", ")}` : "none is offered";
    return `There is no tool ${quoteValue(name)}: ${toolList}`;
  }
  if (!isRecord(rawArguments)) return `The arguments of ${name} must be an object, not ${quoteValue(rawArguments)}`;
  if (isNestedDeeperThan(rawArguments, MAX_DEPTH - 1)) return `The arguments of ${name} are nested too deeply`;
  const declaredSchema = getArgumentsSchema(tool, contract);
  const isClosed = !["allOf", "anyOf", "oneOf", "$ref", "unevaluatedProperties"].some((key) => key in declaredSchema);
  const schema = { ...isClosed && { additionalProperties: false }, ...declaredSchema };
  // This copy has null in place of an infinite number, such as 1e999.
  const validArguments = JSON.parse(JSON.stringify(rawArguments));
  let violations = findViolations(schema, validArguments);
  if (contract === "normalize" && violations.length > 0) {
    convertDecimalStrings(validArguments, violations);
    violations = findViolations(schema, validArguments);
  }
  if (violations.length === 0) return { tool: name, arguments: { ...tool.metadata, ...validArguments } };
  const errors = new Set(violations.flatMap((violation) => describeViolation(violation, schema, rawArguments) ?? []));
  return `In ${name}, ${[...errors].slice(0, MAX_REPORTED_ERRORS).join("; ") || violations[0].error}`;
}

/** A parameter that is named "type" is an object, so it is not confused with a schema's own `type`. */
export function isObjectSchema(parameters: unknown): parameters is JsonSchema {
  return isRecord(parameters) && typeof parameters.type === "string";
}

/** Returns the schema of the arguments that the model supplies. Under `adapter` they exclude the tool's `metadata`. */
function getArgumentsSchema({ parameters = {}, metadata = {} }: Tool, contract: Contract): JsonSchema {
  const schema = isObjectSchema(parameters) ? parameters : convertNamedParameters(parameters);
  const constants = Object.entries(contract === "adapter" ? {} : metadata)
    .map(([key, value]) => [key, { type: typeof value, const: value }] as const);
  return {
    ...schema,
    properties: { ...Object.fromEntries(constants), ...schema.properties },
    required: [...constants.map(([key]) => key), ...schema.required ?? []],
  };
}

function convertNamedParameters(parameters: Record<string, ToolParameter>): JsonSchema {
  const entries = Object.entries(parameters);
  return {
    type: "object",
    properties: Object.fromEntries(entries.map(([key, { optional: _, ...schema }]) => [key, schema])),
    required: entries.filter(([, { optional }]) => !optional).map(([key]) => key),
  };
}

/** Returns a copy of `schema` in which the description of each property and item states its constraint. */
function addConstraintDescriptions(schema: JsonSchema): JsonSchema {
  const describeChild = (child: JsonSchema): JsonSchema => {
    if (!isRecord(child)) return child;
    const constraint = describeConstraint(child);
    const description = [child.description, constraint && `Must be ${constraint}.`].filter(Boolean).join(" ");
    return { ...addConstraintDescriptions(child), ...description && { description } };
  };
  const { properties, items } = schema;
  return {
    ...schema,
    ...properties &&
      { properties: Object.fromEntries(Object.entries(properties).map(([key, child]) => [key, describeChild(child)])) },
    ...items && { items: describeChild(items) },
  };
}

/** Replaces each plain decimal string in `value` by a number, where the schema requires one. */
function convertDecimalStrings(value: unknown, violations: SchemaViolation[]): void {
  for (const { keyword, params, path } of violations) {
    const text = getValueAt(value, path);
    if (keyword !== "type" || !/number|integer/.test(String(params?.expectedType))) continue;
    if (typeof text !== "string" || !DECIMAL_PATTERN.test(text) || !Number.isFinite(Number(text))) continue;
    Object(getValueAt(value, path.slice(0, -1)))[path.at(-1)!] = Number(text);
  }
}

/** Returns undefined for a violation that only summarizes others, or that belongs to one alternative of several. */
function describeViolation(
  { keyword, keywordLocation, params, path, error }: SchemaViolation,
  schema: JsonSchema,
  rawArguments: unknown,
): string | undefined {
  const isSummary = ["properties", "items", "prefixItems", "allOf", "$ref", "false"].includes(keyword);
  if (isSummary || /\/(anyOf|oneOf)\/\d/.test(keywordLocation)) return;
  const schemaPath = parsePointer(keywordLocation).slice(0, -1);
  const describeSchemaAt = (keys: string[]): string | undefined => describeConstraint(Object(getValueAt(schema, keys)));
  if (keyword === "required") {
    const key = String(params?.missingProperty);
    const constraint = describeSchemaAt([...schemaPath, "properties", key]);
    return `${[...path, key].join(".")} is missing${constraint ? `, and must be ${constraint}` : ""}`;
  }
  if (keyword === "additionalProperties") {
    if (isRecord(getValueAt(schema, [...schemaPath, keyword]))) return;
    return `${quoteValue([...path, params?.additionalProperty].join("."))} is not a parameter`;
  }
  const name = path.join(".") || "the arguments";
  const constraint = DESCRIBED_KEYWORDS.includes(keyword) && describeSchemaAt(schemaPath);
  if (!constraint) return `${name}: ${error.replace(/\.$/, "")}`;
  const rawValue = getValueAt(rawArguments, path);
  return `${name} must be ${constraint}, not ${typeof rawValue === "string" ? "the string " : ""}${
    quoteValue(rawValue)
  }`;
}

/** Returns undefined unless `schema` has exactly one type, a constant or a list of choices. */
function describeConstraint(schema: JsonSchema): string | undefined {
  const { type, const: constant, enum: choices } = schema;
  if (constant !== undefined) return `the ${typeof constant} ${JSON.stringify(constant)}`;
  if (Array.isArray(choices)) return `one of ${choices.map((choice) => JSON.stringify(choice)).join(", ")}`;
  if (typeof type !== "string" || !Object.hasOwn(TYPE_DESCRIPTIONS, type)) return;
  const isArray = type === "array";
  const [low, high] = isArray ? [schema.minItems, schema.maxItems] : [schema.minimum, schema.maximum];
  const typeText = TYPE_DESCRIPTIONS[type];
  if (low === undefined && high === undefined) return typeText;
  if (low === undefined || high === undefined) {
    return `${typeText} of at ${low === undefined ? "most" : "least"} ${low ?? high}${isArray ? " items" : ""}`;
  }
  return isArray
    ? `${typeText} of ${low === high ? low : `${low} to ${high}`} items`
    : `${typeText} from ${low} to ${high}`;
}

function quoteValue(value: unknown): string {
  const text = typeof value === "number" ? String(value) : String(JSON.stringify(value));
  return text.length > MAX_QUOTED_LENGTH ? `${text.slice(0, MAX_QUOTED_LENGTH).toWellFormed()}…` : text;
}
