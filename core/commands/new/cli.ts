import { resolve } from "node:path";
import { type Command, Option } from "commander";
import type { NewSceneInput } from "./new_scene.ts";
import type { NewInput } from "./worker.ts";
import { InputError } from "../../base/errors.ts";
import { runRestrictedCommand } from "../../runtime/run_restricted_command.ts";
import { ensureDirectory } from "../../cli/output_paths.ts";
import { parseAbsolutePath } from "../../cli/option_parsers.ts";

interface NewFlags {
  exercise: boolean;
  python: boolean;
  llm?: boolean;
  scene?: string;
}

export default function define(command: Command): void {
  command
    .description("write a working plugin to start from, with editor types")
    .argument("<DIR>", "the output directory; no file is ever overwritten")
    .option("--exercise", "the learner exercise instead", false)
    .addOption(new Option("--llm", "an agent that a language model drives instead").conflicts("exercise"))
    .option("--python", "in Python", false)
    .addOption(
      new Option("--scene <FILE.xml>", "a scene file for this MJCF or URDF model instead")
        .argParser(parseAbsolutePath).conflicts(["exercise", "python", "llm"]),
    )
    .addHelpText("after", "\nExample:\n  armlock new --exercise my_arm")
    .action(async (inputPath: string, { scene, exercise, python, llm }: NewFlags) => {
      if (inputPath === "") throw new InputError("DIR is empty: write . for the working directory");
      const directory = resolve(inputPath);
      const model = scene && await (await import("../../physics/model_files.ts")).readModelFiles(scene);
      const wasCreated = ensureDirectory(directory);
      const definition = model
        ? {
          workerUrl: new URL("new_scene.ts", import.meta.url),
          readInput: (): NewSceneInput => ({ model, directory: directory, workingDirectory: Deno.cwd() }),
        }
        : {
          workerUrl: new URL("worker.ts", import.meta.url),
          readInput: (): NewInput => ({ directory, inputPath, exercise, python, llm }),
        };
      try {
        Deno.exitCode = await runRestrictedCommand<object>({ ...definition, permissions: { write: [directory] } });
      } finally {
        if (wasCreated && Deno.readDirSync(directory).next().done) Deno.removeSync(directory);
      }
    });
}
