import { InputError } from "../../base/errors.ts";
import { getRootLocation } from "../../base/json_document.ts";
import { isRecord } from "../../base/schema.ts";
import { formatSuggestion } from "../../base/suggest.ts";
import type { Scene } from "../../env/build_scene.ts";
import { ScenarioSource } from "../../env/list_scenarios.ts";
import type { ScenarioSelection } from "../../env/read_selection.ts";
import type { Scenario } from "../../schema/scene_schema.ts";

export interface ScenarioRequest {
  /** A non-negative integer that determines everything that is sampled. */
  seed: number;
  /** The name of a listed scenario, or a scenario as a suite would list it. */
  scenario?: unknown;
}

/** Chooses the scenario of each training episode. */
export class ScenarioChooser implements Disposable {
  readonly #source: ScenarioSource;
  readonly #listedScenarios: Scenario[];

  constructor(scene: Scene, selection: ScenarioSelection) {
    const source = this.#source = new ScenarioSource(scene, selection);
    this.#listedScenarios = source.hasListedScenarios ? source.resolveListedScenarios() : [];
    if (!source.hasRanges && !source.hasListedScenarios) {
      const { file } = selection.suite ?? selection.source.document;
      throw new InputError(`Cannot start an episode: ${file} has neither "ranges" nor "scenarios"`);
    }
  }

  get scenarioNames(): string[] {
    return this.#listedScenarios.map(({ name }) => name);
  }

  /** Without `scenario`, samples the ranges, or if there are none, takes a listed scenario with new noise. */
  chooseScenario({ seed, scenario }: ScenarioRequest): Scenario {
    const listed = this.#listedScenarios;
    if (scenario === undefined) {
      return this.#source.hasRanges ? this.#source.sampleScenario(seed, 0) : { ...listed[seed % listed.length], seed };
    }
    if (typeof scenario === "string") {
      const match = listed.find(({ name }) => name === scenario);
      if (match) return match;
      throw new InputError(`Unknown scenario "${scenario}". ${formatSuggestion(scenario, this.scenarioNames)}`);
    }
    const value = isRecord(scenario) && !("name" in scenario) ? { name: "custom", seed, ...scenario } : scenario;
    const document = { file: 'options["scenario"]', text: JSON.stringify(value), value };
    return this.#source.resolveListedScenario(value, getRootLocation(document));
  }

  [Symbol.dispose](): void {
    this.#source[Symbol.dispose]();
  }
}
