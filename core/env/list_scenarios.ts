import { InputError } from "../base/errors.ts";
import {
  createInputError,
  getChildLocation,
  getRootLocation,
  type JsonDocument,
  type JsonLocation,
} from "../base/json_document.ts";
import { Random } from "../base/random.ts";
import { isRecord } from "../base/schema.ts";
import { formatSuggestion } from "../base/suggest.ts";
import { WasmBatch } from "../physics/wasm/wasm_batch.ts";
import type { Scenario } from "../schema/scene_schema.ts";
import { type Scene, validateTimeLimit } from "./build_scene.ts";
import type { ScenarioSelection } from "./read_selection.ts";
import { resolveScenario } from "./resolve_scenario.ts";
import { validateJointRanges } from "./validate_ranges.ts";

/** The keys that scene files and suite files have in common, as far as their schemas have validated them. */
interface ScenarioKeys {
  runToTimeLimit?: boolean;
  ranges?: unknown;
  scenarios?: unknown[];
}

/** Returns the selected scenarios: sampled ones if there is `sampling`, and otherwise the suite's or the scene's. */
export function listScenarios(scene: Scene, selection: ScenarioSelection): Scenario[] {
  using source = new ScenarioSource(scene, selection);
  const { sampling, scenarioNames } = selection;
  const scenarios = sampling
    ? Array.from({ length: sampling.episodes }, (_, index) => source.sampleScenario(sampling.seed, index))
    : source.resolveListedScenarios();
  if (!scenarioNames) return scenarios;
  const names = scenarios.map(({ name }) => name);
  const unknownName = scenarioNames.find((name) => !names.includes(name));
  if (unknownName === undefined) return scenarios.filter(({ name }) => scenarioNames.includes(name));
  const hint = sampling
    ? `--episodes ${sampling.episodes} gives ${names[0]} to ${names.at(-1)}`
    : /^drawn-\d+$/.test(unknownName)
    ? "A sampled scenario needs the --episodes and --seed of its run"
    : formatSuggestion(unknownName, names);
  throw new InputError(`There is no scenario "${unknownName}". ${hint}`);
}

/** Produces the scenarios of a scene, or of a suite on that scene. Creating one allocates an MjData. */
export class ScenarioSource implements Disposable {
  readonly #scene: Scene;
  readonly #secret: string;
  /** The scene's document, and then the suite's if there is one. */
  readonly #documents: JsonDocument[];
  /** A run directory does not store the suite, so each scenario records the suite's `runToTimeLimit`. */
  readonly #runToTimeLimit: boolean | undefined;
  readonly #physics: WasmBatch;

  constructor(scene: Scene, { source, suite, secret = "" }: ScenarioSelection) {
    this.#scene = scene;
    this.#secret = secret;
    this.#documents = suite ? [source.document, suite] : [source.document];
    this.#runToTimeLimit = (suite?.value as ScenarioKeys | undefined)?.runToTimeLimit;
    for (const document of this.#documents) {
      validateJointRanges(scene, getRanges(document), getChildLocation(getRootLocation(document), "ranges"));
    }
    this.#physics = new WasmBatch(scene);
  }

  get hasRanges(): boolean {
    return this.#documents.some(getRanges);
  }

  get hasListedScenarios(): boolean {
    return Boolean((this.#documents.at(-1)!.value as ScenarioKeys).scenarios?.length);
  }

  /** Returns the scenario at the zero-based `index` among those that `--seed seed` samples. */
  sampleScenario(seed: number, index: number): Scenario {
    const document = this.#documents.findLast(getRanges) ?? this.#documents[0];
    const location = getChildLocation(getRootLocation(document), "ranges");
    if (getRanges(document) === undefined) {
      throw createInputError(
        location,
        '--episodes samples from "ranges", which is missing. Add it as a scenario without a name, in which any number ' +
          'can be { "min", "max" }, or omit --episodes to run the listed scenarios',
      );
    }
    if (!isRecord(getRanges(document))) {
      throw createInputError(location, '--episodes samples from "ranges", which must be an object');
    }
    // Each key of the suite's ranges replaces that key of the scene's.
    const ranges = Object.assign({}, ...this.#documents.map(getRanges).filter(isRecord));
    // The strings "draw" and "drawn-" determine the scenarios of recorded runs, so they cannot change.
    const random = new Random(this.#secret, "draw", seed, index);
    const scenarioSeed = Math.floor(random.uniform() * 2 ** 53);
    return this.#resolveScenario({ ...ranges, name: `drawn-${index + 1}`, seed: scenarioSeed }, location, random);
  }

  /** Returns the suite's scenarios, or the scene's if there is no suite. */
  resolveListedScenarios(): Scenario[] {
    const document = this.#documents.at(-1)!;
    const { scenarios = [] } = document.value as ScenarioKeys;
    const listLocation = getChildLocation(getRootLocation(document), "scenarios");
    if (scenarios.length === 0) {
      throw createInputError(listLocation, "there are no scenarios: add some, or sample them with --episodes N");
    }
    const names = new Set<string>();
    return scenarios.map((rawScenario, index) => {
      const location = getChildLocation(listLocation, index);
      const scenario = this.resolveListedScenario(rawScenario, location);
      if (names.has(scenario.name)) {
        throw createInputError(getChildLocation(location, "name"), `"${scenario.name}" is used twice`);
      }
      names.add(scenario.name);
      return scenario;
    });
  }

  /** Resolves `rawScenario` as an entry of `scenarios`: its seed or its name determines what its ranges sample. */
  resolveListedScenario(rawScenario: unknown, location: JsonLocation): Scenario {
    const key = isRecord(rawScenario) ? rawScenario.seed ?? rawScenario.name : null;
    return this.#resolveScenario(rawScenario, location, new Random(this.#secret, "ranges", key));
  }

  [Symbol.dispose](): void {
    this.#physics[Symbol.dispose]();
  }

  #resolveScenario(rawScenario: unknown, location: JsonLocation, random: Random): Scenario {
    const runToTimeLimit = this.#runToTimeLimit;
    const keys = isRecord(rawScenario) && runToTimeLimit !== undefined
      ? { runToTimeLimit, ...rawScenario }
      : rawScenario;
    validateJointRanges(this.#scene, keys, location);
    const scenario = resolveScenario(this.#scene, this.#physics, keys, location, random);
    if (scenario.timeLimit !== undefined) validateTimeLimit(this.#scene, scenario.timeLimit, location);
    return scenario;
  }
}

function getRanges({ value }: JsonDocument): unknown {
  return (value as ScenarioKeys).ranges;
}
