import { resolve } from "node:path";
import type { Command } from "commander";
import { InputError } from "../../base/errors.ts";
import { addPluginOptions, listParamPaths, type PluginFlags, toPluginSettings } from "../../cli/plugin_options.ts";
import { containsPath } from "../../plugins/grants.ts";
import { locatePlugins } from "../../plugins/locate_plugin.ts";
import { lockOutputDirectory } from "../../records/lock_output_directory.ts";
import { runRestrictedCommand } from "../../runtime/run_restricted_command.ts";
import type { HandoutInput } from "./worker.ts";

type HandoutFlags = PluginFlags & { starter: string; reference: string; out: string };

export default function defineCommand(command: Command): void {
  command
    .description("write an assignment's directory for students and its Gradescope autograder")
    .argument("<SUITE>", "the suite that you will grade with")
    .requiredOption("--starter <DIR>", "the plugin that students start from, which must not earn full points")
    .requiredOption("--reference <PLUGIN>", "your solution, which must earn full points")
    .requiredOption("--out <DIR>", "the output directory, new or empty");
  addPluginOptions(command)
    .addHelpText("after", "\nExample:\n  armlock handout suite.json --starter starter --reference solution --out hw1")
    .action(async (suitePath: string, flags: HandoutFlags) => {
      const [starter] = locatePlugins([flags.starter]);
      const [reference] = locatePlugins([flags.reference]);
      if (reference.path !== starter.path && containsPath(starter.path, reference.path)) {
        throw new InputError(`The reference ${flags.reference} is inside the starter, which students get: move it out`);
      }
      if (containsPath(starter.path, resolve(flags.out))) {
        throw new InputError(`--out ${flags.out} is inside the starter: choose another --out`);
      }
      if (flags.grant) throw new InputError("handout takes no --grant: the autograder could not give it");
      const settings = { ...toPluginSettings(flags), suite: resolve(suitePath), seed: 0 };
      using output = lockOutputDirectory(flags.out);
      Deno.exitCode = await runRestrictedCommand<HandoutInput>({
        workerUrl: new URL("worker.ts", import.meta.url),
        permissions: { read: [starter.path, reference.path, ...listParamPaths(settings)], write: [output.path] },
        guests: { python: settings.python },
        async readInput() {
          const { readSelection } = await import("../../env/read_selection.ts");
          const { addReferences } = await import("../../plugins/read_references.ts");
          return {
            selection: addReferences(await readSelection(settings)),
            starter,
            reference,
            settings: { ...settings, out: output.path, jobs: 1, processPerEpisode: false, json: false },
            workingDirectory: Deno.cwd(),
          };
        },
      });
    });
}
