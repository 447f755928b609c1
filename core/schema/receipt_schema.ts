import * as v from "valibot";
import { OUTCOMES, STAGES } from "./outcomes.ts";
import { METRICS } from "./episode_result.ts";
import type { Receipt } from "./receipt.ts";

const measurement = v.nullable(v.number());
const hashedFileEntries = { file: v.string(), sha256: v.string() };

export const outcomeSchema = v.picklist(Object.values(OUTCOMES).flat());

export const llmCountsSchema = v.object({
  inferenceRequests: v.number(),
  toolRequests: v.number(),
  toolCalls: v.number(),
});

export const trafficSchema = v.object({
  inputTokens: v.number(),
  outputTokens: v.number(),
  seconds: v.number(),
  estimated: v.boolean(),
});

export const transcriptReferenceSchema = v.object({
  ...hashedFileEntries,
  promptSha256: v.string(),
  tokens: v.number(),
  traffic: v.optional(trafficSchema),
});

/** Parsing puts the keys in this order. It must be the order in which they are written, or `merge` changes lines. */
export const receiptSchema: v.GenericSchema<Receipt> = v.object({
  plugin: v.string(),
  scenario: v.string(),
  repeatOf: v.optional(v.string()),
  outcome: outcomeSchema,
  stage: v.picklist(STAGES),
  reason: v.string(),
  details: v.optional(v.partial(v.object({ body: v.string(), obstacle: v.number(), joint: v.string() }))),
  steps: v.pipe(v.number(), v.safeInteger(), v.minValue(0)),
  simTime: v.number(),
  final: v.object({ position: v.array(measurement), velocity: v.array(measurement) }),
  metrics: v.objectWithRest(v.entriesFromList(METRICS, measurement), measurement),
  trace: v.object(hashedFileEntries),
  log: v.optional(v.string()),
  llm: v.optional(llmCountsSchema),
  transcript: v.optional(transcriptReferenceSchema),
});
