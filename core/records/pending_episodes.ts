import type { Receipt } from "../schema/receipt.ts";
import type { RunRecord, Shard } from "../schema/run_record.ts";
import type { Scenario } from "../schema/scene_schema.ts";

/** A run without `--shard` is shard 1/1. */
export function getShard({ settings }: RunRecord): Shard {
  return settings.shard ?? { index: 1, count: 1 };
}

/** Formats a shard as `--shard` takes it, such as "2/8". */
export function formatShard({ index, count }: Shard): string {
  return `${index}/${count}`;
}

/** Tracks which episodes of a run's shard have no receipt yet. */
export class PendingEpisodes {
  readonly #scenarioIndices: Map<string, number>;
  /** For each plugin with episodes in this shard: one flag per scenario, which is 1 while that episode is pending. */
  readonly #pendingFlags = new Map<string, Uint8Array>();
  remainingCount = 0;

  /** `grade` assigns whole submissions to shards, and `run` assigns scenarios. Both do so round-robin. */
  constructor(record: RunRecord, scenarios: Scenario[]) {
    const shard = getShard(record);
    this.#scenarioIndices = new Map(scenarios.map(({ name }, index) => [name, index]));
    record.plugins.forEach(({ name }, pluginIndex) => {
      const flags = Uint8Array.from(scenarios, (_, scenarioIndex) => {
        const itemIndex = record.command === "grade" ? pluginIndex : scenarioIndex;
        return Number(itemIndex % shard.count === shard.index - 1);
      });
      if (flags.includes(1)) this.#pendingFlags.set(name, flags);
      this.remainingCount += this.getPendingIndices(name).length;
    });
  }

  /** The names of the plugins that have episodes in this shard, whether pending or completed. */
  get pluginNames(): string[] {
    return [...this.#pendingFlags.keys()];
  }

  /** Returns the indices of the scenarios for which the plugin has no receipt yet. */
  getPendingIndices(pluginName: string): number[] {
    const flags = this.#pendingFlags.get(pluginName) ?? [];
    return [...flags.keys()].filter((index) => flags[index]);
  }

  /** Returns the scenario's index, or undefined if the episode is already completed or is not in this shard. */
  markCompleted({ plugin, scenario }: Pick<Receipt, "plugin" | "scenario">): number | undefined {
    const index = this.#scenarioIndices.get(scenario) ?? -1;
    const flags = this.#pendingFlags.get(plugin);
    if (!flags?.[index]) return;
    flags[index] = 0;
    this.remainingCount--;
    return index;
  }
}
