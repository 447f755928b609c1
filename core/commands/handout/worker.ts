import { join } from "node:path";
import { CommandError, InputError, RefusedError } from "../../base/errors.ts";
import { formatDisplayPath } from "../../base/file_system.ts";
import { formatCount } from "../../base/format.ts";
import { printDiagnostic, printLine } from "../../base/print.ts";
import type { ScenarioSelection } from "../../env/read_selection.ts";
import { formatPoints } from "../../grading/describe_scores.ts";
import { iterateGrades } from "../../grading/grades.ts";
import type { Scorecard } from "../../grading/score_rubric.ts";
import { formatScorecard } from "../../grading/scorecard_listing.ts";
import { containsPath } from "../../plugins/grants.ts";
import { loadPlugin } from "../../plugins/load_plugin.ts";
import type { PluginLocation } from "../../plugins/locate_plugin.ts";
import { type FileMap, findNameOmission, readSnapshot, writeFiles } from "../../plugins/snapshot.ts";
import { describeWithheldContent, isWithheld } from "../../plugins/withheld_content.ts";
import { StoredRun } from "../../records/stored_run.ts";
import { preparePlugin } from "../../rollout/call_plugin.ts";
import { executeRun } from "../../rollout/execute_run.ts";
import { createRunPlan } from "../../rollout/plan.ts";
import type { RunSettings } from "../../rollout/settings.ts";
import type { CommandContext } from "../../runtime/context.ts";
import { isOutcomeInCategory } from "../../schema/outcomes.ts";
import { ASSIGNMENT_FILE } from "../../schema/rubric_schema.ts";
import { createAutograderZip } from "./autograder.ts";
import { createSceneFiles, encodeJson } from "./scene_files.ts";
import { createStudentSuite } from "./student_suite.ts";

export interface HandoutInput {
  selection: ScenarioSelection;
  starter: PluginLocation;
  reference: PluginLocation;
  settings: RunSettings;
  workingDirectory: string;
}

export default async function writeHandout(input: HandoutInput, context: CommandContext): Promise<number> {
  const { starter, reference, settings, workingDirectory } = input;
  const selection = { ...input.selection, secret: input.selection.secret ?? crypto.randomUUID().replaceAll("-", "") };
  const { scene, files: assignmentFiles } = createSceneFiles(selection.source);
  const starterFiles = readStarterFiles(starter, selection, settings);

  const [referenceScorecard, starterScorecard] = await scorePlugins([reference, starter], selection, settings, context);
  const scenarios = referenceScorecard.attempts.map(({ scenario }) => scenario);
  printLine(formatScorecard(referenceScorecard, `The reference, ${reference.name}`));
  printLine(`The starter, ${starter.name}: ${formatPoints(starterScorecard)}.`);
  if (referenceScorecard.maxPoints === 0) throw new InputError("Every weight is 0, so there is nothing to score");
  if (referenceScorecard.points < referenceScorecard.maxPoints) {
    throw new CommandError("The reference does not earn full points, so nothing was written: fix it or the suite", 1);
  }
  if (starterScorecard.points === starterScorecard.maxPoints) {
    throw new CommandError("The starter already earns full points, so nothing was written", 1);
  }

  const visibleCount = scenarios.filter(({ hidden }) => !hidden).length;
  if (visibleCount === 0) {
    printDiagnostic('Every scenario is hidden, so students cannot run their controller. Set "hidden": false in one.');
  }
  const studentSuite = await createStudentSuite(selection, scenarios, scene, settings, context.sandbox);
  assignmentFiles.set(ASSIGNMENT_FILE, encodeJson(studentSuite));
  const conflictingPath = [...assignmentFiles.keys()].find((path) => starterFiles.has(path));
  if (conflictingPath) throw new InputError(`The starter has ${conflictingPath}, which handout writes: rename it`);
  const autograderZip = createAutograderZip(selection, starterFiles, settings);
  const [studentDirectory, zipPath] = ["student", "autograder.zip"].map((name) => join(settings.out, name));
  writeFiles(studentDirectory, new Map([...starterFiles, ...assignmentFiles]));
  Deno.writeFileSync(zipPath, autograderZip);

  if (input.selection.secret === undefined) {
    printDiagnostic(
      `The suite has no secret, so the autograder got one. To grade alike elsewhere, add: --secret ${selection.secret}`,
    );
  }
  const visibleCheckCount = referenceScorecard.checks.filter(({ check }) => !check.hidden).length;
  const contents = `${formatCount(visibleCount, "visible scenario")}, ${
    formatCount(visibleCheckCount, "visible check")
  }`;
  printLine(`\nFor students: ${formatDisplayPath(studentDirectory, workingDirectory)} (${contents})`);
  printLine(`For Gradescope, and not for students: ${formatDisplayPath(zipPath, workingDirectory)}`);
  return 0;
}

/** Returns the files that students get, with the editor types of `armlock new`, and without any copy of the suite. */
function readStarterFiles(starter: PluginLocation, selection: ScenarioSelection, settings: RunSettings): FileMap {
  const { files } = readSnapshot(
    starter.path,
    settings,
    (name) => name === ".armlock" ? undefined : findNameOmission(name),
  );
  for (const { path } of selection.references?.values() ?? []) {
    if (!containsPath(starter.path, path)) continue;
    throw new InputError(`The reference ${path} is inside the starter, which students get: move it out`);
  }
  const withheldContents = [selection, { source: selection.source }].map((each) => describeWithheldContent(each));
  for (const [path, bytes] of files) {
    if (!withheldContents.some((content) => isWithheld(bytes, content))) continue;
    printDiagnostic(`The starter's ${path} is omitted: it has the suite's or the scene's scenarios, or the secret.`);
    files.delete(path);
  }
  return files;
}

/** Runs the plugins on the whole suite, into a temporary run directory, and returns their scorecards in order. */
async function scorePlugins(
  locations: PluginLocation[],
  selection: ScenarioSelection,
  settings: RunSettings,
  context: CommandContext,
): Promise<Scorecard[]> {
  const { supervisor, temporaryDirectory } = context.sandbox;
  const out = Deno.makeTempDirSync({ dir: temporaryDirectory, prefix: "handout-" });
  const { plan, scene } = await createRunPlan(selection, { ...settings, out });
  const plugins = [];
  for (const [index, location] of locations.entries()) {
    const plugin = await preparePlugin(supervisor, await loadPlugin(location, settings, temporaryDirectory), settings);
    // The two directories may have the same name.
    plugins.push({ plugin: { ...plugin, name: String(index) } });
  }
  await executeRun({ command: "run", selection, plan, scene, plugins }, context);
  const grades = [...iterateGrades(new StoredRun(out))].sort((a, b) => Number(a.submission) - Number(b.submission));
  grades.forEach(({ attempts, checks }, index) => {
    const failure = [...attempts.map(({ receipt }) => receipt), ...checks.map(({ result }) => result.failure)]
      .find((termination) => termination && isOutcomeInCategory("harness", termination.outcome));
    if (failure) throw new RefusedError(`Cannot run ${locations[index].name}: ${failure.reason}`);
  });
  return grades;
}
