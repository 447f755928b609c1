import { Command } from "commander";
import { addContractOptions } from "../../cli/llm_options.ts";
import { toPluginSettings } from "../../cli/plugin_options.ts";
import { addRunOptions, addSceneOptions, type RunFlags } from "../../cli/run_options.ts";
import { locatePlugins } from "../../plugins/locate_plugin.ts";
import { lockOutputDirectory } from "../../records/lock_output_directory.ts";
import { runRestrictedCommand } from "../../runtime/run_restricted_command.ts";
import { AgentBridge, type WorkerEvent } from "./agent_bridge.ts";
import type { McpInput } from "./worker.ts";

/** An external agent's time, tokens and context cannot be observed, so these limits are never reached. */
const UNLIMITED = { llmTimeout: 1e9, llmSeconds: 1e9, llmTokens: 1e9, llmContext: 1e9 };

export default function defineCommand(command: Command): void {
  addContractOptions(addSceneOptions(command).optionsGroup("The agent:"))
    .description("let an external agent move the arm over MCP on standard input and output, and write a run directory")
    .option("--agent <NAME>", "the agent's name in the record", "external agent")
    .option("--out <DIR>", "the run directory, new or empty (default: a new directory under runs/)")
    .addHelpText("after", "\nExample:\n  armlock mcp --scene so101-reach --out runs/agent")
    .action(async ({ agent, ...flags }: Partial<RunFlags> & { agent: string }) => {
      using outputDirectory = lockOutputDirectory(flags.out, false);
      const defaults = addRunOptions(new Command()).opts<RunFlags>();
      const settings = {
        ...toPluginSettings({ ...defaults, ...flags }),
        ...UNLIMITED,
        llm: agent,
        llmApi: "mcp" as const,
        out: outputDirectory.path,
      };
      const bridge = new AgentBridge();
      const runResult = runRestrictedCommand<McpInput>({
        workerUrl: new URL("worker.ts", import.meta.url),
        permissions: { write: [settings.out] },
        guests: {},
        handleRequest: (event: WorkerEvent) => bridge.handleWorkerEvent(event),
        readInput: async () => ({
          location: { ...locatePlugins(["llm"])[0], name: "mcp" },
          selection: await (await import("../../env/read_selection.ts")).readSelection(settings),
          settings,
        }),
      }).finally(() => bridge.finishRun());
      const serve = async (): Promise<void> => (await import("./server.ts")).serveAgent(bridge);
      [Deno.exitCode] = await Promise.all([runResult, serve()]);
    });
}
