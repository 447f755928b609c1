import { isDeepStrictEqual } from "node:util";
import { InputError } from "../base/errors.ts";
import { getRootLocation } from "../base/json_document.ts";
import { Random } from "../base/random.ts";
import { parseWithSchema } from "../base/schema.ts";
import { type Scene, validateTimeLimit } from "../env/build_scene.ts";
import { resolveScenario, validateScenario } from "../env/resolve_scenario.ts";
import { WasmBatch } from "../physics/wasm/wasm_batch.ts";
import { applyScenarioOverrides, listCombinations, type SweepAxis } from "../plugins/sweep.ts";
import { type Scenario, scenarioSchema } from "../schema/scene_schema.ts";

/** @throws {InputError} If a combination of the `scenario.` axes makes one of `scenarios` invalid. */
export function validateSweptScenarios(scene: Scene, scenarios: Scenario[], axes: SweepAxis[]): void {
  const scenarioAxes = axes.filter(({ params }) => !params);
  if (scenarioAxes.length === 0) return;
  const changesGoal = scenarioAxes.some(({ key }) => key.split(".")[1] === "goal");
  const location = getRootLocation({ file: "", text: "{}", value: {} });
  using physics = new WasmBatch(scene);
  for (const overrides of listCombinations(scenarioAxes)) {
    for (const baseScenario of scenarios) {
      try {
        const scenario = applyScenarioOverrides(baseScenario, { overrides });
        validateScenario(scene, parseWithSchema(scenarioSchema, scenario, location), location);
        if (scenario.timeLimit !== undefined) validateTimeLimit(scene, scenario.timeLimit, location);
        if (!changesGoal) continue;
        const { goal } = resolveScenario(scene, physics, scenario, location, new Random(""));
        if (isDeepStrictEqual(goal, scenario.goal)) continue;
        throw new InputError(`expected a complete goal with no range, such as ${JSON.stringify(goal)}`);
      } catch (error) {
        if (!(error instanceof InputError)) throw error;
        const setting = Object.entries(overrides).map((entry) => entry.join("=")).join(", ");
        // The values are not from a file, so the prefix "FILE:LINE: " is removed.
        const cause = error.message.replace(/^:1: /, "");
        throw new InputError(`Cannot sweep ${setting} in the scenario "${baseScenario.name}": ${cause}`);
      }
    }
  }
}
