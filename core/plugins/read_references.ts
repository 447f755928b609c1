// Reads the reference plugins of a suite's checks into memory, so that no worker needs permission to read them.
import { dirname, resolve } from "node:path";
import { InputError } from "../base/errors.ts";
import { resolveRealPath } from "../base/file_system.ts";
import { createInputError, getRootLocation } from "../base/json_document.ts";
import { parseWithSchema } from "../base/schema.ts";
import type { ScenarioSelection } from "../env/read_selection.ts";
import { suiteSchema } from "../schema/scene_schema.ts";
import { listBuiltInPlugins, PLUGINS_DIRECTORY } from "./locate_plugin.ts";
import { findPlugin } from "./read_submission.ts";

const REFERENCE_LIMITS = { sizeLimit: 100, fileLimit: 10_000 };

/** Returns `selection` with its `references`. Each is a built-in plugin's name, or a path relative to the suite. */
export function addReferences<T extends Pick<ScenarioSelection, "suite">>(
  selection: T,
): T & Pick<ScenarioSelection, "references"> {
  const { suite } = selection;
  if (!suite) return selection;
  const references: ScenarioSelection["references"] = new Map();
  parseWithSchema(suiteSchema, suite.value, getRootLocation(suite)).checks.forEach(({ reference }, index) => {
    if (reference === undefined || references.has(reference)) return;
    const baseDirectory = listBuiltInPlugins().includes(reference) ? PLUGINS_DIRECTORY : dirname(suite.file);
    const path = resolve(baseDirectory, reference.replaceAll("\\", "/"));
    try {
      const realPath = resolveRealPath(path);
      if (!realPath) throw new InputError("there is no such file or directory");
      const { files, entry } = findPlugin({ path: realPath }, REFERENCE_LIMITS);
      references.set(reference, { path: realPath, files, entry });
    } catch (error) {
      const location = { document: suite, path: ["checks", index, "reference"] };
      throw createInputError(location, `Cannot read the plugin ${path}: ${(error as Error).message}`);
    }
  });
  return { ...selection, references };
}
