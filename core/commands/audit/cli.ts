import type { Command } from "commander";
import { resolveRunDirectory } from "../../records/resolve_run_directory.ts";
import { runRestrictedCommand } from "../../runtime/run_restricted_command.ts";
import type { AuditInput } from "./worker.ts";

export default function defineCommand(command: Command): void {
  command
    .description("show what each plugin of a run could reach, and what it tried")
    .argument("<RUN>", "a run directory")
    .option("--plugin <NAME>", "show only this plugin or submission")
    .option(
      "--full",
      "also list every file, readable path, package and routine access, and the instructions' text",
      false,
    )
    .option("--fail-on-denied", "exit 1 when any access was denied, and 3 when access could not be observed", false)
    .option("--json", "print one JSON value, with everything that --full lists", false)
    .addHelpText("after", "\nExample:\n  armlock audit runs/class --plugin ada.zip --full")
    .action(async (runPath: string, flags: Omit<AuditInput, "runDirectory">) => {
      const runDirectory = resolveRunDirectory(runPath);
      Deno.exitCode = await runRestrictedCommand<AuditInput>({
        workerUrl: new URL("worker.ts", import.meta.url),
        permissions: { read: [runDirectory] },
        readInput: () => ({ ...flags, runDirectory }),
      });
    });
}
