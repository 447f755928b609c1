// What replay reports about the kind of check that it made of a native run.
import { formatCount } from "../../base/format.ts";
import type { Engine } from "../../schema/engine.ts";
import type { NativeComparison } from "./replay_native_episode.ts";
import { NATIVE_TOLERANCE } from "./tolerance.ts";

const MAX_LISTED_EPISODES = 10;

export interface NativeSummary {
  /** The largest difference that was within the tolerance. */
  maxDifference: number;
  /** The number of episodes that match only step by step. */
  stepwiseEpisodes: number;
  /** Describes each of those whose outcome the actions alone do not give. */
  sensitiveEpisodes: string[];
}

export function createNativeSummary(): NativeSummary {
  return { maxDifference: 0, stepwiseEpisodes: 0, sensitiveEpisodes: [] };
}

export function addComparison(summary: NativeSummary, label: string, comparison: NativeComparison): void {
  if (comparison.problem) return;
  summary.maxDifference = Math.max(summary.maxDifference, comparison.maxDifference);
  if (comparison.isStepwise) summary.stepwiseEpisodes++;
  if (comparison.openLoopEnd) summary.sensitiveEpisodes.push(`${label}: ${comparison.openLoopEnd}`);
}

export function mergeNativeSummaries(summaries: NativeSummary[]): NativeSummary {
  return {
    maxDifference: Math.max(0, ...summaries.map(({ maxDifference }) => maxDifference)),
    stepwiseEpisodes: summaries.reduce((sum, { stepwiseEpisodes }) => sum + stepwiseEpisodes, 0),
    sensitiveEpisodes: summaries.flatMap(({ sensitiveEpisodes }) => sensitiveEpisodes).sort(),
  };
}

/** Returns whether the replay gave every recorded bit, as the native engine does on the machine that made the run. */
export function isExactReplay({ maxDifference, stepwiseEpisodes }: NativeSummary): boolean {
  return maxDifference === 0 && stepwiseEpisodes === 0;
}

/** Yields the lines that follow the confirmation of a native run, which was replayed on `engine`. */
export function* describeNativeCheck(summary: NativeSummary, engine: Engine): Generator<string> {
  const { maxDifference, stepwiseEpisodes, sensitiveEpisodes } = summary;
  const result = isExactReplay(summary)
    ? "Every number is the same."
    : `The largest difference is ${maxDifference.toExponential(1)}.`;
  yield `The run used the native engine, so it was checked on the ${engine} engine with a tolerance of ` +
    `${NATIVE_TOLERANCE}. ${result}`;
  if (stepwiseEpisodes === 0) return;
  yield `In ${formatCount(stepwiseEpisodes, "episode")}, differences grow beyond it, ` +
    "so each step was checked from its recorded state.";
  if (sensitiveEpisodes.length === 0) return yield "The actions alone give the same outcomes.";
  yield `In ${sensitiveEpisodes.length} of them, differences within the tolerance decide the outcome:`;
  yield* sensitiveEpisodes.slice(0, MAX_LISTED_EPISODES).map((text) => `  ${text}`);
  const omittedCount = sensitiveEpisodes.length - MAX_LISTED_EPISODES;
  if (omittedCount > 0) yield `  … and ${omittedCount} more, which --json lists`;
  yield "Unstable dynamics cause this, and so could edits. On the machine that made the run, --engine native is exact.";
}
