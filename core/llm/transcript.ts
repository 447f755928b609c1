// The schema of transcripts/PLUGIN/SCENARIO.json, the log of one attempt's model requests. Its text is untrusted.
import * as v from "valibot";
import { CONTRACTS } from "../schema/llm_settings.ts";

/** The number of control steps taken before the entry. */
const step = v.number();
/** The wall-clock time spent waiting for the server. */
const seconds = v.number();

const toolRequestSchema = v.object({
  tool: v.string(),
  /** The arguments as the model emitted them. */
  arguments: v.unknown(),
  verdict: v.picklist(["admitted", "rejected", "not-run"]),
  /** The validated arguments that the plugin received. */
  admitted: v.optional(v.record(v.string(), v.unknown())),
  /** Why the request was not admitted. */
  reason: v.optional(v.string()),
});

const entrySchema = v.variant("type", [
  /** The start of a conversation. `tools` are the schemas as sent, and `sha256` covers `system` and `tools`. */
  v.object({ type: v.literal("prompt"), step, system: v.string(), tools: v.array(v.unknown()), sha256: v.string() }),
  /** A message to the model. A correction has `from: "core"`. */
  v.object({
    type: v.literal("message"),
    step,
    from: v.picklist(["plugin", "core"]),
    role: v.picklist(["user", "tool"]),
    text: v.string(),
  }),
  /** An inference request that returned a reply. */
  v.object({
    type: v.literal("reply"),
    step,
    seconds,
    content: v.string(),
    thinking: v.string(),
    /** "stop", "length", or null when the reply is incomplete. */
    doneReason: v.nullable(v.string()),
    inputTokens: v.number(),
    outputTokens: v.number(),
    /** True if the server did not report both counts, so that they were estimated from the length of the text. */
    estimated: v.optional(v.literal(true)),
    requests: v.array(toolRequestSchema),
  }),
  /** An inference request that failed. `status` is null when no valid response arrived. */
  v.object({ type: v.literal("error"), step, seconds, status: v.nullable(v.number()), text: v.string() }),
  /** A health check: the core's own inference request, which shows whether the server caused an error. */
  v.object({ type: v.literal("control"), step, seconds, passed: v.boolean() }),
]);

export const transcriptSchema = v.object({
  model: v.string(),
  contract: v.picklist(CONTRACTS),
  /** The sampling seed. Transcripts of release 0.1.0 do not have it. */
  seed: v.optional(v.number()),
  entries: v.array(entrySchema),
  /** The usage that was charged to the budgets. */
  spent: v.object({ requests: v.number(), tokens: v.number(), seconds }),
});

export type Transcript = v.InferOutput<typeof transcriptSchema>;
export type TranscriptEntry = v.InferOutput<typeof entrySchema>;
export type ToolRequest = v.InferOutput<typeof toolRequestSchema>;
