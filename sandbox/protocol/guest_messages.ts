// The messages that a guest may send to the core. Each is untrusted, and is validated against this schema.
import * as v from "valibot";
import { FrameError } from "./frame.ts";

/** The core clones a result between workers and writes it as JSON, and both operations recurse. */
const MAX_RESULT_DEPTH = 200;

const id = v.pipe(v.number(), v.safeInteger());

const guestMessageSchema = v.variant("type", [
  // Ends a round. The payload is the round number, then a row for each episode that acted: its id and its action.
  v.object({
    type: v.literal("actions"),
    signals: v.optional(v.array(v.tuple([id, v.string(), v.nullable(v.number())]))),
  }),
  v.object({ type: v.literal("stage"), id, stage: v.picklist(["start", "control"]) }),
  v.object({ type: v.literal("log"), id, text: v.string() }),
  v.object({
    type: v.literal("end"),
    id,
    outcome: v.picklist(["load-failed", "gave-up", "invalid-action", "crashed"]),
    reason: v.string(),
  }),
  // The episode needs something that a `node:vm` context does not have.
  v.object({ type: v.literal("needs-process"), id }),
  // The episode is about to import an installed Python module that its fork server has not imported.
  v.object({ type: v.literal("import"), id, module: v.pipe(v.string(), v.maxLength(200)) }),
  v.object({ type: v.literal("ask"), id, topic: v.string(), request: v.optional(v.unknown()) }),
  v.object({ type: v.literal("ready"), version: id }),
  v.object({
    type: v.literal("result"),
    value: v.optional(v.unknown()),
    error: v.optional(v.string()),
    /** The plugin has no such export. */
    missing: v.optional(v.boolean()),
  }),
]);

export type GuestMessage = v.InferOutput<typeof guestMessageSchema>;

const ACTIONS_WITHOUT_SIGNALS: GuestMessage = { type: "actions" };

/** A frame without a message is an `actions` frame without signals. */
export function parseGuestMessage(message: unknown): GuestMessage {
  if (message === undefined) return ACTIONS_WITHOUT_SIGNALS;
  const result = v.safeParse(guestMessageSchema, message, { abortEarly: true });
  if (!result.success) throw new FrameError("a message that is not in the protocol");
  if (result.output.type === "result" && exceedsDepth(result.output.value, MAX_RESULT_DEPTH)) {
    throw new FrameError(`a result nested more than ${MAX_RESULT_DEPTH} levels deep`);
  }
  return result.output;
}

function exceedsDepth(value: unknown, maxDepth: number): boolean {
  if (typeof value !== "object" || value === null) return false;
  return maxDepth === 0 || Object.values(value).some((child) => exceedsDepth(child, maxDepth - 1));
}
