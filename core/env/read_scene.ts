// Reads a scene's files into memory, so that the threads that simulate it need no read permission.
import { basename, dirname, extname, join, resolve } from "node:path";
import { InputError } from "../base/errors.ts";
import { hashFiles } from "../base/hash.ts";
import { getRootLocation, type JsonDocument, readJson } from "../base/json_document.ts";
import { readInputFile, tryStat } from "../base/file_system.ts";
import { isRecord, parseWithSchema } from "../base/schema.ts";
import { formatSuggestion } from "../base/suggest.ts";
import { INSTALLATION_DIRECTORY } from "../base/installation.ts";
import { type ModelFiles, readModelFiles } from "../physics/model_files.ts";
import { sceneSchema } from "../schema/scene_schema.ts";

export const SCENES_DIRECTORY: string = join(INSTALLATION_DIRECTORY, "scenes");
const MAX_TASK_BYTES = 1 << 20;

/** Everything that defines a scene, as plain data. */
export interface SceneSource {
  name: string;
  builtIn: boolean;
  document: JsonDocument;
  model: ModelFiles;
  /** The source text of the custom task's module. */
  taskCode?: string;
}

export function listBuiltInScenes(): string[] {
  return [...Deno.readDirSync(SCENES_DIRECTORY)].filter((entry) => entry.name.endsWith(".json"))
    .map((entry) => basename(entry.name, ".json")).sort();
}

/** `reference` is a built-in scene's name or a path relative to `baseDirectory`. `mjcf` overrides the scene's model. */
export async function readScene(reference: string, baseDirectory: string, mjcf?: string): Promise<SceneSource> {
  const builtIn = listBuiltInScenes().includes(reference);
  const path = builtIn ? join(SCENES_DIRECTORY, `${reference}.json`) : resolve(baseDirectory, reference);
  if (!tryStat(path) && !/[./\\]/.test(reference)) {
    throw new InputError(
      `Unknown scene "${reference}". ${formatSuggestion(reference, listBuiltInScenes())}, or a scene file`,
    );
  }
  const file = tryStat(path)?.isDirectory ? join(path, "scene.json") : path;
  if (/\.(xml|mjcf|urdf)$/i.test(file)) {
    throw new InputError(`${file} is a model, not a scene: write one with \`armlock new --scene FILE.xml DIR\``);
  }
  const document = readJson(file, "the scene");
  if (isRecord(document.value) && document.value.scene && !document.value.mjcf) {
    throw new InputError(`${file} is a suite, not a scene: pass it with --suite`);
  }
  const definition = parseWithSchema(sceneSchema, document.value, getRootLocation(document));
  const resolveSibling = (name: string): string => resolve(dirname(file), name.replaceAll("\\", "/"));
  const { module } = definition.task;
  const stem = basename(file, extname(file));
  return {
    name: stem === "scene" ? basename(dirname(file)) : stem,
    builtIn,
    document,
    model: await readModelFiles(
      mjcf ?? resolveSibling(definition.mjcf),
      definition.props && resolveSibling(definition.props),
    ),
    taskCode: module && new TextDecoder().decode(readInputFile(resolveSibling(module), "the task", MAX_TASK_BYTES)),
  };
}

/** The hash does not depend on the scene file's comments or formatting, or on the scene's directory. */
export function hashScene({ document, model, taskCode }: SceneSource): string {
  const files = Object.entries(model.files).map(([path, bytes]) => [`model/${path}`, bytes] as const);
  return hashFiles([["scene", JSON.stringify(document.value)], ["task", taskCode ?? ""], ...files]);
}
