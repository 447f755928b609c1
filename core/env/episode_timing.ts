import { getLastPushEndStep } from "../physics/pushes.ts";
import type { Scenario } from "../schema/scene_schema.ts";
import { countSteps, type Scene } from "./build_scene.ts";

/** When one episode can end, in physics steps. */
export interface EpisodeTiming {
  /** The step at which it reaches its time limit. */
  maxSteps: number;
  /** The first step at which it can succeed. */
  minSuccessSteps: number;
}

export function computeEpisodeTiming(scene: Scene, scenario: Scenario): EpisodeTiming {
  const { timestep, dwellSteps, definition, task } = scene;
  const maxSteps = scenario.timeLimit === undefined ? scene.maxSteps : countSteps(scenario.timeLimit, timestep);
  if (scenario.runToTimeLimit ?? definition.runToTimeLimit ?? task.runToTimeLimit) {
    return { maxSteps, minSuccessSteps: maxSteps };
  }
  // If a push leaves less than the dwell, as a constant wind does, the episode is judged at its time limit.
  return { maxSteps, minSuccessSteps: Math.min(maxSteps, getLastPushEndStep(scenario, timestep) + dwellSteps) };
}
