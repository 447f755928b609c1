import { InputError } from "../../base/errors.ts";
import { formatCount } from "../../base/format.ts";
import { findIncompatibilities } from "../../records/compatibility.ts";
import { formatShard, getShard, PendingEpisodes } from "../../records/pending_episodes.ts";
import type { StoredRun } from "../../records/stored_run.ts";

const MAX_LISTED_PROBLEMS = 50;

/**
 * Checks that `shards` holds each shard of one run exactly once, complete and intact.
 *
 * @throws {InputError} With one line for each shard that is incompatible, missing, repeated, incomplete or corrupt.
 */
export function checkShards(shards: StoredRun[]): void {
  // The largest group of compatible shards defines the run, so an incompatible shard is named even if it comes first.
  const groups: StoredRun[][] = [];
  for (const shard of shards) {
    const group = groups.find(([firstShard]) => findMismatches(firstShard, shard).length === 0);
    if (group) group.push(shard);
    else groups.push([shard]);
  }
  const [largestGroup, ...otherGroups] = groups.sort((a, b) => b.length - a.length);
  const [reference] = largestGroup;
  const problems = otherGroups.flat().map((shard) =>
    `${shard.directory} is not from the same run as ${reference.directory}: ` +
    findMismatches(reference, shard).join("; ")
  );
  const shardsByIndex = Map.groupBy(largestGroup, ({ record }) => getShard(record).index);
  const { count } = getShard(reference.record);
  for (let index = 1; index <= count && problems.length < MAX_LISTED_PROBLEMS; index++) {
    const problem = findShardProblem(shardsByIndex.get(index) ?? []);
    if (problem) problems.push(`shard ${formatShard({ index, count })} ${problem}`);
  }
  if (problems.length > 0) throw new InputError(`Cannot merge these runs:\n  ${problems.join("\n  ")}`);
}

function findMismatches(expected: StoredRun, actual: StoredRun): string[] {
  const [expectedCount, actualCount] = [expected, actual].map(({ record }) => getShard(record).count);
  const mismatches = findIncompatibilities(expected.record, actual.record);
  if (actualCount !== expectedCount) mismatches.unshift(`its shard count is ${actualCount}, not ${expectedCount}`);
  if (actual.storedFormat !== expected.storedFormat) {
    mismatches.unshift(`its format is ${actual.storedFormat}, not ${expected.storedFormat}`);
  }
  if (JSON.stringify(actual.record.grading) !== JSON.stringify(expected.record.grading) && mismatches.length === 0) {
    mismatches.push("its adjustments or entry files differ");
  }
  const [expectedPython, actualPython] = [expected, actual].map(({ record }) => record.pythonEnvironment);
  if (expectedPython && actualPython && expectedPython.hasNumpy !== actualPython.hasNumpy) {
    mismatches.push("only one had NumPy");
  }
  return mismatches;
}

/** `candidates` are the run directories that have one shard index. */
function findShardProblem(candidates: StoredRun[]): string | undefined {
  if (candidates.length === 0) return "is missing";
  if (candidates.length > 1) return `is repeated: ${candidates.map(({ directory }) => directory).join(", ")}`;
  const [shard] = candidates;
  const { directory, record } = shard;
  if (!record.complete) return `is incomplete: finish ${directory} with --resume`;
  const [alteredInput] = shard.findAlteredInputs(shard.readSceneWithTaskCode());
  if (alteredInput) return `is corrupt, because ${alteredInput}: ${directory}`;
  const pendingEpisodes = new PendingEpisodes(record, shard.readScenarios());
  for (const receipt of shard.readReceipts()) {
    if (shard.hasIntactFiles(receipt) && pendingEpisodes.markCompleted(receipt) !== undefined) continue;
    return `is corrupt (plugin "${receipt.plugin}", scenario "${receipt.scenario}"): repair ${directory} with --resume`;
  }
  for (const episode of record.unused ?? []) pendingEpisodes.markCompleted(episode);
  const missingCount = pendingEpisodes.remainingCount;
  if (missingCount > 0) return `lacks ${formatCount(missingCount, "receipt")}: ${directory}`;
}
