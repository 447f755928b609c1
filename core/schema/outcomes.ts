/** The outcomes of an episode, grouped by the component that causes them. */
export const OUTCOMES = {
  task: ["success", "timeout", "failed", "collision", "joint-limit", "speed-limit", "unstable"],
  plugin: ["load-failed", "gave-up", "invalid-action", "crashed", "cpu-limit", "memory-limit", "output-limit"],
  model: ["tool-rejected", "no-tool-call", "budget-spent"],
  harness: ["model-unavailable", "blocked", "harness-error"],
} as const;

export type Outcome = typeof OUTCOMES[keyof typeof OUTCOMES][number];

/** The stages of an episode, in order. `inference` and `tool-call` apply to a language model, before the first step. */
export const STAGES = ["launch", "load", "start", "inference", "tool-call", "control"] as const;

export type Stage = typeof STAGES[number];

export interface Termination {
  outcome: Outcome;
  /** A sentence that explains the outcome. It may contain untrusted text from the plugin. */
  reason: string;
  details?: TerminationDetails;
}

/** What `reason` says about a `collision`, `joint-limit` or `speed-limit` outcome, as data. */
export interface TerminationDetails {
  /** The name of the robot body that touched an obstacle. */
  body?: string;
  /** The zero-based index of that obstacle in the scenario's `obstacles`. */
  obstacle?: number;
  /** The name of the joint that exceeded a limit. */
  joint?: string;
}

/** Returns whether the episode ran until success or its time limit. Only then are its metrics comparable. */
export function isFinished(outcome: Outcome): boolean {
  return outcome === "success" || outcome === "timeout";
}

export function isOutcomeInCategory(category: keyof typeof OUTCOMES, outcome: Outcome): boolean {
  return (OUTCOMES[category] as readonly Outcome[]).includes(outcome);
}
