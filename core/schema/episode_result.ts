/** The metrics that the receipts of every release have. */
export const METRICS = ["timeToSuccess", "finalError", "overshoot", "effort", "saturation", "clearance"] as const;

/** Null if the measurement does not apply to the episode, or if the simulation diverged. */
type Measurement = number | null;

/** The part of a receipt that is determined by the actions alone. docs/metrics.md defines each metric. */
export interface EpisodeResult {
  steps: number;
  simTime: number;
  final: { position: Measurement[]; velocity: Measurement[] };
  /** Since release 0.2.0, this also has `return`, `rmsError`, `settlingTime` and the task's declared metrics. */
  metrics: Record<typeof METRICS[number], Measurement> & Record<string, Measurement>;
}
