// The record types that mod.ts exports. They are not derived from their schemas, because a script that imports mod.ts
// is type-checked without Armlock's import map and so cannot resolve the schema library.
import type { MeanEstimate } from "../base/statistics.ts";
import type { Outcome, Stage, TerminationDetails } from "./outcomes.ts";
import type { EpisodeResult } from "./episode_result.ts";

/** One line of episodes.jsonl. Without a language model it has no wall-clock time, and does not depend on scheduling. */
export interface Receipt extends EpisodeResult {
  plugin: string;
  scenario: string;
  /** With `--repeats`: the scenario of which `scenario` is one repeat. */
  repeatOf?: string;
  outcome: Outcome;
  stage: Stage;
  reason: string;
  /** Present if one of Armlock's built-in collision, joint limit or speed limit checks ended the episode. */
  details?: TerminationDetails;
  /** `file` is relative to the run directory, like the other paths in a receipt. */
  trace: { file: string; sha256: string };
  /** The path of the log file. Present if the plugin printed anything. */
  log?: string;
  /** With a language model: the counts of inference requests, of its tool requests, and of the valid tool requests. */
  llm?: { inferenceRequests: number; toolRequests: number; toolCalls: number };
  /** Present if the plugin queried the model. `promptSha256` is the hash of all its system prompts and tools. */
  transcript?: { file: string; sha256: string; promptSha256: string; tokens: number; traffic?: ModelTraffic };
}

/** What the requests to a language model measured. Runs of release 0.1.0 do not have it. */
export interface ModelTraffic {
  inputTokens: number;
  outputTokens: number;
  /** The wall-clock time of all requests. */
  seconds: number;
  /** True if the server did not report some token counts, so that they were estimated. */
  estimated: boolean;
}

/** Which of a run's plugins succeeds significantly more often than each other one, or why none does. */
export interface Verdict {
  winner: string | null;
  reason: string;
}

/** The totals of one plugin's receipts. */
export interface PluginSummary {
  plugin: string;
  attempted: number;
  /** The number of episodes that took at least one control step. */
  executed: number;
  succeeded: number;
  steps: number;
  /** The mean over successful episodes [s], or null if there are none. */
  meanTimeToSuccess: number | null;
  /** Each metric over the episodes that ended in `success` or `timeout`. Runs of release 0.1.0 do not have it. */
  metrics?: Record<string, MeanEstimate>;
  /** `return` and the declared metrics that reduce by `last`, over the episodes that ended in `failed`. */
  metricsAtFailure?: Record<string, MeanEstimate>;
  outcomes: Partial<Record<Outcome, number>>;
  /** The number of failed episodes that ended in each stage. */
  stages: Partial<Record<Stage, number>>;
  /** With a language model: the sums of the receipts' counts. */
  llm?: Receipt["llm"];
  tokens?: number;
  /** `latency` is the mean wall-clock time of an inference request [s]. */
  traffic?: ModelTraffic & { latency: number };
  /** The distinct values of `promptSha256`, sorted. */
  prompts?: string[];
}

/** The paired comparison of two plugins on the scene's objective. docs/metrics.md describes the test. */
export interface PluginComparison {
  metric: string;
  direction: "minimize" | "maximize";
  plugins: [string, string];
  /** The number of scenarios that were compared, and in how many of them each plugin was better. */
  pairs: number;
  wins: [number, number];
  pValue: number;
  /** Null unless the difference is significant. */
  winner: string | null;
  /** The first plugin's value minus the second's, over the scenarios that both finished. */
  difference: MeanEstimate;
}
