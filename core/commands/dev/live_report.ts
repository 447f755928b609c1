// Builds the viewer's data from the latest try and the one before it. Both are in memory, so no run directory is kept.
import { sha256 } from "../../base/hash.ts";
import { encodeNpy, getRowCount } from "../../base/npy.ts";
import { getEpisodeFilePath, writeEpisodeFile } from "../../records/episode_files.ts";
import type { StoredRun } from "../../records/stored_run.ts";
import type { EpisodeRollout } from "../../rollout/episode_rollout.ts";
import { METRICS } from "../../schema/episode_result.ts";
import type { Outcome } from "../../schema/outcomes.ts";
import type { Receipt } from "../../schema/receipt.ts";
import { CURRENT_LABEL, type LiveState, PREVIOUS_LABEL } from "../../viewer/live/live_state.ts";
import { groupRuns } from "../../viewer/page/group_runs.ts";
import { createChunkElement } from "../../viewer/page/page_writer.ts";
import { readEpisode } from "../../viewer/page/read_episode.ts";
import { getControllerProperties, getRunProperties } from "../../viewer/page/run_properties.ts";
import type { ControllerResults, RunGroup } from "../../viewer/report_data.ts";

/** Later episodes of a try have a receipt, but no motion. */
const MAX_CHUNK_BYTES_PER_TRY = 30e6;

interface LiveEpisode {
  receipt: Receipt;
  chunk?: string;
}

/** The episodes of one try, by scenario. */
export class TryResults {
  readonly episodes = new Map<string, LiveEpisode>();
  chunkBytes = 0;

  constructor(readonly tryNumber: number, readonly run: StoredRun) {}
}

/** The data of one scene and its scenarios. Tries are compared only within one of these. */
export class LiveReport {
  static #revisionCount = 0;
  /** The last two tries that were kept, the later one first. */
  #keptTries: TryResults[] = [];

  private constructor(readonly group: RunGroup, readonly meshChunks: string[]) {}

  /** Describes the scene of `run`, which may still be in progress. */
  static async create({ directory }: StoredRun): Promise<LiveReport> {
    const meshChunks: string[] = [];
    const sink = { addChunk: (element: string): number => meshChunks.push(getChunkText(element)) - 1 };
    const { groups: [group] } = await groupRuns([{ name: "dev", directory }], sink);
    return new LiveReport(group, meshChunks);
  }

  get latestTry(): TryResults | undefined {
    return this.#keptTries[0];
  }

  keepTry(results: TryResults): void {
    this.#keptTries = [results, ...this.#keptTries].slice(0, 2);
  }

  /** Adds each of `receipts` that `results` lacks. Its files must still exist. */
  addEpisodes(results: TryResults, receipts: Receipt[]): void {
    for (const receipt of receipts.filter(({ scenario }) => !results.episodes.has(scenario))) {
      const chunk = results.chunkBytes < MAX_CHUNK_BYTES_PER_TRY ? this.#readChunk(results.run, receipt) : undefined;
      results.chunkBytes += chunk?.length ?? 0;
      results.episodes.set(receipt.scenario, { receipt, chunk });
    }
  }

  /** Shows the kept tries. Returns undefined if there is none. */
  buildFinalReport(): LiveState["report"] {
    return this.latestTry && this.#buildReport(this.#keptTries, false);
  }

  /** Shows a try in progress, with the steps that `rollouts` have taken so far, beside the latest kept try. */
  buildPartialReport({ tryNumber, run, episodes }: TryResults, rollouts: EpisodeRollout[]): LiveState["report"] {
    const snapshot = new TryResults(tryNumber, run);
    for (const [scenario, episode] of episodes) snapshot.episodes.set(scenario, episode);
    this.addEpisodes(snapshot, rollouts.map((rollout) => writeSnapshot(rollout, run)));
    return this.#buildReport([snapshot, ...this.#keptTries.slice(0, 1)], true);
  }

  #buildReport(tries: TryResults[], isPartial: boolean): LiveState["report"] {
    const chunks = [...this.meshChunks];
    const controllers = tries.map(({ tryNumber, run: { record }, episodes }, index): ControllerResults => ({
      plugin: record.plugins[0].name,
      label: [CURRENT_LABEL, PREVIOUS_LABEL][index],
      properties: [["try", String(tryNumber)], ...getControllerProperties(record.plugins[0], record)],
      attempts: this.group.scenarios.map(({ name }) => {
        const { receipt, chunk } = episodes.get(name) ?? {};
        return receipt ? { receipt, runIndex: 0, chunkIndex: chunk ? chunks.push(chunk) - 1 : undefined } : null;
      }),
    }));
    const [{ tryNumber, run }] = tries;
    const properties = getRunProperties(run.record);
    const runs = [{ ...this.group.runs[0], name: `try ${tryNumber}`, isComplete: true, properties }];
    const group = { ...this.group, runs, controllers };
    return { tryNumber, revision: ++LiveReport.#revisionCount, isPartial, group, chunks };
  }

  #readChunk(run: StoredRun, receipt: Receipt): string {
    const { value, arrays } = readEpisode(run, receipt, this.group);
    return getChunkText(createChunkElement(value, arrays));
  }
}

/** Returns the base64 text inside an element from `createChunkElement`. */
function getChunkText(element: string): string {
  return element.slice(element.indexOf(">") + 1, element.lastIndexOf("<"));
}

/** Writes the files of an episode in progress, under a plugin name that no plugin has, and returns a placeholder receipt. */
function writeSnapshot(rollout: EpisodeRollout, { directory, record }: StoredRun): Receipt {
  const { scenarioName: scenario, progress: { stage, log }, session } = rollout;
  const [{ name: plugin }] = record.plugins;
  const getPath = (kind: Parameters<typeof getEpisodeFilePath>[0]): string =>
    getEpisodeFilePath(kind, `${plugin}/running`, scenario);
  const { table, time } = rollout.getPartialTrace();
  const parts = encodeNpy(table);
  writeEpisodeFile(directory, getPath("traces"), ...parts);
  if (log) writeEpisodeFile(directory, getPath("logs"), new TextEncoder().encode(log));
  return {
    ...session?.saveTranscript(directory, getPath("transcripts")),
    plugin,
    scenario,
    // The viewer displays this like an outcome. It is never recorded.
    outcome: "running" as Outcome,
    stage,
    reason: "The episode is in progress",
    steps: getRowCount(table),
    simTime: time,
    final: { position: [], velocity: [] },
    metrics: Object.fromEntries(METRICS.map((name) => [name, null])) as Receipt["metrics"],
    trace: { file: getPath("traces"), sha256: sha256(...parts) },
    log: log ? getPath("logs") : undefined,
  };
}
