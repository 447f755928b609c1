import { join } from "node:path";
import { RefusedError } from "../base/errors.ts";
import { tryStat } from "../base/file_system.ts";
import { findIncompatibilities } from "../records/compatibility.ts";
import { formatShard, getShard } from "../records/pending_episodes.ts";
import { createStaleReceiptFilter } from "../records/python_environment.ts";
import { StoredRun } from "../records/stored_run.ts";
import { isOutcomeInCategory } from "../schema/outcomes.ts";
import type { Receipt } from "../schema/receipt.ts";
import { RUN_FORMAT_VERSION, type RunRecord } from "../schema/run_record.ts";

/** Returns undefined if `directory` has no run.json: no command has run there, or it was killed before writing one. */
export function openExistingRun(directory: string): StoredRun | undefined {
  return tryStat(join(directory, "run.json")) && new StoredRun(directory);
}

/**
 * Returns the receipts to keep from the existing run in the output directory of `record`, and copies that run's start
 * time to `record`. A receipt is dropped, so that its episode runs again, if its outcome is a harness failure, if its
 * files are missing or corrupt, or if a change to the Python environment may change it.
 *
 * @throws {RefusedError} If the existing run has an older format or is incompatible with `record`.
 */
export function readResumableReceipts(
  record: RunRecord,
  onKept: (receipt: Receipt, run: StoredRun) => void,
): Iterable<Receipt> {
  const run = openExistingRun(record.settings.out);
  if (!run) return [];
  checkResumable(run, record);
  record.started = run.record.started;
  if (!run.hasFile("episodes.jsonl")) return [];
  const isStale = createStaleReceiptFilter(run.record, record);
  return run.readReceipts({ skipCorruptLines: true }).filter((receipt) => {
    const isKept = !isOutcomeInCategory("harness", receipt.outcome) && !isStale(receipt) && run.hasIntactFiles(receipt);
    if (isKept) onKept(receipt, run);
    return isKept;
  });
}

function checkResumable(run: StoredRun, record: RunRecord): void {
  // Format 1 episodes ran under other isolation rules and limits, so one run must not mix them with new episodes.
  if (run.storedFormat !== RUN_FORMAT_VERSION) {
    throw new RefusedError(
      `Cannot resume ${run.directory}: it has run directory format ${run.storedFormat}, whose episodes ran under ` +
        `different limits. Resume it with Armlock ${run.record.versions.armlock}, or start again with another --out`,
    );
  }
  // A plugin that was blocked before its files were read has no hash to compare and no receipt to keep.
  const plugins = run.record.plugins.map((storedPlugin) => {
    const wasBlocked = storedPlugin.sha256 === null && storedPlugin.failure?.outcome === "blocked";
    return wasBlocked && record.plugins.find(({ name }) => name === storedPlugin.name) || storedPlugin;
  });
  const differences = findIncompatibilities({ ...run.record, plugins }, record);
  const storedEntries = new Map(run.record.grading?.submissions.map(({ name, entry }) => [name, entry]));
  for (const { name, entry } of record.grading?.submissions ?? []) {
    if (entry !== (storedEntries.get(name) ?? entry)) differences.push(`the entry file of ${name} differs`);
  }
  const [storedShard, requestedShard] = [run.record, record].map(getShard).map(formatShard);
  if (storedShard !== requestedShard) differences.unshift(`--shard is ${requestedShard}, not ${storedShard}`);
  if (differences.length > 0) {
    throw new RefusedError(
      `Cannot resume ${run.directory}, because the run has changed: ${differences.join("; ")}. ` +
        `Pass the original options and inputs, or choose another --out${
          record.grading ? " and pass this run as --from" : ""
        }`,
    );
  }
}
