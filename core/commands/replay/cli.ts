import type { Command } from "commander";
import type { ReplayInput } from "./worker.ts";
import { runRestrictedCommand } from "../../runtime/run_restricted_command.ts";
import { locatePlugins } from "../../plugins/locate_plugin.ts";
import { resolveRunDirectory } from "../../records/resolve_run_directory.ts";
import { checkGrants } from "../../cli/check_grants.ts";
import { createEngineOption, resolveNativeLibrary } from "../../cli/engine_option.ts";
import { addPluginOptions, listParamPaths, toPluginSettings } from "../../cli/plugin_options.ts";
import type { RunFlags } from "../../cli/run_options.ts";
import { parseAbsolutePath } from "../../cli/option_parsers.ts";

export default function define(command: Command): void {
  command
    .description("simulate the recorded actions again and confirm every receipt")
    .argument("<RUN>", "a run directory; nothing in it is executed")
    .option("--only <NAME>", "simulate only this plugin's or submission's episodes")
    .option("--scene <NAME|PATH>", "confirm that the run used this scene; required if it has a custom task")
    .option("--suite <FILE>", "confirm that the run used this suite", parseAbsolutePath)
    .option("--mjcf <FILE>", "with --scene or --suite, if the run used --mjcf", parseAbsolutePath)
    .option("--plugin <PATH>", "also run this code, and confirm that it gives the recorded actions")
    .addOption(createEngineOption("native checks a native run that you trust on the mujoco package of --python"))
    .option("--json", "print one JSON value", false);
  addPluginOptions(command)
    .addHelpText("after", "\nExample:\n  armlock replay runs/class --only ada.zip --plugin submissions/ada.zip")
    .action(async (run: string, { plugin, only, ...flags }: RunFlags & { plugin?: string; only?: string }) => {
      const runDirectory = resolveRunDirectory(run);
      const locations = locatePlugins(plugin === undefined ? [] : [plugin]);
      const settings = { ...toPluginSettings(flags), out: runDirectory, jobs: navigator.hardwareConcurrency };
      const protectedPaths = {
        "the suite": settings.suite,
        "the scene": settings.scene,
        "the run directory": runDirectory,
      };
      checkGrants(settings.grants, locations.map(({ name }) => name), protectedPaths);
      Deno.exitCode = await runRestrictedCommand<ReplayInput>({
        workerUrl: new URL("worker.ts", import.meta.url),
        permissions: {
          read: [runDirectory, ...locations.map(({ path }) => path), ...listParamPaths(settings)],
          nativeLibrary: resolveNativeLibrary(flags),
        },
        guests: plugin === undefined ? undefined : { python: settings.python },
        async readInput() {
          const { readSelection } = await import("../../env/read_selection.ts");
          const userSelection = (settings.scene ?? settings.suite ?? settings.mjcf)
            ? await readSelection(settings)
            : undefined;
          return { runDirectory, only, userSelection, location: locations[0], settings };
        },
      });
    });
}
