import { isAbsolute, join } from "node:path";
import { InputError } from "../../base/errors.ts";
import type { SceneSource } from "../../env/read_scene.ts";
import type { FileMap } from "../../plugins/snapshot.ts";

/** Encodes JSON with two-space indentation, and with each list of numbers on one line. */
export function encodeJson(value: unknown): Uint8Array {
  // A line break cannot occur inside a JSON string, so the pattern matches only real lists.
  const text = JSON.stringify(value, null, 2)
    .replace(/\[\n[-+.\de,\s]+\]/g, (list) => list.replace(/\s+/g, "").replaceAll(",", ", "));
  return new TextEncoder().encode(`${text}\n`);
}

/**
 * Returns a self-contained copy of a custom scene in the directory scene/, and the value of a suite's `scene` key that
 * names it. The copy has none of the scene file's comments, scenarios or ranges, which may reveal hidden goals.
 *
 * @throws {InputError} If the model refers to a file by an absolute path.
 */
export function createSceneFiles(source: SceneSource): { scene: string; files: FileMap } {
  const { name, builtIn, document, model, taskCode } = source;
  const files: FileMap = new Map();
  if (builtIn) return { scene: name, files };
  const modelPaths = Object.keys(model.files);
  const absolutePath = modelPaths.find((path) => isAbsolute(path));
  if (absolutePath) {
    throw new InputError(`${model.origin} refers to ${absolutePath}, which students do not have: use a relative path`);
  }
  // The main file is nested deeply enough that each "../" in the model stays inside scene/model.
  const depth = Math.max(...modelPaths.map((path) => path.split("/").lastIndexOf("..") + 1));
  const modelDirectory = join("model", ...Array(depth).fill("nested"));
  for (const path of modelPaths) files.set(join("scene", modelDirectory, path), model.files[path]);
  // The model's files already include the props.
  const { scenarios: _scenarios, ranges: _ranges, props: _props, ...definition } = Object(document.value);
  definition.mjcf = join(modelDirectory, model.main);
  if (taskCode !== undefined) {
    definition.task = { ...definition.task, module: "task.ts" };
    files.set("scene/task.ts", new TextEncoder().encode(taskCode));
  }
  const scenePath = `scene/${name}.json`;
  files.set(scenePath, encodeJson(definition));
  return { scene: scenePath, files };
}
