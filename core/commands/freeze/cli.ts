import type { Command } from "commander";
import { addLlmOptions, resolveModelServer, takeApiKey } from "../../cli/llm_options.ts";
import type { LlmSettings } from "../../schema/llm_settings.ts";
import { addPluginOptions, type PluginFlags } from "../../cli/plugin_options.ts";
import { runWithPlugin } from "../../cli/run_with_plugin.ts";

export default function define(command: Command): void {
  addLlmOptions(addPluginOptions(command))
    .description(
      "print the hash of a plugin's files and parameters, and of its model with --llm, for `run --frozen` to require",
    )
    .argument("<PLUGIN>", "a built-in name, a file or a directory")
    .addHelpText("after", "\nExample:\n  armlock freeze imitation --param weights=policy-7.json")
    .action(async (reference: string, flags: PluginFlags & Partial<LlmSettings>) => {
      const { server, net } = resolveModelServer(flags);
      const apiKey = takeApiKey(flags);
      Deno.exitCode = await runWithPlugin(reference, { ...flags, ...server }, {
        workerUrl: new URL("worker.ts", import.meta.url),
        permissions: { net },
        readInput: () => ({ apiKey }),
      });
    });
}
