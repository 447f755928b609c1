import type { Command } from "commander";
import type { MergeInput } from "./worker.ts";
import { runRestrictedCommand } from "../../runtime/run_restricted_command.ts";
import { lockOutputDirectory } from "../../records/lock_output_directory.ts";
import { resolveRunDirectory } from "../../records/resolve_run_directory.ts";

export default function defineCommand(command: Command): void {
  command
    .description("merge the shards of a run into one run directory")
    .argument("<RUN...>", "the run directory of each shard, in any order")
    .requiredOption("--out <DIR>", "the merged run directory, new or empty")
    .option("--json", "print one JSON value", false)
    .addHelpText("after", "\nExample:\n  armlock merge shards/* --out runs/class")
    .action(async (paths: string[], flags: { out: string; json: boolean }) => {
      const shardDirectories = paths.map(resolveRunDirectory);
      using outputDirectory = lockOutputDirectory(flags.out);
      Deno.exitCode = await runRestrictedCommand<MergeInput>({
        workerUrl: new URL("worker.ts", import.meta.url),
        permissions: { read: shardDirectories, write: [outputDirectory.path] },
        handleRequest: async () => (await import("../../viewer/bundle.ts")).bundleViewer(),
        readInput: () => ({ shardDirectories, outputDirectory: outputDirectory.path, json: flags.json }),
      });
    });
}
