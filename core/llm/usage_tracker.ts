import type { ModelUsage } from "../schema/llm_settings.ts";

const RESOURCES = ["requests", "tokens", "seconds"] as const;

/** Counts usage against a budget. The budget is checked before a request, so the last one can exceed it. */
export class UsageTracker {
  readonly usage: ModelUsage = { requests: 0, tokens: 0, seconds: 0 };

  /** An episode's tracker has its plugin's tracker for the whole run as `runTracker`, and charges it too. */
  constructor(readonly budget: ModelUsage, readonly runTracker?: UsageTracker) {}

  addUsage(cost: ModelUsage): void {
    for (const resource of RESOURCES) this.usage[resource] += cost[resource];
    this.runTracker?.addUsage(cost);
  }

  /** Returns a message that names the exhausted budget, or undefined when another request is allowed. */
  describeExhaustedBudget(): string | undefined {
    const resource = RESOURCES.find((resource) => this.usage[resource] >= this.budget[resource]);
    if (!resource) return this.runTracker?.describeExhaustedBudget();
    const [scope, option] = this.runTracker ? ["episode", `--llm-${resource}`] : ["run", `--llm-run-${resource}`];
    return `The plugin exhausted its ${scope} budget (${resource}: ${this.budget[resource]}; ${option} raises this)`;
  }
}
