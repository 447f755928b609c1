// Combines a run's access files and transcripts into what `audit` prints and the report shows.
import type { Access } from "../../sandbox/supervisor/access_log.ts";
import { MAX_TARGET_LENGTH } from "../../sandbox/supervisor/access_log.ts";
import { formatCount } from "../base/format.ts";
import { isRecord } from "../base/schema.ts";
import { transcriptSchema } from "../llm/transcript.ts";
import { readEpisodeAccesses, readInventory } from "../records/access_files.ts";
import { getLlmRecord } from "../records/model_records.ts";
import type { StoredRun } from "../records/stored_run.ts";
import type { Inventory } from "../schema/access_record.ts";
import type { Receipt } from "../schema/receipt.ts";
import type { PluginRecord } from "../schema/run_record.ts";

export interface AuditedAccess extends Access {
  /** The first MAX_SCENARIOS scenarios in which it occurred. An access in a function call has none. */
  scenarios: string[];
}

/** An element of `plugins` in the output of `audit --json`. */
export interface PluginAudit extends Inventory {
  plugin: string;
  /** Denied accesses, and then uses of grants and admitted tool calls. Null if the run has no access record. */
  accesses: AuditedAccess[] | null;
  routine: AuditedAccess[];
  /** The number of accesses that are not listed, because a bound was reached. */
  omitted: { denied: number; granted: number; routine: number };
  /** The names of the tools that the plugin offered to the model, and of those that the model requested. */
  tools: { offered: string[]; requested: string[]; rejected: string[] };
  /** What could not be observed, and why. */
  unobserved: string[];
  /** False if `accesses` may lack more than the language's usual exceptions, so that an empty list shows nothing. */
  observed: boolean;
}

const MAX_LISTED_TARGETS = 1000;
const MAX_SCENARIOS = 100;
const NO_INVENTORY: Inventory = {
  files: [],
  excluded: [],
  excludedCount: 0,
  readable: [],
  interpreter: null,
  packages: {},
  instructions: [],
};

/** What no machine can observe from outside a guest. */
const UNOBSERVED_BY_LANGUAGE: Record<string, string[]> = {
  python: [
    "Reads of environment variables, which need no system call. The environment holds none of the operator's variables",
    "Queries of a file's existence, size and times",
  ],
  deno: ["Program starts, unless the guest itself reports them, which a plugin can evade. They are always denied"],
};

/** Returns the audit of each of the run's plugins. */
export function auditRun(run: StoredRun): PluginAudit[] {
  const hasTranscripts = run.record.llm !== undefined;
  const receipts = Map.groupBy(hasTranscripts ? run.readReceipts() : [], ({ plugin }) => plugin);
  return run.record.plugins.map((plugin) => auditPlugin(run, plugin, receipts.get(plugin.name) ?? []));
}

export function hasDeniedAccess({ accesses, omitted, tools }: PluginAudit): boolean {
  return omitted.denied > 0 || tools.rejected.length > 0 || (accesses ?? []).some(({ allowed }) => !allowed);
}

/** Returns the lists that describe what a plugin could reach, apart from empty ones. */
export function listInventoryFields(audit: PluginAudit, hasHashes: boolean): [label: string, items: string[]][] {
  const { interpreter, files, excluded, readable, packages, instructions, tools } = audit;
  return Object.entries({
    "runtime": interpreter ? [`${interpreter.version} (${interpreter.program})`] : [],
    "files": files.map(({ path, sha256 }) => hasHashes ? `${sha256}  ${path}` : path),
    "left out": excluded.map(({ path, reason }) => `${path} (${reason})`),
    "readable": readable,
    "packages": Object.entries(packages).map((entry) => entry.join(" ")),
    "instructions": instructions.map(({ source }) => source),
    "tools offered": tools.offered,
    "tools requested": tools.requested,
    "tools rejected": tools.rejected,
  }).filter(([, items]) => items.length > 0);
}

/** Describes each bound that a plugin's record has reached. */
export function listTruncations({ omitted, excluded, excludedCount }: PluginAudit): string[] {
  const counts = Object.entries(omitted).map(([category, count]) => [count, `${category} attempt`] as const);
  return [...counts, [excludedCount - excluded.length, "left-out file"] as const]
    .filter(([count]) => count > 0).map(([count, noun]) => `it does not list ${formatCount(count, noun)}`);
}

function auditPlugin(
  run: StoredRun,
  { name: plugin, language, grants, preparation }: PluginRecord,
  receipts: Receipt[],
): PluginAudit {
  const { access } = run.record;
  const llm = getLlmRecord(run.record, plugin);
  const omitted = { denied: 0, granted: 0, routine: 0 };
  const totals = { denied: new Map(), granted: new Map(), routine: new Map<string, AuditedAccess>() };
  function addAccess(access: Access, scenario: string | null, isRoutine = false): void {
    const category = isRoutine ? "routine" : access.allowed ? "granted" : "denied";
    const entries: Map<string, AuditedAccess> = totals[category];
    const key = `${access.operation} ${access.target}`;
    if (!entries.has(key) && entries.size >= MAX_LISTED_TARGETS) return void (omitted[category] += access.count);
    const total = entries.getOrInsert(key, { ...access, count: 0, scenarios: [] });
    total.count += access.count;
    if (scenario === null || total.scenarios.length >= MAX_SCENARIOS || total.scenarios.includes(scenario)) return;
    total.scenarios.push(scenario);
  }

  const tools = collectToolUse(run, [
    { scenario: null, transcript: preparation?.transcript },
    ...receipts.toSorted((a, b) => a.scenario < b.scenario ? -1 : 1),
  ], addAccess);
  const unobserved = new Set(
    access ? [] : ["All access: the version of Armlock that made this run kept no access record"],
  );
  if (llm?.warning) unobserved.add(llm.warning.replace(/\.$/, ""));
  for (const episode of readEpisodeAccesses(run, plugin)) {
    for (const each of episode.accesses) addAccess(each, episode.scenario);
    for (const each of episode.routine) addAccess(each, episode.scenario, true);
    for (const category of ["denied", "granted", "routine"] as const) omitted[category] += episode.omitted[category];
    for (const reason of episode.unobserved) unobserved.add(reason);
  }
  const inventory = access ? readInventory(run, plugin) : NO_INVENTORY;
  const template = grants.llm && llm?.template
    ? [{ source: `the chat template of ${llm.model}`, text: llm.template, truncated: false }]
    : [];
  return {
    plugin,
    ...inventory,
    instructions: [...inventory.instructions, ...template],
    accesses: access ? [...totals.denied.values(), ...totals.granted.values()] : null,
    routine: [...totals.routine.values()],
    omitted,
    tools,
    unobserved: [
      ...unobserved,
      ...llm?.unchecked?.length ? [`What the model's API does not show: ${llm.unchecked.join(", ")}`] : [],
      ...access && language && Object.hasOwn(UNOBSERVED_BY_LANGUAGE, language) ? UNOBSERVED_BY_LANGUAGE[language] : [],
    ],
    observed: unobserved.size === 0,
  };
}

/** Calls `onAccess` for each tool call that was admitted or rejected. */
function collectToolUse(
  run: StoredRun,
  conversations: { scenario: string | null; transcript?: { file: string } }[],
  onAccess: (access: Access, scenario: string | null) => void,
): PluginAudit["tools"] {
  const [offered, requested, rejected] = [0, 1, 2].map(() => new Set<string>());
  const addName = (names: Set<string>, name: string): void => void (names.size < MAX_LISTED_TARGETS && names.add(name));
  for (const { scenario, transcript } of conversations) {
    for (const entry of transcript ? run.readJson(transcript.file, transcriptSchema).entries : []) {
      for (const schema of entry.type === "prompt" ? entry.tools : []) {
        if (isRecord(schema) && isRecord(schema.function)) addName(offered, String(schema.function.name));
      }
      for (const { tool, verdict } of entry.type === "reply" ? entry.requests : []) {
        const target = tool.slice(0, MAX_TARGET_LENGTH);
        addName(requested, target);
        if (verdict === "rejected") addName(rejected, target);
        if (verdict !== "not-run") {
          onAccess({ operation: "tool", target, allowed: verdict === "admitted", count: 1 }, scenario);
        }
      }
    }
  }
  return { offered: [...offered].sort(), requested: [...requested].sort(), rejected: [...rejected].sort() };
}
