// Adds the access records to a report. A student's feedback page never has them, because a target can encode a goal.
import { InputError } from "../../base/errors.ts";
import {
  auditRun,
  hasDeniedAccess,
  listInventoryFields,
  listTruncations,
  type PluginAudit,
} from "../../isolation/audit_run.ts";
import { findAlteredAccess } from "../../records/access_files.ts";
import { StoredRun } from "../../records/stored_run.ts";
import type { AccessDescription, RunGroup } from "../../viewer/report_data.ts";

/** `audit --full` lists the rest. */
const MAX_ITEMS = 100;

export function addAccessDescriptions(groups: RunGroup[], locations: { name: string; directory: string }[]): void {
  for (const group of groups) {
    group.access = group.runs.flatMap(({ name }) => {
      const run = new StoredRun(locations.find((location) => location.name === name)!.directory);
      try {
        for (const alteration of findAlteredAccess(run)) throw new InputError(alteration);
        return auditRun(run).map((audit) =>
          describeAudit(audit, group.runs.length > 1 ? `${audit.plugin} (${name})` : audit.plugin)
        );
      } catch (error) {
        if (!(error instanceof InputError)) throw error;
        const problem = error.message.replaceAll(run.directory, name);
        return [{
          label: name,
          status: "damaged record",
          accesses: [],
          properties: [["problem", problem]],
          instructions: [],
        }];
      }
    });
  }
}

function describeAudit(audit: PluginAudit, label: string): AccessDescription {
  const fields: [string, string[]][] = [
    ...listInventoryFields(audit, true),
    ["truncated", listTruncations(audit)],
    ["not observed", audit.unobserved],
  ];
  const formatItems = (items: string[]): string =>
    items.slice(0, MAX_ITEMS).join("; ") + (items.length > MAX_ITEMS ? ` and ${items.length - MAX_ITEMS} more` : "");
  return {
    label,
    status: hasDeniedAccess(audit) ? "denied access" : audit.observed ? "no denied access" : "not observed",
    accesses: [
      ...(audit.accesses ?? []).map((access) => ({ ...access, verdict: access.allowed ? "allowed" : "denied" })),
      ...audit.routine.map((access) => ({ ...access, verdict: "routine" })),
    ],
    properties: fields.filter(([, items]) => items.length > 0).map(([name, items]) => [name, formatItems(items)]),
    instructions: audit.instructions,
  };
}
