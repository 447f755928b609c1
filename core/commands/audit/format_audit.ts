// The text output of `audit`. Every name, target and instruction is untrusted, and is escaped.
import { escapeControlCharacters, escapeToSingleLine } from "../../base/escape.ts";
import { formatCount, formatTable } from "../../base/format.ts";
import {
  type AuditedAccess,
  hasDeniedAccess,
  listInventoryFields,
  listTruncations,
  type PluginAudit,
} from "../../isolation/audit_run.ts";
import type { RunRecord } from "../../schema/run_record.ts";

/** Without `--full`, a list has at most this many items, and a table this many rows. */
const MAX_ITEMS = 5, MAX_ROWS = 20;

export function formatAudit({ complete, probes }: RunRecord, plugins: PluginAudit[], isFull: boolean): string {
  const probeLines = [...Map.groupBy(probes ?? [], ({ subject }) => subject)].map(([subject, group]) => {
    const heldCount = group.filter(({ verdict }) => verdict === "held").length;
    return `Before the run, ${heldCount} of ${formatCount(group.length, "canary probe")} held for ${subject}.`;
  });
  const unobserved = [
    ...Map.groupBy(
      plugins.flatMap(({ plugin, unobserved }) => unobserved.map((reason) => ({ plugin, reason }))),
      ({ reason }) => reason,
    ),
  ]
    .map(([reason, group]) => `Not observed for ${formatList(group.map(({ plugin }) => plugin), isFull)}: ${reason}.`);
  const footer = [
    ...unobserved,
    ...probeLines.length > 0
      ? probeLines
      : ["No canary probe ran before this run: `run --verify` and `grade` run them."],
    ...complete ? [] : ["The run is unfinished, so its access record is incomplete and has no hash."],
    `${plugins.filter(hasDeniedAccess).length} of ${formatCount(plugins.length, "plugin")} had a recorded denial.`,
  ];
  return [...plugins.map((plugin) => formatPlugin(plugin, isFull)), footer.map(escapeToSingleLine).join("\n")].join(
    "\n\n",
  );
}

function formatPlugin(audit: PluginAudit, isFull: boolean): string {
  const { instructions, routine } = audit;
  const accesses = audit.accesses ?? [];
  const lines = listInventoryFields(audit, isFull).flatMap(([label, items]) =>
    (isFull ? items : [formatList(items, false)]).map((item, index) =>
      `${index === 0 ? label : ""}`.padEnd(17) + escapeToSingleLine(item)
    )
  );
  const rows = [
    ...accesses.map((access) => formatRow(access.allowed ? "allowed" : "DENIED", access)),
    ...isFull ? routine.map((access) => formatRow("routine", access)) : [],
  ];
  const shownRows = isFull ? rows : rows.slice(0, MAX_ROWS);
  if (rows.length > 0) {
    lines.push(...formatTable(["verdict", "operation", "count", "scenarios", "target"], shownRows).split("\n"));
  }
  if (rows.length > shownRows.length) lines.push(`… and ${rows.length - shownRows.length} more, which --full lists`);
  if (!isFull && routine.length > 0) {
    lines.push(`Routine probing of ${formatCount(routine.length, "target")} was denied: --full lists it.`);
  }
  lines.push(...listTruncations(audit).map((text) => `The record was truncated: ${text}.`));
  if (!audit.observed) lines.push("Its access was NOT observed.");
  else if (!hasDeniedAccess(audit)) lines.push("No denied access.");
  for (const { source, text, truncated } of isFull ? instructions : []) {
    lines.push(`${escapeToSingleLine(source)}${truncated ? " (truncated)" : ""}:`);
    lines.push(...escapeControlCharacters(text).trimEnd().split("\n").map((line) => `| ${line}`));
  }
  return [escapeToSingleLine(audit.plugin), ...lines].join("\n  ");
}

function formatRow(verdict: string, { operation, count, scenarios, target }: AuditedAccess): (string | number)[] {
  const location = scenarios.length === 0 ? "(function calls)" : scenarios[0] + (scenarios.length > 1 ? ", …" : "");
  return [verdict, operation, count, location, target];
}

function formatList(items: string[], isFull: boolean): string {
  if (isFull || items.length <= MAX_ITEMS) return items.join(", ");
  return `${items.slice(0, MAX_ITEMS).join(", ")} and ${items.length - MAX_ITEMS} more`;
}
