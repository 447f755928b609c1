// The text for metrics and comparisons. The terminal prints all of it, and the report shares its cells.
import { escapeToSingleLine } from "../base/escape.ts";
import { formatCount, formatTable } from "../base/format.ts";
import type { MeanEstimate } from "../base/statistics.ts";
import type { Scoring } from "../schema/metrics.ts";
import type { PluginComparison, PluginSummary } from "../schema/receipt.ts";

type MetricSummaries = Pick<PluginSummary, "metrics" | "metricsAtFailure">;

/** One metric of several plugins. `estimates` is indexed by plugin, and is undefined where a plugin has no value. */
export interface MetricSeries {
  title: string;
  unit: string;
  estimates: (MeanEstimate | undefined)[];
}

/** Returns the metrics for which any plugin has a value, with the objective first. */
export function listMetricSeries(summaries: MetricSummaries[], { objective, units }: Scoring): MetricSeries[] {
  const names = new Set([...objective ? [objective.metric] : [], ...Object.keys(units)]);
  return [...names].flatMap((name) => {
    const createSeries = (title: string, key: keyof MetricSummaries): MetricSeries => ({
      title,
      unit: units[name],
      estimates: summaries.map((summary) => summary[key]?.[name]?.count ? summary[key][name] : undefined),
    });
    return [
      createSeries(name === objective?.metric ? `${name} (${objective.direction})` : name, "metrics"),
      createSeries(`${name} at failure`, "metricsAtFailure"),
    ];
  }).filter(({ estimates }) => estimates.some(Boolean));
}

/** Formats a value to four significant digits. */
export function formatMetricValue(value: number | null, unit: string = ""): string {
  if (value === null) return "-";
  const rounded = Number(value.toPrecision(4));
  const isPlain = rounded === 0 || (Math.abs(rounded) >= 1e-4 && Math.abs(rounded) < 1e7);
  return `${isPlain ? rounded : rounded.toExponential()} ${unit}`.trim();
}

/** Returns "" if there are too few values for an interval. */
export function formatInterval({ low, high }: MeanEstimate): string {
  return low === null ? "" : `${formatMetricValue(low)} to ${formatMetricValue(high)}`;
}

export function formatPValue(pValue: number): string {
  return pValue < 0.001 ? "p < 0.001" : `p = ${pValue.toFixed(3)}`;
}

/** Returns the blocks of text that follow the summary table. A run of release 0.1.0 has no `scoring`, and gives none. */
export function formatMetricListing(
  summaries: PluginSummary[],
  scoring: Scoring | undefined,
  comparisons: PluginComparison[] = [],
): string[] {
  if (!scoring) return [];
  const rows = listMetricSeries(summaries, scoring).flatMap(({ title, unit, estimates }) =>
    summaries.map(({ plugin, attempted }, i) => [
      i === 0 ? title : "",
      plugin,
      formatMetricValue(estimates[i]?.mean ?? null, unit),
      (estimates[i] && formatInterval(estimates[i])) || "-",
      `${estimates[i]?.count ?? 0} of ${attempted}`,
    ])
  );
  return [
    rows.length > 0 ? formatTable(["metric", "plugin", "mean", "95% interval", "episodes"], rows) : "",
    comparisons.map(formatComparison).join("\n"),
  ].filter(Boolean);
}

export function formatComparison({ metric, plugins, pairs, wins, pValue, winner }: PluginComparison): string {
  const [a, b] = winner === plugins[1] ? [1, 0] : [0, 1];
  const result = winner === null
    ? `No winner between ${plugins[a]} and ${plugins[b]}`
    : `${plugins[a]} beats ${plugins[b]}`;
  const evidence = `${wins[a]} to ${wins[b]} in ${formatCount(pairs, "scenario")} (sign test, ${formatPValue(pValue)})`;
  return escapeToSingleLine(`${result} on ${metric}: ${evidence}.`);
}
