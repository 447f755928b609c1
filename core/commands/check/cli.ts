import type { Command } from "commander";
import { InputError } from "../../base/errors.ts";
import { tryStat } from "../../base/file_system.ts";
import { ENTRY_FILE_NAMES } from "../../plugins/find_entry.ts";
import { ASSIGNMENT_FILE } from "../../schema/rubric_schema.ts";
import type { CheckInput } from "./worker.ts";
import type { SelectionOptions } from "../../env/read_selection.ts";
import { createEngineOption } from "../../cli/engine_option.ts";
import { addPluginOptions, type PluginFlags } from "../../cli/plugin_options.ts";
import { addSceneOptions } from "../../cli/run_options.ts";
import { runWithPlugin } from "../../cli/run_with_plugin.ts";
import { findAssignment } from "../../cli/find_assignment.ts";
import { addUnconfinedOptions } from "../../cli/unconfined_options.ts";

export default function define(command: Command): void {
  command
    .description("check a plugin against the contract, and against an assignment or the learner exercise")
    .argument("[PLUGIN]", "a built-in name, a file or a directory (default: this directory)")
    .addOption(createEngineOption())
    .option("--json", "print one JSON value", false);
  addUnconfinedOptions(addPluginOptions(addSceneOptions(command)))
    .addHelpText(
      "after",
      `\nThe default suite is the ${ASSIGNMENT_FILE} beside the plugin. Without one, the default scene is the first\nbuilt-in one in which the plugin takes a step.`,
    )
    .addHelpText("after", "\nExample:\n  armlock check my_controller")
    .action(async (reference: string | undefined, flags: PluginFlags & SelectionOptions) => {
      if ((flags.scene ?? flags.suite) === undefined) flags.suite = findAssignment(reference ?? ".");
      if (reference === undefined && ![ASSIGNMENT_FILE, ...ENTRY_FILE_NAMES].some((name) => tryStat(name))) {
        throw new InputError(`Name a plugin: this directory has no ${ASSIGNMENT_FILE} and no controller file`);
      }
      Deno.exitCode = await runWithPlugin<CheckInput>(reference ?? ".", flags, {
        workerUrl: new URL("worker.ts", import.meta.url),
        permissions: {},
        async readInput() {
          if ((flags.scene ?? flags.suite ?? flags.mjcf) === undefined) return {};
          const { readSelection } = await import("../../env/read_selection.ts");
          const { addReferences } = await import("../../plugins/read_references.ts");
          return { selection: addReferences(await readSelection(flags)) };
        },
      });
    });
}
