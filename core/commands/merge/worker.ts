import { join } from "node:path";
import { InputError } from "../../base/errors.ts";
import { formatCount } from "../../base/format.ts";
import { printLine } from "../../base/print.ts";
import { type CourseResults, readCourseInputs, writeCourseFiles } from "../../grading/course_files.ts";
import { addScores, computeGradeExitStatus, formatGradeListing } from "../../grading/grade_listing.ts";
import { DIAGNOSES_FILE, readDiagnoses } from "../../grading/grades.ts";
import { type GradeRow, writeGrades } from "../../grading/write_grades.ts";
import { copyPluginAccess, findAlteredAccess, formatDenials } from "../../records/access_files.ts";
import { listEpisodeFiles, writeEpisodeFile } from "../../records/episode_files.ts";
import { computeExitStatus } from "../../records/exit_status.ts";
import { describeModelRun } from "../../records/model_listing.ts";
import { ComparisonAccumulator } from "../../records/objective_comparison.ts";
import { copyRubric } from "../../records/stored_rubric.ts";
import { StoredRun } from "../../records/stored_run.ts";
import { formatResults } from "../../records/results_listing.ts";
import { RunWriter } from "../../records/run_writer.ts";
import type { CommandContext } from "../../runtime/context.ts";
import { checkShards } from "./check_shards.ts";

export interface MergeInput {
  shardDirectories: string[];
  outputDirectory: string;
  json: boolean;
}

/** Writes the merged run in the current format, whatever the format of the shards. */
export default async function mergeShards(
  { shardDirectories, outputDirectory, json }: MergeInput,
  context: CommandContext,
): Promise<number> {
  const shards = shardDirectories.map((directory) => new StoredRun(directory));
  checkShards(shards);
  for (const shard of shards) {
    const [alteration] = findAlteredAccess(shard);
    if (alteration) throw new InputError(`Cannot merge ${shard.directory}: ${alteration}`);
  }
  const [firstShard] = shards;
  const record = {
    ...firstShard.record,
    complete: false,
    started: shards.map(({ record }) => record.started).sort()[0],
    access: shards.every(({ record }) => record.access) ? [] : undefined,
    unused: firstShard.record.unused && shards.flatMap(({ record }) => record.unused ?? []),
    settings: { ...firstShard.record.settings, out: outputDirectory, shard: null },
  };
  copyRubric(shards, outputDirectory);
  using writer = new RunWriter(outputDirectory, record, firstShard.readSceneWithTaskCode(), firstShard.readScenarios());
  // Parsing reorders the keys of a scenario, so the hash in run.json holds only for the original file.
  Deno.writeFileSync(join(outputDirectory, "scenarios.json"), firstShard.readFile("scenarios.json"));
  const objective = record.command === "run" ? record.scoring?.objective : undefined;
  const comparison = new ComparisonAccumulator(writer.pendingEpisodes.pluginNames, objective);
  for (const shard of shards) {
    for (const { name } of record.access ? record.plugins : []) copyPluginAccess(shard, outputDirectory, name);
    for (const receipt of shard.readReceipts()) {
      for (const path of listEpisodeFiles(receipt)) writeEpisodeFile(outputDirectory, path, shard.readFile(path));
      writer.appendReceipt(receipt);
      comparison.addReceipt(receipt);
    }
  }
  let gradeRows: GradeRow[] | undefined;
  let courseResults: CourseResults | undefined;
  if (record.command === "grade") {
    Deno.writeTextFileSync(join(outputDirectory, DIAGNOSES_FILE), JSON.stringify(shards.flatMap(readDiagnoses).sort()));
    const mergedRun = new StoredRun(outputDirectory);
    gradeRows = writeGrades(mergedRun);
    await (await import("../../viewer/page/feedback_pages.ts")).writeFeedbackPages(mergedRun, context);
    const formatPath = (name: string): string => join(outputDirectory, name);
    courseResults = writeCourseFiles(mergedRun, gradeRows, readCourseInputs(firstShard), formatPath);
  }
  writer.markComplete();

  const { results } = writer.summary;
  const comparisons = comparison.comparePlugins();
  const { verdict, lines: modelLines } = describeModelRun(outputDirectory);
  if (json) {
    printLine(
      JSON.stringify({
        out: outputDirectory,
        results: gradeRows ? addScores(results, gradeRows) : results,
        comparisons,
        verdict,
        missing: courseResults?.missing,
      }),
    );
  } else {
    printLine(
      gradeRows ? formatGradeListing(gradeRows) : formatResults(record, comparisons),
    );
    modelLines.forEach(printLine);
    formatDenials(record.access, outputDirectory).forEach(printLine);
    printLine(`\nMerged ${formatCount(shards.length, "shard")} into ${outputDirectory}`);
    courseResults?.lines.forEach(printLine);
  }
  return gradeRows ? computeGradeExitStatus(results, gradeRows) : computeExitStatus(results);
}
