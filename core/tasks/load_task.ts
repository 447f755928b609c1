import { createInputError, getChildLocation, type JsonLocation } from "../base/json_document.ts";
import { formatSuggestion } from "../base/suggest.ts";
import type { RobotModel } from "../physics/physics_batch.ts";
import { createPlaceObjectTask } from "./place_object.ts";
import { createReachJointsTask } from "./reach_joints.ts";
import { createReachPointTask } from "./reach_point.ts";
import { createReachPoseTask } from "./reach_pose.ts";
import type { Task, TaskFactory } from "./task.ts";
import { createTrackTask } from "./track.ts";

const TASK_FACTORIES: Record<string, TaskFactory> = {
  "reach-joints": createReachJointsTask,
  "reach-point": createReachPointTask,
  "reach-pose": createReachPoseTask,
  "place-object": createPlaceObjectTask,
  "track": createTrackTask,
};

/** Creates the task that a scene's `task` object describes. `code` is the source text of `settings.module`. */
export async function loadTask(
  settings: { kind?: string; module?: string },
  code: string | undefined,
  robotModel: RobotModel,
  location: JsonLocation,
): Promise<Task> {
  if (settings.module !== undefined) {
    const { loadCustomTask } = await import("./custom_task.ts");
    return loadCustomTask(settings, code, robotModel, location);
  }
  const { kind } = settings;
  const kinds = Object.keys(TASK_FACTORIES);
  if (!kind) {
    throw createInputError(location, `expected a "kind" (${kinds.join(", ")}), or a "module" for a custom task`);
  }
  if (kinds.includes(kind)) return TASK_FACTORIES[kind](settings, robotModel, location);
  throw createInputError(
    getChildLocation(location, "kind"),
    `unknown kind of task "${kind}". ${formatSuggestion(kind, kinds)}`,
  );
}
