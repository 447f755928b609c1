import { buildScene, type Scene } from "../env/build_scene.ts";
import { listScenarios } from "../env/list_scenarios.ts";
import type { SceneSource } from "../env/read_scene.ts";
import type { ScenarioSelection } from "../env/read_selection.ts";
import { saveModel } from "../physics/compile_model.ts";
import type { Scenario } from "../schema/scene_schema.ts";
import type { RunSettings } from "./settings.ts";

/** All that a run's episodes depend on, apart from the plugins. It can be cloned into another worker. */
export interface RunPlan {
  settings: RunSettings;
  source: SceneSource;
  /** The nominal model, in MuJoCo's binary format. */
  model: Uint8Array;
  scenarios: Scenario[];
  /** "" if the run has no secret. */
  secret: string;
}

/** Compiles the scene and validates every scenario, so that bad input is refused before anything is written. */
export async function createRunPlan(
  selection: ScenarioSelection,
  settings: RunSettings,
): Promise<{ plan: RunPlan; scene: Scene }> {
  const { source, secret = "" } = selection;
  const scene = await buildScene(source);
  const model = saveModel(scene.model);
  const distinctScenarios = listScenarios(scene, selection);
  if (settings.sweep) {
    (await import("./validate_sweep.ts")).validateSweptScenarios(scene, distinctScenarios, settings.sweep);
  }
  const scenarios = repeatScenarios(distinctScenarios, settings.repeats);
  return { plan: { settings, source, model, scenarios, secret }, scene };
}

/** Replaces each scenario by `count` copies, named NAME#1 and so on, which differ only in the model's seed. */
export function repeatScenarios(scenarios: Scenario[], count = 1): Scenario[] {
  if (count === 1) return scenarios;
  return scenarios.flatMap((scenario) =>
    Array.from({ length: count }, (_, index) => ({
      ...scenario,
      name: `${scenario.name}#${index + 1}`,
      repeat: { scenario: scenario.name, index },
    }))
  );
}

/** Returns the number of physics steps in the longest time limit, which a scenario can override. */
export function countMaxPhysicsSteps({ scenarios }: RunPlan, scene: Scene): number {
  const getStepCount = ({ timeLimit }: Scenario): number => timeLimit ? timeLimit / scene.timestep : scene.maxSteps;
  return scenarios.reduce((maxCount, scenario) => Math.max(maxCount, getStepCount(scenario)), 1);
}
