import { join, relative, resolve } from "node:path";
import { InputError } from "../../base/errors.ts";
import { quoteShellArgument } from "../../base/escape.ts";
import { printLine } from "../../base/print.ts";
import { compileModel } from "../../physics/compile_model.ts";
import type { ModelFiles } from "../../physics/model_files.ts";
import { draftScene, FALLBACK_ACTIONS } from "./draft_scene.ts";

export interface NewSceneInput {
  model: ModelFiles;
  /** The output directory. It exists, and may contain other files. */
  directory: string;
  /** The user's working directory. */
  workingDirectory: string;
}

export default function writeScene(
  { model: files, directory: outputDirectory, workingDirectory: cwd }: NewSceneInput,
): number {
  using model = compileModel(files, { fallbackActions: FALLBACK_ACTIONS });
  const { text, plugin } = draftScene(model, relative(outputDirectory, resolve(cwd, files.origin)));
  const scenePath = join(outputDirectory, "scene.json");
  try {
    Deno.writeTextFileSync(scenePath, text, { createNew: true });
  } catch (error) {
    if (error instanceof Deno.errors.AlreadyExists) {
      throw new InputError(`${scenePath} exists, and is never overwritten`);
    }
    throw error;
  }
  const displayPath = relative(cwd, scenePath);
  printLine(
    `Wrote ${displayPath}. Check its tool point, then:\n  armlock run ${plugin ?? "PLUGIN"} --scene ${
      quoteShellArgument(displayPath)
    }`,
  );
  return 0;
}
