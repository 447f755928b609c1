// Converts the records of an older run directory format to the current one, in memory. Only StoredRun calls this, so
// no other code handles an older format.
import * as v from "valibot";
import { isRecord } from "../base/schema.ts";
import type { TerminationDetails } from "../schema/outcomes.ts";
import type { Receipt } from "../schema/receipt.ts";
import { receiptSchema } from "../schema/receipt_schema.ts";

// These match the reasons that format 1 recorded. They must not follow changes to the current messages.
const COLLISION_REASON = /^"(.*)" touched obstacle ([1-9]\d*)$/s;
const JOINT_LIMIT_REASON = /^"(.*)" reached -?\d+\.\d{3} (?:rad|m), past its limit of [-+.\de]+$/s;
const SPEED_LIMIT_REASON = /^"(.*)" reached \d+\.\d{3} (?:rad|m)\/s, past its limit of [-+.\de]+$/s;

/** Converts the unvalidated content of a format 1 run.json. The caller validates the result. */
export function migrateFormat1Record(record: Record<string, unknown>): Record<string, unknown> {
  // Format 1 let an episode write no files, and omitted the options that belong to the other command.
  const addedSettings = { diskLimit: 0, allowNoKernelLayer: false, stopAtContractFailure: false };
  const { settings } = record;
  return { ...record, format: 2, settings: isRecord(settings) ? { ...addedSettings, ...settings } : settings };
}

/** Adds the `details` that format 1 recorded only as text in `reason`. */
export function migrateFormat1Receipt(receipt: Receipt): Receipt {
  const details = parseTerminationDetails(receipt);
  // Parsing restores the key order of a receipt.
  return details ? v.parse(receiptSchema, { ...receipt, details }) : receipt;
}

/** Returns undefined unless a built-in check ended the episode. A custom task can report the same outcomes. */
function parseTerminationDetails({ outcome, reason, metrics }: Receipt): TerminationDetails | undefined {
  // The built-in collision check runs first, so the clearance is positive or null when a custom task reports one.
  if (outcome === "collision" && metrics.clearance !== null && metrics.clearance <= 0) {
    const match = COLLISION_REASON.exec(reason);
    return match ? { body: match[1], obstacle: Number(match[2]) - 1 } : undefined;
  }
  if (outcome === "joint-limit" || outcome === "speed-limit") {
    const match = (outcome === "joint-limit" ? JOINT_LIMIT_REASON : SPEED_LIMIT_REASON).exec(reason);
    return match ? { joint: match[1] } : undefined;
  }
}
