import type { Command } from "commander";
import { locatePlugins } from "../../plugins/locate_plugin.ts";
import { lockOutputDirectory } from "../../records/lock_output_directory.ts";
import { InputError } from "../../base/errors.ts";
import { addComparisonOptions } from "../../cli/llm_options.ts";
import { addRunOptions, createScenarioOption, type RunFlags } from "../../cli/run_options.ts";
import { startRun } from "../../cli/start_run.ts";
import { createSweepOption, validateSweep } from "../../cli/sweep_option.ts";
import { addUnconfinedOptions } from "../../cli/unconfined_options.ts";

export default function defineCommand(command: Command): void {
  addComparisonOptions(addRunOptions(command))
    .addOption(createScenarioOption())
    .addOption(createSweepOption())
    .option(
      "--stop-at-contract-failure",
      "skip a plugin's remaining episodes after tool-rejected or no-tool-call",
      false,
    )
    .option("--verify", "first run the canary probes for each language in use, and record them in run.json", false)
    .description("run each plugin on the same scenarios, score them and write a run directory")
    .argument("<PLUGIN...>", "a built-in name, a file or a directory")
    .addHelpText("after", "\nExample:\n  armlock run pd my_controller.ts --scene two-link --episodes 200 --seed 1")
    .action(async (references: string[], flags: RunFlags) => {
      if (flags.llm === undefined && (flags.repeats ?? 1) > 1) {
        throw new InputError("--repeats needs --llm: without a language model, every repeat has the same result");
      }
      validateSweep(flags.sweep ?? [], flags.param ?? []);
      const locations = locatePlugins(references);
      using outputDirectory = lockOutputDirectory(flags.out, flags.resume);
      Deno.exitCode = await startRun(new URL("worker.ts", import.meta.url), locations, {
        ...flags,
        out: outputDirectory.path,
      });
    });
  addUnconfinedOptions(command);
}
