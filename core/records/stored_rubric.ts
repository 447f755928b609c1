// The files in which a run directory stores its rubric and the results of its function checks.
import * as v from "valibot";
import { InputError } from "../base/errors.ts";
import { sha256 } from "../base/hash.ts";
import { type CheckResult, checkResultSchema, type Rubric, rubricSchema } from "../schema/rubric_schema.ts";
import { toSafeFileName, writeEpisodeFile } from "./episode_files.ts";
import type { StoredRun } from "./stored_run.ts";

const RUBRIC_FILE = "rubric.json";

export function hashRubric(rubric: Rubric): string {
  return sha256(serializeRubric(rubric));
}

export function writeRubric(runDirectory: string, rubric: Rubric): void {
  writeEpisodeFile(runDirectory, RUBRIC_FILE, new TextEncoder().encode(serializeRubric(rubric)));
}

/**
 * Returns undefined if the run's suite had no criteria, checks or leaderboard.
 *
 * @throws {InputError} If rubric.json is missing, or does not have the hash in run.json.
 */
export function readRubric(run: StoredRun): Rubric | undefined {
  if (!run.record.rubric) return;
  const rubric = run.readJson(RUBRIC_FILE, rubricSchema);
  if (hashRubric(rubric) === run.record.rubric.sha256) return rubric;
  throw new InputError(`${RUBRIC_FILE} of ${run.directory} does not have the hash in run.json`);
}

export function writeCheckResults(runDirectory: string, pluginName: string, results: CheckResult[]): void {
  writeEpisodeFile(runDirectory, getCheckResultsPath(pluginName), new TextEncoder().encode(JSON.stringify(results)));
}

/** Returns no results if the plugin's file is missing or truncated, as it can be after an interruption. */
export function readCheckResults(run: StoredRun, pluginName: string): CheckResult[] {
  try {
    return run.readJson(getCheckResultsPath(pluginName), v.array(checkResultSchema));
  } catch (error) {
    if (error instanceof InputError) return [];
    throw error;
  }
}

/** Copies the rubric of the first shard, and the check results of every shard, into a merged run directory. */
export function copyRubric(shards: StoredRun[], runDirectory: string): void {
  const rubric = readRubric(shards[0]);
  if (!rubric) return;
  writeRubric(runDirectory, rubric);
  for (const { name } of shards[0].record.plugins) {
    const results = shards.values().map((shard) => readCheckResults(shard, name)).find(({ length }) => length > 0);
    if (results) writeCheckResults(runDirectory, name, results);
    else if (rubric.checks.length > 0) {
      throw new InputError(`No shard has an intact ${getCheckResultsPath(name)}: repair its shard with --resume`);
    }
  }
}

/** Parsing drops other keys, and puts the rest in the schema's order. */
function serializeRubric(rubric: Rubric): string {
  return JSON.stringify(v.parse(rubricSchema, rubric));
}

function getCheckResultsPath(pluginName: string): string {
  return `checks/${toSafeFileName(pluginName)}.json`;
}
