import { dirname } from "node:path";
import { InputError } from "../base/errors.ts";
import {
  createInputError,
  getChildLocation,
  getRootLocation,
  type JsonDocument,
  readJson,
} from "../base/json_document.ts";
import { isRecord, parseWithSchema } from "../base/schema.ts";
import { listBuiltInScenes, readScene, type SceneSource } from "./read_scene.ts";
import { suiteSchema } from "../schema/scene_schema.ts";

/** The options that select a scene and its scenarios. All paths except `scene` are absolute. */
export interface SelectionOptions {
  scene?: string;
  suite?: string;
  mjcf?: string;
  episodes?: number;
  /** The names of `--scenario`. */
  scenario?: string[];
  seed: number;
  secret?: string;
}

export interface ScenarioSelection {
  source: SceneSource;
  suite?: JsonDocument;
  /** The files of the reference plugins, by the name that the suite's checks give them. */
  references?: Map<string, { path: string; files: Map<string, Uint8Array>; entry: string }>;
  /** Present if the scenarios are sampled from `ranges`. */
  sampling?: { episodes: number; seed: number };
  /** If present, only the listed or sampled scenarios with these names are selected. */
  scenarioNames?: string[];
  secret?: string;
}

export async function readSelection(options: SelectionOptions): Promise<ScenarioSelection> {
  const { scene, mjcf, episodes, seed, scenario: scenarioNames } = options;
  const sampling = episodes === undefined ? undefined : { episodes, seed };
  if (options.suite === undefined) {
    if (scene !== undefined) {
      return { source: await readScene(scene, ".", mjcf), sampling, scenarioNames, secret: options.secret };
    }
    throw new InputError(`Name a scene with --scene (${listBuiltInScenes().join(", ")}, or a file), or pass --suite`);
  }
  const suite = readJson(options.suite, "the suite");
  if (isRecord(suite.value) && suite.value.mjcf && !suite.value.scene) {
    throw new InputError(`${suite.file} is a scene, not a suite: pass it with --scene`);
  }
  const { scene: suiteScene, secret = options.secret } = parseWithSchema(
    suiteSchema,
    suite.value,
    getRootLocation(suite),
  );
  if (options.secret !== undefined && options.secret !== secret) {
    throw new InputError(`${suite.file} already has a secret: omit --secret`);
  }
  const source = await readScene(suiteScene.replaceAll("\\", "/"), dirname(suite.file), mjcf).catch((error) => {
    throw error instanceof InputError
      ? createInputError(getChildLocation(getRootLocation(suite), "scene"), error.message)
      : error;
  });
  if (scene !== undefined && (await readScene(scene, ".", mjcf)).document.file !== source.document.file) {
    throw new InputError(`${suite.file} is for the scene "${suiteScene}", but --scene says "${scene}": omit --scene`);
  }
  return { source, suite, sampling, scenarioNames, secret };
}
