import { dirname, join, resolve } from "node:path";
import type { Command } from "commander";
import { InputError } from "../../base/errors.ts";
import { createNumberParser, createRepeatedParser } from "../../cli/option_parsers.ts";
import { resolveRunDirectory } from "../../records/resolve_run_directory.ts";
import { runRestrictedCommand } from "../../runtime/run_restricted_command.ts";
import type { ReportInput } from "./worker.ts";

interface ReportFlags {
  out?: string;
  size: number;
  plugin?: string[];
  scenario?: string[];
}

export default function defineCommand(command: Command): void {
  command
    .description("write one HTML file with the results, a 3D replay and plots, which opens offline")
    .argument("<RUN...>", "a run directory")
    .option("--out <FILE>", "the output file (default: report.html, in the run directory when there is only one)")
    .option("--size <MB>", "embed episodes' motion until the file has this size", createNumberParser(0, 400), 15)
    .option("--plugin <NAME>", "embed this plugin's episodes first (repeatable)", createRepeatedParser(String))
    .option("--scenario <NAME>", "embed this scenario's episodes first (repeatable)", createRepeatedParser(String))
    .addHelpText("after", "\nExample:\n  armlock report runs/before runs/after --out comparison.html")
    .action(async (runNames: string[], { out, size, plugin = [], scenario = [] }: ReportFlags) => {
      const runs = runNames.map((name) => ({ name, directory: resolveRunDirectory(name) }));
      const name = out ?? join(runNames.length === 1 ? runNames[0] : ".", "report.html");
      const path = resolve(name);
      const temporaryPath = join(dirname(path), `.report-${crypto.randomUUID()}`);
      try {
        Deno.mkdirSync(dirname(path), { recursive: true });
      } catch (error) {
        throw new InputError(`Cannot create the directory for ${name}: ${(error as Error).message}`);
      }

      Deno.exitCode = await runRestrictedCommand<ReportInput>({
        workerUrl: new URL("worker.ts", import.meta.url),
        permissions: { read: runs.map(({ directory }) => directory), write: [path, temporaryPath] },
        readInput: async () => {
          // The import is dynamic, so that no other command loads esbuild.
          const { bundleViewer } = await import("../../viewer/bundle.ts");
          return {
            runs,
            output: { name, path, temporaryPath },
            maxBytes: size * 1e6,
            priority: { plugins: plugin, scenarios: scenario },
            bundle: await bundleViewer(),
          };
        },
      });
    });
}
