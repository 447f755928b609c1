import type { StoredRun } from "../../records/stored_run.ts";
import type { Attempt, RunGroup } from "../report_data.ts";
import { type EpisodeFilter, getEmbeddingOrder } from "./embedding_order.ts";
import { type ChunkSink, createChunkElement } from "./page_writer.ts";
import { readEpisode } from "./read_episode.ts";

/** Embedding stops after this many episodes were too large, so that one long episode does not exclude later ones. */
const MAX_OVERSIZED_EPISODES = 5;
/** An upper bound on the bytes that one `chunkIndex` adds to the encoded groups. */
const CHUNK_INDEX_BYTES = 24;

/**
 * Adds episodes' traces, logs and transcripts to `page`, up to `availableBytes`, and sets the `chunkIndex` of their
 * attempts. `errors` names the files of those episodes that are missing or damaged.
 */
export function embedEpisodes(
  groups: RunGroup[],
  runByAttempt: Map<Attempt, StoredRun>,
  priority: EpisodeFilter,
  page: ChunkSink,
  availableBytes: number,
): { embeddedCount: number; errors: string[] } {
  const errors: string[] = [];
  let embeddedCount = 0;
  let oversizedCount = 0;
  for (const [attempt, group] of getEmbeddingOrder(groups, priority)) {
    if (oversizedCount === MAX_OVERSIZED_EPISODES) break;
    const { value, arrays } = readEpisode(runByAttempt.get(attempt)!, attempt.receipt, group);
    const element = createChunkElement(value, arrays);
    if (element.length + CHUNK_INDEX_BYTES > availableBytes) {
      oversizedCount++;
      continue;
    }
    availableBytes -= element.length + CHUNK_INDEX_BYTES;
    attempt.chunkIndex = page.addChunk(element);
    errors.push(...value.errors);
    embeddedCount++;
  }
  return { embeddedCount, errors };
}
