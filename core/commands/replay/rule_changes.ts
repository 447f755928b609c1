// Recognizes the episodes that release 0.1.0 scored by a rule that has since been corrected.
import { createColumnReader, getRowCount } from "../../base/npy.ts";
import type { Scene } from "../../env/build_scene.ts";
import { computeEpisodeTiming } from "../../env/episode_timing.ts";
import { isContinuousJoint } from "../../tasks/joint_error.ts";
import { describeModelChange } from "./model_changes.ts";
import type { RecordedEpisode } from "./replay_episode.ts";

/** Returns the changed rule that explains `mismatch`, which is the result of `replayEpisode`, if there is one. */
export function describeRuleChange(
  recordedVersion: string,
  scene: Scene,
  recorded: RecordedEpisode,
  mismatch: string,
): string | undefined {
  if (recordedVersion !== "0.1.0") return;
  if (mismatch.endsWith("the episode has not ended") && isSuccessBeforePush(scene, recorded)) {
    return "since Armlock 0.2.0, success waits until the last push has ended";
  }
  if (/: (error|metrics\.overshoot) is recorded/.test(mismatch) && hasWrappedError(scene, recorded)) {
    return "since Armlock 0.2.0, the error of a hinge without a range wraps around";
  }
  return describeModelChange(scene, recorded.scenario, mismatch);
}

function isSuccessBeforePush(scene: Scene, { scenario, receipt, trace }: RecordedEpisode): boolean {
  const toSteps = (seconds: number): number => Math.round(seconds / scene.timestep);
  const rowCount = getRowCount(trace);
  if (receipt.outcome !== "success" || rowCount === 0) return false;
  const [[time], [held]] = ["time", "held"].map((column) => createColumnReader(trace, column)(rowCount - 1));
  return toSteps(held) === scene.dwellSteps && toSteps(time) < computeEpisodeTiming(scene, scenario).minSuccessSteps;
}

function hasWrappedError({ definition, robot }: Scene, { scenario, trace }: RecordedEpisode): boolean {
  if (definition.task.module || definition.task.kind !== "reach-joints") return false;
  const { joints: targets } = scenario.goal as { joints: number[] };
  const readers = ["observed.position", "position"].map((column) => createColumnReader(trace, column));
  const isWrapped = (position: number, i: number): boolean =>
    isContinuousJoint(robot.joints[i]) && Math.abs(position - targets[i]) > Math.PI;
  return Array.from({ length: getRowCount(trace) }).some((_, row) => readers.some((read) => read(row).some(isWrapped)));
}
