// Stores a session's transcript in the run directory, and derives the receipt's fields from it.
import { sha256 } from "../base/hash.ts";
import { writeEpisodeFile } from "../records/episode_files.ts";
import type { Stage } from "../schema/outcomes.ts";
import type { ModelTraffic, Receipt } from "../schema/receipt.ts";
import type { Transcript, TranscriptEntry } from "./transcript.ts";

export interface SessionResult extends Pick<Receipt, "llm" | "transcript"> {
  /** The last stage that the model reached. Absent if the plugin began no conversation. */
  stage?: Stage;
}

/** A receipt's counts depend on the transcript's entries alone, so a reader of the run can verify them. */
export function countRequests(entries: readonly TranscriptEntry[]): NonNullable<Receipt["llm"]> {
  const toolRequests = entries.flatMap((entry) => entry.type === "reply" ? entry.requests : []);
  return {
    inferenceRequests: entries.filter(({ type }) => type !== "prompt" && type !== "message").length,
    toolRequests: toolRequests.length,
    toolCalls: toolRequests.filter(({ verdict }) => verdict === "admitted").length,
  };
}

/** Sums the token counts of the replies, and the wall-clock time of all requests. */
export function measureTraffic(entries: readonly TranscriptEntry[]): ModelTraffic {
  const replies = entries.filter((entry) => entry.type === "reply");
  const milliseconds = entries.reduce(
    (sum, entry) => sum + ("seconds" in entry ? Math.round(1000 * entry.seconds) : 0),
    0,
  );
  return {
    inputTokens: replies.reduce((sum, { inputTokens }) => sum + inputTokens, 0),
    outputTokens: replies.reduce((sum, { outputTokens }) => sum + outputTokens, 0),
    seconds: milliseconds / 1000,
    estimated: replies.some(({ estimated }) => estimated),
  };
}

export function hashPrompt({ system, tools }: { system: string; tools: unknown[] }): string {
  return sha256(JSON.stringify({ system, tools }));
}

/** Returns the hash that all conversations share, or else the hash of their distinct hashes, in order of first use. */
export function hashPrompts(entries: readonly TranscriptEntry[]): string {
  const hashes = [...new Set(entries.flatMap((entry) => entry.type === "prompt" ? [entry.sha256] : []))];
  return hashes.length === 1 ? hashes[0] : sha256(...hashes);
}

/** Writes no file if the plugin began no conversation. */
export function writeTranscript(transcript: Transcript, outputDirectory: string, relativePath: string): SessionResult {
  const counts = countRequests(transcript.entries);
  const [firstEntry] = transcript.entries;
  if (firstEntry?.type !== "prompt") return { llm: counts };
  const bytes = new TextEncoder().encode(`${JSON.stringify(transcript, null, 2)}\n`);
  writeEpisodeFile(outputDirectory, relativePath, bytes);
  return {
    stage: counts.toolRequests > 0 ? "tool-call" : "inference",
    llm: counts,
    transcript: {
      file: relativePath,
      sha256: sha256(bytes),
      promptSha256: hashPrompts(transcript.entries),
      tokens: transcript.spent.tokens,
      traffic: measureTraffic(transcript.entries),
    },
  };
}
