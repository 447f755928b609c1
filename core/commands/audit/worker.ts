import { InputError, RefusedError } from "../../base/errors.ts";
import { printLine } from "../../base/print.ts";
import { formatSuggestion } from "../../base/suggest.ts";
import { auditRun, hasDeniedAccess } from "../../isolation/audit_run.ts";
import { findAlteredAccess } from "../../records/access_files.ts";
import { StoredRun } from "../../records/stored_run.ts";
import { formatAudit } from "./format_audit.ts";

export interface AuditInput {
  runDirectory: string;
  plugin?: string;
  full: boolean;
  failOnDenied: boolean;
  json: boolean;
}

export default function printAudit({ runDirectory, plugin: name, full, failOnDenied, json }: AuditInput): number {
  const run = new StoredRun(runDirectory);
  const { complete, probes = null, plugins: pluginRecords } = run.record;
  const [alteration] = findAlteredAccess(run);
  if (alteration) throw new InputError(`Cannot audit ${runDirectory}: ${alteration}. Use the original run directory`);
  const plugins = auditRun(run).filter(({ plugin }) => name === undefined || plugin.normalize() === name.normalize());
  if (name !== undefined && plugins.length === 0) {
    throw new InputError(
      `The run has no plugin "${name}". ${formatSuggestion(name, pluginRecords.map(({ name }) => name))}`,
    );
  }
  printLine(json ? JSON.stringify({ complete, probes, plugins }) : formatAudit(run.record, plugins, full));
  if (!failOnDenied) return 0;
  if (plugins.some(hasDeniedAccess)) return 1;
  if (complete && plugins.every(({ observed }) => observed)) return 0;
  throw new RefusedError(
    `Cannot show that no access was denied: ${complete ? "not all access was observed" : "the run is unfinished"}`,
  );
}
