// The results of a sweep, with one row for each variant: as a table for the terminal, and as sweep.csv.
import { formatCsv } from "../base/csv.ts";
import { formatTable } from "../base/format.ts";
import { computeWilsonInterval } from "../base/statistics.ts";
import type { PluginSummary } from "../schema/receipt.ts";
import type { RunRecord } from "../schema/run_record.ts";
import { formatInterval, formatMetricValue } from "./metric_listing.ts";
import { formatFailureCounts, formatLlmTable, formatRate } from "./run_listing.ts";

export const SWEEP_FILE = "sweep.csv";

interface SweepRow {
  /** The name of the plugin that was varied. */
  plugin: string;
  /** One element for each key. It is null if the key does not apply to the plugin. */
  values: (string | null)[];
  summary: PluginSummary;
  successInterval: [low: number, high: number];
}

/** Returns the swept keys, then any others in which variants differ, and a row for each plugin in `record.summary`. */
function listRows(record: RunRecord): { keys: string[]; rows: SweepRow[] } {
  const variants = new Map(record.plugins.map(({ name, variant }) => [name, variant]));
  const overriddenKeys = record.plugins.flatMap(({ variant }) => Object.keys(variant?.overrides ?? {}));
  const keys = [...new Set([...record.sweep!.map(({ key }) => key), ...overriddenKeys])];
  // The repeats of a scenario are not independent samples, so together they count as one.
  const { repeats = 1 } = record.settings;
  const rows = record.summary.map((summary): SweepRow => {
    const { plugin = summary.plugin, overrides = {} } = variants.get(summary.plugin) ?? {};
    return {
      plugin,
      values: keys.map((key) => Object.hasOwn(overrides, key) ? overrides[key] : null),
      summary,
      successInterval: computeWilsonInterval(summary.succeeded / repeats, summary.attempted / repeats),
    };
  });
  return { keys, rows };
}

/** `record` must be complete and have a `sweep`. The table has the scene's objective, or else the time to success. */
export function formatSweepTable(record: RunRecord): string {
  const { keys, rows } = listRows(record);
  const { objective, units = {} } = record.scoring ?? {};
  const metric = objective?.metric ?? "timeToSuccess";
  return formatLlmTable(record.summary) + formatTable(
    ["plugin", ...keys, "successes", "95% interval", metric, "95% interval", "failures"],
    rows.map(({ plugin, values, summary, successInterval }) => {
      const estimate = summary.metrics?.[metric];
      return [
        plugin,
        ...values.map((value) => value ?? "-"),
        formatRate(summary.succeeded, summary.attempted),
        successInterval.map((bound) => `${Math.round(100 * bound)}%`).join(" to "),
        formatMetricValue(estimate?.mean ?? null, units[metric]),
        (estimate && formatInterval(estimate)) || "-",
        formatFailureCounts(summary.outcomes),
      ];
    }),
  );
}

/** Returns the content of sweep.csv. `record` must be complete and have a `sweep`. */
export function formatSweepCsv(record: RunRecord): string {
  const { keys, rows } = listRows(record);
  const metrics = Object.keys(record.scoring?.units ?? {});
  const statistics = ["mean", "low", "high", "count"] as const;
  const resultColumns = [
    "variant",
    "attempted",
    "executed",
    "succeeded",
    "success.rate",
    "success.low",
    "success.high",
  ];
  const keyColumns = keys.map((key) => key === "plugin" || resultColumns.includes(key) ? `param.${key}` : key);
  const metricColumns = metrics.flatMap((name) => statistics.map((statistic) => `${name}.${statistic}`));
  return formatCsv(
    ["plugin", ...keyColumns, ...resultColumns, ...metricColumns],
    rows.map(({ plugin, values, summary, summary: { attempted, executed, succeeded }, successInterval }) => [
      plugin,
      // As text, a negative number would be escaped like a formula.
      ...values.map((value) =>
        value !== null && /^[+-]/.test(value) && isFinite(Number(value)) ? Number(value) : value
      ),
      summary.plugin,
      attempted,
      executed,
      succeeded,
      ...attempted > 0 ? [succeeded / attempted, ...successInterval] : [null, null, null],
      ...metrics.flatMap((name) => statistics.map((statistic) => summary.metrics?.[name]?.[statistic] ?? null)),
    ]),
  );
}
