import type { Command } from "commander";
import type { TrainInput } from "./worker.ts";
import { resolveNewFilePath } from "../../cli/output_paths.ts";
import { addPluginOptions, type PluginFlags } from "../../cli/plugin_options.ts";
import { runWithPlugin } from "../../cli/run_with_plugin.ts";
import { createIntegerParser } from "../../cli/option_parsers.ts";

export default function define(command: Command): void {
  command
    .description("train the imitation policy, in the sandbox")
    .argument("[PLUGIN]", "a plugin that exports train(seed, params), such as a copy of the built-in one", "imitation")
    .option("--seed <N>", "the random seed of the initial weights", createIntegerParser(0, 2 ** 32 - 1), 7)
    .requiredOption("--out <FILE>", "the policy file, which must not exist");
  addPluginOptions(command)
    .addHelpText("after", "\nExample:\n  armlock train --seed 7 --out policy-7.json")
    .action(async (reference: string, flags: PluginFlags & { seed: number; out: string }) => {
      const outputPath = resolveNewFilePath(flags.out);
      Deno.exitCode = await runWithPlugin<TrainInput>(reference, flags, {
        workerUrl: new URL("worker.ts", import.meta.url),
        permissions: { write: [outputPath] },
        readInput: () => ({ reference, seed: flags.seed, outputArgument: flags.out, outputPath }),
      });
    });
}
