// The tables that `run` and `merge` print.
import { escapeToSingleLine } from "../base/escape.ts";
import { formatTable } from "../base/format.ts";
import type { PluginSummary, Receipt } from "../schema/receipt.ts";
import type { RunRecord } from "../schema/run_record.ts";
import type { Scenario } from "../schema/scene_schema.ts";

const MAX_LISTED_EPISODES = 40;
const MAX_LISTED_FAILURES = 10;

/** A table of all episodes, or of the first failures if the run has more than `MAX_LISTED_EPISODES` episodes. */
export class EpisodeListing {
  readonly #getSortKey: (receipt: Receipt) => number;
  readonly #listsAllEpisodes: boolean;
  #listedReceipts: Receipt[] = [];
  #failureCount = 0;

  /** `errorUnit` is the unit of the task's error, such as "m" or "rad". */
  constructor(pluginNames: string[], scenarios: Scenario[], readonly errorUnit: string) {
    const scenarioIndices = new Map(scenarios.map(({ name }, index) => [name, index]));
    this.#getSortKey = ({ plugin, scenario }) =>
      pluginNames.indexOf(plugin) * scenarioIndices.size + scenarioIndices.get(scenario)!;
    this.#listsAllEpisodes = pluginNames.length * scenarios.length <= MAX_LISTED_EPISODES;
  }

  addReceipt(receipt: Receipt): void {
    if (receipt.outcome !== "success") this.#failureCount++;
    else if (!this.#listsAllEpisodes) return;
    this.#listedReceipts = [...this.#listedReceipts, receipt]
      .sort((a, b) => this.#getSortKey(a) - this.#getSortKey(b))
      .slice(0, this.#listsAllEpisodes ? MAX_LISTED_EPISODES : MAX_LISTED_FAILURES);
  }

  toString(): string {
    if (this.#listedReceipts.length === 0) return "";
    const rows = this.#listedReceipts.map(({ plugin, scenario, outcome, simTime, metrics, reason }) => [
      plugin,
      scenario,
      outcome,
      `${simTime.toFixed(2)} s`,
      this.#formatError(metrics.finalError),
      outcome === "success" ? "" : reason,
    ]);
    const omittedCount = this.#failureCount - this.#listedReceipts.length;
    const table = formatTable(["plugin", "scenario", "outcome", "time", "error", "why"], rows);
    return `${table}${omittedCount > 0 ? `\n… and ${omittedCount} more failures` : ""}\n`;
  }

  #formatError(error: number | null): string {
    if (error === null) return "-";
    return this.errorUnit === "m" ? `${(1000 * error).toFixed(1)} mm` : `${error.toFixed(3)} ${this.errorUnit}`;
  }
}

export function formatRate(count: number, total: number): string {
  return total === 0 ? "-" : `${count}/${total} (${Math.floor(100 * count / total)}%)`;
}

export function formatFailureCounts(outcomes: PluginSummary["outcomes"]): string {
  return Object.entries(outcomes).filter(([outcome]) => outcome !== "success")
    .map(([outcome, count]) => `${count} ${outcome}`).join(", ");
}

export function formatSummaryTable(summaries: PluginSummary[]): string {
  return formatLlmTable(summaries) + formatTable(
    ["plugin", "of attempts", "of executed", "time to success", "failures"],
    summaries.map(({ plugin, succeeded, attempted, executed, meanTimeToSuccess, outcomes }) => [
      plugin,
      formatRate(succeeded, attempted),
      formatRate(succeeded, executed),
      meanTimeToSuccess === null ? "-" : `${meanTimeToSuccess.toFixed(2)} s`,
      formatFailureCounts(outcomes),
    ]),
  );
}

/** Formats the count at each stage from attempt to success, for the plugins that used a language model. */
export function formatLlmTable(summaries: PluginSummary[]): string {
  const rows = summaries.flatMap(({ plugin, attempted, llm, executed, succeeded, tokens = 0, traffic }) =>
    llm
      ? [[
        plugin,
        attempted,
        llm.inferenceRequests,
        llm.toolRequests,
        llm.toolCalls,
        executed,
        succeeded,
        tokens,
        ...formatTraffic(traffic),
      ]]
      : []
  );
  const header = [
    "plugin",
    "attempts",
    "→ inference requests",
    "→ tool requests",
    "→ admitted",
    "→ executed",
    "→ successes",
    "tokens",
    "input",
    "output",
    "latency",
  ];
  return rows.length === 0 ? "" : `${formatTable(header, rows)}\n\n`;
}

/** Returns the input tokens, the output tokens and the latency. "~" marks an estimate. */
export function formatTraffic(traffic: PluginSummary["traffic"]): string[] {
  if (!traffic) return ["-", "-", "-"];
  const counts = [traffic.inputTokens, traffic.outputTokens].map((count) => `${traffic.estimated ? "~" : ""}${count}`);
  return [...counts, `${traffic.latency.toFixed(2)} s`];
}

/** Returns one line for each plugin that had episodes skipped by `--stop-at-contract-failure`. */
export function formatUnusedEpisodes(unused: RunRecord["unused"] = []): string[] {
  return [...Map.groupBy(unused, ({ plugin }) => plugin)].map(([plugin, episodes]) => {
    const scenarioNames = episodes.slice(0, MAX_LISTED_EPISODES).map(({ scenario }) => scenario).join(", ");
    const suffix = episodes.length > MAX_LISTED_EPISODES ? ", and the others in run.json" : "";
    return escapeToSingleLine(
      `${plugin} stopped at its first contract failure, and left ${episodes.length} unused: ${scenarioNames}${suffix}`,
    );
  });
}
