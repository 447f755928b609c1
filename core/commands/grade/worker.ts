import { join } from "node:path";
import { InputError, RefusedError } from "../../base/errors.ts";
import { diagnoseSubmission } from "./diagnose.ts";
import { deriveSecret } from "./derive_secret.ts";
import { createLazySubmission } from "../../grading/lazy_submission.ts";
import {
  type CourseResults,
  GRADEBOOK_FILE,
  listComparedGrades,
  writeCourseFiles,
} from "../../grading/course_files.ts";
import { addScores, computeGradeExitStatus, formatGradeListing } from "../../grading/grade_listing.ts";
import type { Roster } from "../../grading/gradebook.ts";
import { DIAGNOSES_FILE, iterateGrades, readDiagnoses } from "../../grading/grades.ts";
import { type ClassAdjustments, inheritAdjustments } from "../../grading/inherit_adjustments.ts";
import { type ExportListing, openSubmissions } from "../../grading/open_export.ts";
import { checkFileIsUnedited, isFileEdited } from "../../grading/protected_file.ts";
import { type GradeRow, GRADES_FILE, writeGrades } from "../../grading/write_grades.ts";
import type { CommandContext } from "../../runtime/context.ts";
import { escapeToSingleLine } from "../../base/escape.ts";
import { formatDisplayPath } from "../../base/file_system.ts";
import { formatCount } from "../../base/format.ts";
import { printDiagnostic, printLine } from "../../base/print.ts";
import type { Plugin } from "../../plugins/load_plugin.ts";
import { checkParamsAreAccepted } from "../../plugins/params.ts";
import { formatDenials } from "../../records/access_files.ts";
import { StoredRun } from "../../records/stored_run.ts";
import { executeRun } from "../../rollout/execute_run.ts";
import { createRunPlan } from "../../rollout/plan.ts";
import { requestCanaryProbes } from "../../rollout/record_access.ts";
import { hasWeightedChecks } from "../../rollout/resolve_rubric.ts";
import { openExistingRun } from "../../rollout/resume.ts";
import type { GradingRecord } from "../../schema/grading_record.ts";
import { writeFeedbackPages } from "../../viewer/page/feedback_pages.ts";
import type { RunInput } from "../../cli/start_run.ts";

const MAX_DIAGNOSTIC_COUNT = 20;

/** What the main thread has read of the class. */
export interface ClassInput extends Partial<ClassAdjustments> {
  listing: ExportListing;
  roster?: Roster;
  /** The run directory of `--from`. */
  previousDirectory?: string;
}

export default async function grade(input: RunInput & ClassInput, context: CommandContext): Promise<number> {
  const { listing, roster, previousDirectory, settings } = input;
  const { sandbox } = context;
  const outputDirectory = settings.out;
  if (!sandbox.backend && !settings.allowNoKernelLayer) {
    throw new RefusedError(
      "Cannot run untrusted submissions: this system has no kernel layer, so only Deno's permissions would confine " +
        "it. Use Linux with Landlock or bubblewrap, or accept the risk with --allow-no-kernel-layer",
    );
  }
  for (const name of [GRADES_FILE, GRADEBOOK_FILE]) checkFileIsUnedited(outputDirectory, name);
  const previousRun = previousDirectory === undefined ? undefined : openPreviousRun(previousDirectory);
  const previousGrades = previousRun && listComparedGrades(previousRun);
  const baseRun = openExistingRun(outputDirectory) ?? previousRun;
  const { adjustments, lateAdjustment } = input.adjustments
    ? { adjustments: input.adjustments, lateAdjustment: input.lateAdjustment }
    : inheritAdjustments(baseRun, listing.submissions);
  if (!roster && baseRun?.hasFile(GRADEBOOK_FILE)) {
    const path = formatDisplayPath(join(baseRun.directory, GRADEBOOK_FILE), input.workingDirectory);
    printDiagnostic(`Without --roster, no gradebook is written: ${path} keeps the previous grades.`);
  }

  const submissions = new Map(
    openSubmissions(listing).map((source, index) => {
      const { name } = listing.submissions[index];
      const location = { ...source, name, chosenEntry: adjustments.get(name)?.entry };
      return [name, createLazySubmission(location, settings, sandbox)];
    }),
  );
  const plugins = [...submissions.values()].map(({ plugin }) => plugin);
  const knownSecret = input.selection.secret || baseRun?.record.secret;
  const selection = { ...input.selection, secret: knownSecret || deriveSecret(input.selection, plugins) };
  const { plan, scene } = await createRunPlan(selection, settings);
  if (plan.scenarios.every(({ weight }) => weight === 0) && !hasWeightedChecks(selection)) {
    throw new InputError("Every scenario has a weight of 0, so there is nothing to score");
  }
  const loadablePlugins = plugins.filter(({ failure }) => !failure);
  if (loadablePlugins.length > 0) checkParamsAreAccepted(settings.params, loadablePlugins);
  if (listing.format) {
    printDiagnostic(`Reading a ${listing.format} export of ${formatCount(plugins.length, "student")}.`);
  }
  const probes = await requestCanaryProbes(plugins, context);
  printPluginDiagnostics(plugins);
  if (!knownSecret) {
    printDiagnostic(
      "The suite has no secret, so one was derived from the suite and the submissions, and recorded in run.json. " +
        `To keep it when either changes, use --from, or add: --secret ${selection.secret}`,
    );
  }
  if (!plan.source.builtIn && plan.scenarios.every(({ hidden }) => hidden)) {
    printDiagnostic(
      'Every scenario is hidden, so feedback cannot quote a run-time error. Set "hidden": false in one scenario.',
    );
  }

  const formatPath = (name: string): string => formatDisplayPath(join(outputDirectory, name), input.workingDirectory);
  const reusedReceiptCounts = new Map<string, number>();
  let rows: GradeRow[] = [];
  let courseResults: CourseResults = { lines: [] };
  async function writeResults(): Promise<void> {
    const run = new StoredRun(outputDirectory);
    const previousDiagnoses = new Map(previousRun && readDiagnoses(previousRun));
    const diagnoses: [string, string][] = [];
    // An interrupted run may have left a truncated file, which iterateGrades could not parse.
    Deno.writeTextFileSync(join(outputDirectory, DIAGNOSES_FILE), "[]");
    for (const grade of iterateGrades(run)) {
      const name = grade.submission;
      const text = reusedReceiptCounts.get(name) === plan.scenarios.length && previousDiagnoses.get(name) ||
        await diagnoseSubmission(grade, submissions.get(name)!, plan, scene, sandbox);
      if (text) diagnoses.push([name, text]);
    }
    Deno.writeTextFileSync(join(outputDirectory, DIAGNOSES_FILE), JSON.stringify(diagnoses.sort()));
    rows = writeGrades(run);
    await writeFeedbackPages(run, context);
    courseResults = writeCourseFiles(run, rows, { roster, previousGrades }, formatPath);
  }
  const { summary, confinement, access } = await executeRun({
    command: "grade",
    selection,
    plan,
    scene,
    plugins: [...submissions.values()],
    grading: createGradingRecord(listing, plugins, { adjustments, lateAdjustment }),
    previousRun,
    probes,
    onReused: ({ plugin }) => reusedReceiptCounts.set(plugin, (reusedReceiptCounts.get(plugin) ?? 0) + 1),
    finalize: writeResults,
  }, context);

  if (settings.json) {
    printLine(
      JSON.stringify({ out: outputDirectory, results: addScores(summary, rows), missing: courseResults.missing }),
    );
  } else {
    printLine(`${formatGradeListing(rows)}\nConfined by ${confinement.layers.join(", ")}.`);
    formatDenials(access, formatPath(".")).forEach(printLine);
    printLine(`Grades: ${formatPath(GRADES_FILE)}`);
    printLine(`Feedback (the only files to share with students): ${formatPath("feedback")}`);
    courseResults.lines.forEach(printLine);
  }
  return computeGradeExitStatus(summary, rows, settings.minSuccess);
}

function openPreviousRun(directory: string): StoredRun {
  const run = new StoredRun(directory);
  if (run.record.command !== "grade") {
    throw new InputError(`--from needs a directory that grade wrote, but run wrote ${directory}`);
  }
  if (run.record.grading && isFileEdited(directory, GRADES_FILE)) {
    printDiagnostic(
      `${join(directory, GRADES_FILE)} has been edited. The edits are not reused: pass them with --adjustments.`,
    );
  }
  return run;
}

function createGradingRecord(
  listing: ExportListing,
  plugins: Plugin[],
  { adjustments, lateAdjustment }: ClassAdjustments,
): GradingRecord {
  return {
    exportFormat: listing.format,
    lateAdjustment,
    submissions: listing.submissions.map(({ name, student, late, uploadPrefix }, index) => {
      const { entry, alternatives } = plugins[index].choice ?? {};
      return { name, student, late, uploadPrefix, entry, alternatives, adjustment: adjustments.get(name) };
    }),
  };
}

function printPluginDiagnostics(plugins: Plugin[]): void {
  const diagnostics = plugins.flatMap((plugin) => plugin.diagnostics);
  for (const text of diagnostics.slice(0, MAX_DIAGNOSTIC_COUNT)) {
    printDiagnostic(escapeToSingleLine(text).slice(0, 300));
  }
  if (diagnostics.length > MAX_DIAGNOSTIC_COUNT) {
    printDiagnostic(`… and ${diagnostics.length - MAX_DIAGNOSTIC_COUNT} more warnings.`);
  }
}
