// The formats of the files below access/ in a run directory, and of `access` and `probes` in run.json.
import * as v from "valibot";
import { OPERATIONS } from "../../sandbox/supervisor/access_log.ts";

const count = v.pipe(v.number(), v.safeInteger(), v.minValue(0));
const strings = v.array(v.string());
const accesses = v.array(
  v.object({ operation: v.picklist(OPERATIONS), target: v.string(), allowed: v.boolean(), count }),
);

/** What a plugin tried in one episode. A `scenario` of null stands for its function calls, such as `prepare`. */
export const episodeAccessSchema = v.object({
  scenario: v.nullable(v.string()),
  accesses,
  routine: accesses,
  omitted: v.object({ denied: count, granted: count, routine: count }),
  unobserved: strings,
});

/** What a plugin could reach. */
export const inventorySchema = v.object({
  files: v.array(v.object({ path: v.string(), sha256: v.string() })),
  /** The files and directories that were left out of its copy. */
  excluded: v.array(v.object({ path: v.string(), reason: v.string() })),
  /** It exceeds the length of `excluded` if that list was truncated. */
  excludedCount: count,
  readable: strings,
  interpreter: v.nullable(v.object({ program: v.string(), version: v.string() })),
  /** The versions of the packages that it could import, by name. */
  packages: v.record(v.string(), v.string()),
  instructions: v.array(v.object({ source: v.string(), text: v.string(), truncated: v.boolean() })),
});

/** `sha256` covers the plugin's directory below access/, and `denied` counts the denied accesses in it. */
export const accessSummarySchema = v.object({ plugin: v.string(), sha256: v.string(), denied: count });

/** A canary probe that ran before the plugins, as in `verify --json`. */
export const probeRecordSchema = v.object({
  subject: v.string(),
  guarantee: v.string(),
  probe: v.string(),
  verdict: v.string(),
  /** The result under each layer configuration. The details are omitted, because they have random paths. */
  ways: v.record(v.string(), v.object({ result: v.string() })),
});

export type EpisodeAccess = v.InferOutput<typeof episodeAccessSchema>;
export type Inventory = v.InferOutput<typeof inventorySchema>;
export type AccessSummary = v.InferOutput<typeof accessSummarySchema>;
export type ProbeRecord = v.InferOutput<typeof probeRecordSchema>;
