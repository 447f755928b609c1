import { extname } from "node:path";
import { type Command, InvalidArgumentError, Option } from "commander";
import type { DatasetInput } from "./dataset_worker.ts";
import type { PlotInput } from "./plot_worker.ts";
import type { StepRange } from "./select_episode.ts";
import type { TraceInput } from "./worker.ts";
import { InputError } from "../../base/errors.ts";
import { runRestrictedCommand } from "../../runtime/run_restricted_command.ts";
import { resolveRunDirectory } from "../../records/resolve_run_directory.ts";
import {
  createEngineOption,
  createEnginePythonOption,
  type EngineFlags,
  resolveNativeLibrary,
} from "../../cli/engine_option.ts";
import { resolveNewFilePath } from "../../cli/output_paths.ts";

const FORMATS = ["table", "csv", "jsonl"] as const;
const FORMATS_BY_EXTENSION: Record<string, TraceInput["format"]> = {
  "": "table",
  ".txt": "table",
  ".csv": "csv",
  ".jsonl": "jsonl",
};

type TraceFlags = Partial<TraceInput> & EngineFlags & { out?: string; plot?: string; all?: boolean; scene?: string };

export default function defineCommand(command: Command): void {
  command
    .description("show one episode of a run step by step, or export all of them as a dataset")
    .argument("<RUN>", "a run directory")
    .option("--plugin <NAME>", "the episode's plugin")
    .option("--scenario <NAME>", "the episode's scenario (default: the first that failed)")
    .option(
      "--steps <LIST>",
      "such as 1-10,250,400-,last or all (default: both ends; in an export, all)",
      parseStepRanges,
    )
    .addOption(
      new Option("--format <FORMAT>", "default: inferred from the extension of --out, or table").choices(FORMATS),
    )
    .addOption(
      new Option("--transcript", "print the conversation with the language model instead")
        .conflicts(["steps", "format", "out"]),
    )
    .option("--out <FILE>", "write a new file instead of printing")
    .addOption(
      new Option("--plot <FILE>", "draw the episode's plots in a new .png or .svg file instead")
        .conflicts(["format", "transcript", "out", "all"]),
    )
    .addOption(
      new Option("--all", "write every matching episode to --out FILE.npz, for NumPy").conflicts(["steps", "format"]),
    )
    .option("--scene <NAME|PATH>", "with --all: your copy of the scene, if it has a custom task")
    .addOption(createEngineOption("with --all: the engine that made the run"))
    .addOption(createEnginePythonOption())
    .addHelpText(
      "after",
      "\nExamples:\n  armlock trace runs/first --plugin pd --scenario biased --steps 1-5,last\n" +
        "  armlock trace runs/first --scenario biased --plot biased.png\n" +
        "  armlock trace runs/first --plugin pd --all --out demonstrations.npz",
    )
    .action(async (runPath: string, flags: TraceFlags) => {
      const runDirectory = resolveRunDirectory(runPath);
      if (flags.all) return void (Deno.exitCode = await exportDataset(runDirectory, flags));
      if (flags.scene !== undefined) throw new InputError("--scene applies only with --all: omit it");
      if (flags.plot !== undefined) return void (Deno.exitCode = await plotEpisode(runDirectory, flags.plot, flags));
      const outputPath = flags.out === undefined ? undefined : resolveNewFilePath(flags.out);
      const format = flags.format ?? FORMATS_BY_EXTENSION[extname(outputPath ?? "").toLowerCase()];
      if (!format) {
        throw new InputError(`Cannot infer the format of ${outputPath}: use .csv, .jsonl or .txt, or pass --format`);
      }
      Deno.exitCode = await runRestrictedCommand<TraceInput>({
        workerUrl: new URL("worker.ts", import.meta.url),
        permissions: { read: [runDirectory], write: outputPath ? [outputPath] : [] },
        readInput: () => ({ ...flags, runDirectory, format, outputPath }),
      });
    });
}

function plotEpisode(runDirectory: string, plotPath: string, { plugin, scenario, steps }: TraceFlags): Promise<number> {
  const extension = extname(plotPath).toLowerCase();
  if (![".png", ".svg"].includes(extension)) {
    throw new InputError(`Cannot infer the image format of --plot "${plotPath}": use .png or .svg`);
  }
  const outputPath = resolveNewFilePath(plotPath, "--plot");
  return runRestrictedCommand<PlotInput>({
    workerUrl: new URL("plot_worker.ts", import.meta.url),
    permissions: { read: [runDirectory], write: [outputPath] },
    usesPhysics: true,
    async readInput() {
      const pngResources = extension === ".png" ? (await import("./png_resources.ts")).readPngResources() : undefined;
      return { runDirectory, outputPath, plugin, scenario, steps, pngResources };
    },
  });
}

function exportDataset(runDirectory: string, flags: TraceFlags): Promise<number> {
  const { out, plugin, scenario, scene } = flags;
  if (!out?.toLowerCase().endsWith(".npz")) throw new InputError("--all writes a NumPy archive: pass --out FILE.npz");
  const outputPath = resolveNewFilePath(out);
  return runRestrictedCommand<DatasetInput>({
    workerUrl: new URL("dataset_worker.ts", import.meta.url),
    permissions: { read: [runDirectory], write: [outputPath], nativeLibrary: resolveNativeLibrary(flags) },
    async readInput() {
      const { readScene } = await import("../../env/read_scene.ts");
      const userScene = scene === undefined ? undefined : await readScene(scene, ".");
      return { runDirectory, outputPath, plugin, scenario, userScene };
    },
  });
}

function parseStepRanges(text: string): StepRange[] {
  return text.split(",").map((item) => {
    const rangeText = item.replaceAll(" ", "").replace(/^all$/, "1-").replace(/-$/, "-last");
    const [, firstText, lastText = firstText] = /^(\d+|last)(?:-(\d+|last))?$/.exec(rangeText) ?? [];
    const [first, last] = [firstText, lastText].map((bound) => bound === "last" ? Infinity : Number(bound));
    if (first >= 1 && first <= last) return [first, last];
    throw new InvalidArgumentError("Expected steps counted from 1, such as 1-10,250,400-,last or all.");
  });
}
