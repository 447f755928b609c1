import type { PluginSummary, Receipt } from "../schema/receipt.ts";
import { MetricAccumulator } from "./metric_summary.ts";

type PluginTotals = Omit<PluginSummary, "meanTimeToSuccess"> & {
  successMicroseconds: number;
  accumulator?: MetricAccumulator;
};

/** Accumulates receipts. The result does not depend on the order of the receipts. */
export class SummaryAccumulator {
  readonly #totalsByPlugin = new Map<string, PluginTotals>();

  constructor(pluginNames: string[]) {
    for (const plugin of pluginNames) {
      const counts = { attempted: 0, executed: 0, succeeded: 0, steps: 0, successMicroseconds: 0 };
      this.#totalsByPlugin.set(plugin, { plugin, ...counts, outcomes: {}, stages: {} });
    }
  }

  addReceipt(receipt: Receipt): void {
    const { plugin, outcome, stage, steps, simTime, llm, transcript } = receipt;
    const totals = this.#totalsByPlugin.get(plugin)!;
    totals.attempted++;
    totals.steps += steps;
    if (steps > 0) totals.executed++;
    totals.outcomes[outcome] = (totals.outcomes[outcome] ?? 0) + 1;
    if (outcome === "success") {
      totals.succeeded++;
      totals.successMicroseconds += Math.round(simTime * 1e6);
    } else totals.stages[stage] = (totals.stages[stage] ?? 0) + 1;
    // Release 0.1.0 recorded neither `return` nor a summary of the metrics, and its summaries must still replay.
    if ("return" in receipt.metrics) (totals.accumulator ??= new MetricAccumulator()).addReceipt(receipt);
    if (!llm) return;
    totals.llm ??= { inferenceRequests: 0, toolRequests: 0, toolCalls: 0 };
    for (const key of ["inferenceRequests", "toolRequests", "toolCalls"] as const) totals.llm[key] += llm[key];
    totals.tokens = (totals.tokens ?? 0) + (transcript?.tokens ?? 0);
    if (transcript?.traffic) {
      const sum = totals.traffic ??= { inputTokens: 0, outputTokens: 0, seconds: 0, estimated: false, latency: 0 };
      sum.inputTokens += transcript.traffic.inputTokens;
      sum.outputTokens += transcript.traffic.outputTokens;
      sum.seconds = Math.round(1000 * (sum.seconds + transcript.traffic.seconds)) / 1000;
      sum.estimated ||= transcript.traffic.estimated;
      sum.latency = Math.round(1000 * sum.seconds / Math.max(1, totals.llm.inferenceRequests)) / 1000;
    }
    totals.prompts ??= [];
    if (transcript && !totals.prompts.includes(transcript.promptSha256)) {
      totals.prompts = [...totals.prompts, transcript.promptSha256].sort();
    }
  }

  get results(): PluginSummary[] {
    const sortByKey = (counts: object) => Object.fromEntries(Object.entries(counts).sort());
    return [...this.#totalsByPlugin.values()].map(({ successMicroseconds, accumulator, ...totals }) => ({
      ...totals,
      outcomes: sortByKey(totals.outcomes),
      stages: sortByKey(totals.stages),
      meanTimeToSuccess: totals.succeeded > 0 ? successMicroseconds / totals.succeeded / 1e6 : null,
      ...accumulator?.summarizeMetrics(),
    }));
  }
}
