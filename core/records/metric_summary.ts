import { estimateMean, type MeanEstimate } from "../base/statistics.ts";
import { METRICS } from "../schema/episode_result.ts";
import { isFinished } from "../schema/outcomes.ts";
import type { PluginSummary, Receipt } from "../schema/receipt.ts";

/** The values of each scenario that has repeats are kept apart from the `single` values of other scenarios. */
interface MetricValues {
  single: number[];
  byScenario: Map<string, number[]>;
}
type ValuesByMetric = Map<string, MetricValues>;

/**
 * Collects the metrics of one plugin's receipts. An episode that a failure ended is kept apart from those that finished,
 * because less time gives less error and less effort.
 */
export class MetricAccumulator {
  readonly #finishedValues: ValuesByMetric = new Map();
  readonly #failedValues: ValuesByMetric = new Map();

  addReceipt({ outcome, metrics, repeatOf }: Receipt): void {
    for (const [name, value] of Object.entries(metrics)) {
      const finishedValues = getValues(this.#finishedValues, name);
      if (typeof value !== "number") continue;
      if (isFinished(outcome)) addValue(finishedValues, value, repeatOf);
      else if (outcome === "failed" && !(METRICS as readonly string[]).includes(name)) {
        addValue(getValues(this.#failedValues, name), value, repeatOf);
      }
    }
  }

  summarizeMetrics(): Pick<PluginSummary, "metrics" | "metricsAtFailure"> {
    return {
      metrics: estimateMeans(this.#finishedValues),
      ...this.#failedValues.size > 0 && { metricsAtFailure: estimateMeans(new Map([...this.#failedValues].sort())) },
    };
  }
}

function getValues(valuesByMetric: ValuesByMetric, name: string): MetricValues {
  if (!valuesByMetric.has(name)) valuesByMetric.set(name, { single: [], byScenario: new Map() });
  return valuesByMetric.get(name)!;
}

function addValue({ single, byScenario }: MetricValues, value: number, repeatOf: string | undefined): void {
  if (repeatOf === undefined) single.push(value);
  else byScenario.set(repeatOf, [...byScenario.get(repeatOf) ?? [], value]);
}

/** The repeats of a scenario are one sample, which is their mean. `count` is still the number of episodes. */
function estimatePooledMean({ single, byScenario }: MetricValues): MeanEstimate {
  const groups = [...byScenario.values()];
  const estimate = estimateMean(single.concat(groups.map((values) => estimateMean(values).mean!)));
  return { ...estimate, count: single.length + groups.flat().length };
}

function estimateMeans(valuesByMetric: ValuesByMetric): Record<string, MeanEstimate> {
  return Object.fromEntries([...valuesByMetric].map(([name, values]) => [name, estimatePooledMean(values)]));
}
