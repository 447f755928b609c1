import { type Command, Option } from "commander";
import { join } from "node:path";
import { InputError } from "../../base/errors.ts";
import { listExport } from "../../grading/open_export.ts";
import { lockOutputDirectory } from "../../records/lock_output_directory.ts";
import { resolveRunDirectory } from "../../records/resolve_run_directory.ts";
import { addRunOptions, type RunFlags } from "../../cli/run_options.ts";
import { startRun } from "../../cli/start_run.ts";
import type { ClassInput } from "./worker.ts";

interface GradeFlags extends RunFlags {
  roster?: string;
  column?: string;
  from?: string;
  adjustments?: string;
}

export default function define(command: Command): void {
  addRunOptions(command)
    .optionsGroup("Grading:")
    .option("--roster <FILE>", "a Canvas or Moodle gradebook, to fill in as gradebook.csv")
    .option("--column <NAME>", "the roster's column for this assignment")
    .option("--from <RUN>", "reuse this run's secret and unchanged episodes, and write changes.csv")
    .option("--adjustments <FILE>", "a CSV file of overrides, late penalties and entry files")
    .option("--show-hidden", "list each hidden scenario and check in the feedback, for use after the deadline", false)
    .option("--allow-no-kernel-layer", "grade even where only Deno's permissions can confine the submissions", false)
    .addOption(new Option("--unconfined").hideHelp())
    .description("run every submission of a class, and write grades.csv and feedback into the run directory")
    .argument("<DIR|ZIP>", "an export of Canvas, Moodle, Gradescope or GitHub Classroom, or one entry for each student")
    .addHelpText("after", "\nExample:\n  armlock grade submissions.zip --suite hidden.json --out runs/homework-1")
    .action(async (inputPath: string, { roster, column, from, adjustments, ...flags }: GradeFlags) => {
      if (flags.unconfined) {
        throw new InputError(
          "grade refuses --unconfined: a submission could read the suite, and change any of your files",
        );
      }
      if (column !== undefined && roster === undefined) throw new InputError("--column needs --roster");
      const previousDirectory = from === undefined ? undefined : resolveRunDirectory(from);
      using output = lockOutputDirectory(flags.out, flags.resume);
      if (previousDirectory === Deno.realPathSync(output.path)) {
        throw new InputError("--from and --out name the same directory: choose a new --out");
      }
      const inputPaths = [flags.suite, flags.scene, roster, adjustments, previousDirectory];
      const listing = await listExport(inputPath, [output.path, ...inputPaths]);
      const classInput: ClassInput = { listing, previousDirectory };
      if (roster !== undefined) {
        classInput.roster = (await import("../../grading/gradebook.ts")).readRoster(roster, column, listing);
      }
      if (adjustments !== undefined) {
        const { readAdjustments } = await import("../../grading/adjustments.ts");
        classInput.adjustments = readAdjustments(adjustments, listing.submissions, (adjustment) => {
          if (listing.format !== "canvas") {
            throw new InputError(
              `${adjustments}: the row (late) would match nobody, because only a Canvas export marks late work. ` +
                "Give each late student a row with a penalty",
            );
          }
          classInput.lateAdjustment = adjustment;
        });
      }
      Deno.exitCode = await startRun(
        new URL("worker.ts", import.meta.url),
        listing.submissions.map(({ name, parts }) => ({
          name,
          path: join(listing.path, listing.prefix, parts[0].name),
        })),
        { ...flags, out: output.path },
        { submissionsPath: listing.path, previousDirectory, input: classInput },
      );
    });
}
