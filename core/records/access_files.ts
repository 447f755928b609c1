// The access record of a run: access/PLUGIN/ holds an inventory, and a file for each episode that has something to record.
// No receipt refers to these files, so observation changes no receipt. run.json has a hash of each plugin's directory.
import { join } from "node:path";
import type { GuestAccess } from "../../sandbox/supervisor/access_log.ts";
import { escapeToSingleLine } from "../base/escape.ts";
import { tryStat } from "../base/file_system.ts";
import { formatCount } from "../base/format.ts";
import { hashFiles } from "../base/hash.ts";
import {
  type AccessSummary,
  type EpisodeAccess,
  episodeAccessSchema,
  type Inventory,
  inventorySchema,
} from "../schema/access_record.ts";
import type { Receipt } from "../schema/receipt.ts";
import { toSafeFileName, writeEpisodeFile } from "./episode_files.ts";
import type { StoredRun } from "./stored_run.ts";

/** `toSafeFileName` returns neither of these stems. */
const INVENTORY_FILE = "_inventory.json", PREPARE_FILE = "_prepare.json";
const MAX_NAMED_PLUGINS = 5;

/** With a `scenario` of null, it identifies the calls of `check`, or else the call of `prepare`. */
type Episode = Pick<Receipt, "plugin"> & Pick<EpisodeAccess, "scenario"> & { check?: string };

export function writeInventory(runDirectory: string, plugin: string, inventory: Inventory): void {
  writeJson(runDirectory, `${getDirectory(plugin)}/${INVENTORY_FILE}`, inventory);
}

/** Writes nothing if `access` is undefined. */
export function writeEpisodeAccess(runDirectory: string, episode: Episode, access: GuestAccess | undefined): void {
  if (!access) return;
  const { accesses, routine, omitted, unobserved } = access;
  const record: EpisodeAccess = { scenario: episode.scenario, accesses, routine, omitted, unobserved };
  writeJson(runDirectory, getEpisodePath(episode), record);
}

/** Copies the access record of an episode whose receipt another run reuses. */
export function copyEpisodeAccess(source: StoredRun, runDirectory: string, episode: Episode): void {
  const path = getEpisodePath(episode);
  if (source.hasFile(path)) writeEpisodeFile(runDirectory, path, source.readFile(path));
}

/** Copies every file of a plugin's access record. */
export function copyPluginAccess(source: StoredRun, runDirectory: string, plugin: string): void {
  for (const path of listFiles(source, plugin)) writeEpisodeFile(runDirectory, path, source.readFile(path));
}

export function readInventory(run: StoredRun, plugin: string): Inventory {
  return run.readJson(`${getDirectory(plugin)}/${INVENTORY_FILE}`, inventorySchema);
}

export function* readEpisodeAccesses(run: StoredRun, plugin: string): Generator<EpisodeAccess> {
  for (const path of listFiles(run, plugin)) {
    if (!path.endsWith(`/${INVENTORY_FILE}`)) yield run.readJson(path, episodeAccessSchema);
  }
}

/** Returns how many accesses of `plugin` were denied, apart from routine ones and rejected tool calls. */
export function countDeniedAccesses(run: StoredRun, plugin: string): number {
  let deniedCount = 0;
  for (const { accesses, omitted } of readEpisodeAccesses(run, plugin)) {
    deniedCount += accesses.reduce((sum, { allowed, count }) => allowed ? sum : sum + count, omitted.denied);
  }
  return deniedCount;
}

/** Computes `access` of run.json from the files. */
export function summarizeAccess(run: StoredRun): AccessSummary[] {
  return run.record.plugins.map(({ name: plugin }) => ({
    plugin,
    sha256: hashFiles(listFiles(run, plugin).map((path) => [path, run.readFile(path)])),
    denied: countDeniedAccesses(run, plugin),
  }));
}

/** Yields a message for each plugin whose access record differs from what a complete run's run.json says of it. */
export function* findAlteredAccess(run: StoredRun): Generator<string> {
  const { access, complete } = run.record;
  if (!access && run.hasFile("access")) yield "run.json has no hash of the access record in access/";
  if (!access || !complete) return;
  const recordedByPlugin = new Map(access.map((summary) => [summary.plugin, summary]));
  for (const { plugin, sha256, denied } of summarizeAccess(run)) {
    const recorded = recordedByPlugin.get(plugin);
    if (recorded?.sha256 !== sha256) yield `${getDirectory(plugin)}/ does not have the hash in run.json`;
    else if (recorded.denied !== denied) {
      yield `run.json has ${recorded.denied} denied accesses of ${plugin}, but its access record has ${denied}`;
    }
  }
}

/** Returns one line for a command's summary if an access was denied, and otherwise none. It names no target. */
export function formatDenials(access: AccessSummary[] = [], displayPath: string): string[] {
  const names = access.filter(({ denied }) => denied > 0).map(({ plugin }) => plugin);
  if (names.length === 0) return [];
  const total = access.reduce((sum, { denied }) => sum + denied, 0);
  const suffix = names.length > MAX_NAMED_PLUGINS ? ` and ${names.length - MAX_NAMED_PLUGINS} more` : "";
  return [escapeToSingleLine(
    `Denied: ${formatCount(total, "access attempt")} by ${names.slice(0, MAX_NAMED_PLUGINS).join(", ")}${suffix}. ` +
      `To list them: armlock audit ${displayPath}`,
  )];
}

function getDirectory(plugin: string): string {
  return `access/${toSafeFileName(plugin)}`;
}

function getEpisodePath({ plugin, scenario, check }: Episode): string {
  if (check !== undefined) return `${getDirectory(plugin)}/_check-${toSafeFileName(check)}.json`;
  return `${getDirectory(plugin)}/${scenario === null ? PREPARE_FILE : `${toSafeFileName(scenario)}.json`}`;
}

function listFiles(run: StoredRun, plugin: string): string[] {
  const directory = getDirectory(plugin);
  if (!tryStat(join(run.directory, directory))?.isDirectory) return [];
  return Array.from(Deno.readDirSync(join(run.directory, directory)), ({ name }) => name)
    .filter((name) => /^[^.].*\.json$/.test(name)).sort().map((name) => `${directory}/${name}`);
}

/** The file has no line ending that version control could convert, and a kill cannot leave it truncated. */
function writeJson(runDirectory: string, path: string, value: unknown): void {
  writeEpisodeFile(runDirectory, `${path}.new`, new TextEncoder().encode(JSON.stringify(value)));
  Deno.renameSync(join(runDirectory, `${path}.new`), join(runDirectory, path));
}
