// Replays an episode of the native engine, whose last bits differ from those of any other engine or machine.
import { createColumnReader, getRowCount, type NumericTable } from "../../base/npy.ts";
import type { Scene } from "../../env/build_scene.ts";
import type { TraceFormat } from "../../env/trace.ts";
import type { VectorEnvironment } from "../../env/vector_environment.ts";
import { getModelLayout } from "../../physics/model_layout.ts";
import { isOutcomeInCategory } from "../../schema/outcomes.ts";
import { compareEpisode, type EpisodeComparison, type RecordedEpisode } from "./replay_episode.ts";
import { NATIVE_TOLERANCE } from "./tolerance.ts";

export interface NativeComparison extends EpisodeComparison {
  /** Whether each step began in the recorded state, because the actions alone did not stay within the tolerance. */
  isStepwise: boolean;
  /** For an episode that matches only step by step: how the actions alone end it, if that differs from its receipt. */
  openLoopEnd?: string;
}

/**
 * First simulates the recorded actions alone, in which case no edits can accumulate. Unstable dynamics amplify rounding
 * errors beyond any tolerance, so an episode that fails is simulated again, with each step from its recorded state.
 */
export function replayNativeEpisode(
  environment: VectorEnvironment,
  format: TraceFormat,
  recorded: RecordedEpisode,
): NativeComparison {
  const tolerance = NATIVE_TOLERANCE;
  const openLoop = compareEpisode(environment, format, recorded, { tolerance });
  if (!openLoop.problem) return { ...openLoop, isStepwise: false };
  const afterRow = (row: number): void => environment.setGeneralizedState(0, ...readState(row));
  const readState = createStateReader(environment.scene, recorded.trace);
  const stepwise = compareEpisode(environment, format, recorded, { tolerance, afterRow });
  const openLoopEnd = stepwise.problem ? undefined : describeOpenLoopEnd(environment, recorded);
  return { ...stepwise, isStepwise: true, openLoopEnd };
}

/** Returns a function that reads `qpos` and `qvel` after a step. The trace's columns are not read until it is called. */
function createStateReader(scene: Scene, trace: NumericTable): (row: number) => [Float64Array, Float64Array] {
  const readColumn = (name: string, row: number): Float64Array => createColumnReader(trace, name)(row);
  if (trace.columns.some(({ name }) => name === "qpos")) {
    return (row) => [readColumn("qpos", row), readColumn("qvel", row)];
  }
  // The robot's joints are all of the model's coordinates, but the scene may list them in another order.
  const { qposAddresses } = getModelLayout(scene);
  const reorder = (values: Float64Array): Float64Array => values.map((_, i) => values[qposAddresses.indexOf(i)]);
  return (row) => [reorder(readColumn("position", row)), reorder(readColumn("velocity", row))];
}

function describeOpenLoopEnd(
  environment: VectorEnvironment,
  { scenario, receipt, trace }: RecordedEpisode,
): string | undefined {
  const getRequestedAction = createColumnReader(trace, "requested");
  const rowCount = getRowCount(trace);
  const episode = environment.reset(0, scenario);
  for (let row = 0; row < rowCount && !episode.termination; row++) environment.step([0], getRequestedAction(row));
  const { termination, stepCount } = episode;
  const isSameEnd = termination
    ? termination.outcome === receipt.outcome && stepCount === rowCount
    : !isOutcomeInCategory("task", receipt.outcome);
  if (isSameEnd) return;
  return `it is recorded as ${receipt.outcome} at step ${rowCount}, but the actions alone give ` +
    (termination ? `${termination.outcome} at step ${stepCount}` : "no outcome by then");
}
