import type { Command } from "commander";
import { runRestrictedCommand } from "../../runtime/run_restricted_command.ts";

export default function define(command: Command): void {
  command
    .description("list the built-in plugins, scenes and scenarios")
    .option("--json", "print one JSON value", false)
    .addHelpText("after", "\nExample:\n  armlock list")
    .action(async (flags: { json: boolean }) => {
      Deno.exitCode = await runRestrictedCommand({
        workerUrl: new URL("worker.ts", import.meta.url),
        permissions: {},
        readInput: () => flags,
      });
    });
}
