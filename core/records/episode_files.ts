// The paths of an episode's trace, log and transcript in a run directory.
import { dirname, join } from "node:path";
import { sha256 } from "../base/hash.ts";
import { writeAll } from "../base/print.ts";
import type { Receipt } from "../schema/receipt.ts";

const EXTENSIONS = { traces: "npy", logs: "txt", transcripts: "json" };

/** Returns a portable file name. Distinct names give distinct results, even on a case-insensitive file system. */
export function toSafeFileName(name: string): string {
  if (/^[a-z0-9][a-z0-9._-]{0,60}$/.test(name)) return name;
  const asciiName = name.normalize("NFKD").replace(/\p{M}/gu, "").replace(/[^\w.-]+/g, "_").replace(/^[.-]/, "_");
  return `${asciiName.slice(0, 50)}~${sha256(name).slice(0, 10)}`;
}

/** Returns the path of an episode's file, relative to the run directory. */
export function getEpisodeFilePath(kind: keyof typeof EXTENSIONS, pluginName: string, scenarioName: string): string {
  return `${kind}/${toSafeFileName(pluginName)}/${toSafeFileName(scenarioName)}.${EXTENSIONS[kind]}`;
}

/**
 * Returns the relative paths of an episode's trace, log and transcript, in that order, omitting those that it lacks.
 * They are computed from the plugin and scenario names, so a path in an untrusted receipt is never used for writing.
 */
export function listEpisodeFiles({ plugin, scenario, log, transcript }: Receipt): string[] {
  const kinds = ["traces", log && "logs", transcript && "transcripts"] as const;
  return kinds.flatMap((kind) => kind ? getEpisodeFilePath(kind, plugin, scenario) : []);
}

/** Writes the concatenation of `chunks`, creating parent directories as needed. */
export function writeEpisodeFile(runDirectory: string, relativePath: string, ...chunks: Uint8Array[]): void {
  const path = join(runDirectory, relativePath);
  using file = createFile(path);
  for (const chunk of chunks) writeAll(file, chunk);
}

function createFile(path: string): Deno.FsFile {
  const options = { write: true, create: true, truncate: true };
  try {
    return Deno.openSync(path, options);
  } catch (error) {
    if (!(error instanceof Deno.errors.NotFound)) throw error;
    Deno.mkdirSync(dirname(path), { recursive: true });
    return Deno.openSync(path, options);
  }
}
