import { InputError, RefusedError } from "../../base/errors.ts";
import { createLazySubmission } from "../../grading/lazy_submission.ts";
import { listExport, openSubmissions } from "../../grading/open_export.ts";
import type { SubmissionSource } from "../../plugins/read_submission.ts";
import type { Sandbox } from "../../runtime/context.ts";
import { formatCount } from "../../base/format.ts";
import { printDiagnostic } from "../../base/print.ts";
import { saveModel } from "../../physics/compile_model.ts";
import type { PluginLocation } from "../../plugins/locate_plugin.ts";
import { describeWithheldContent } from "../../plugins/withheld_content.ts";
import type { Param } from "../../plugins/params.ts";
import { applyScenarioOverrides } from "../../plugins/sweep.ts";
import { createColumnReader, decodeNpy, getRowCount, type NumericTable } from "../../base/npy.ts";
import type { StoredRun } from "../../records/stored_run.ts";
import type { Receipt } from "../../schema/receipt.ts";
import type { PluginRecord, RunRecord } from "../../schema/run_record.ts";
import { inspectPython } from "../../rollout/inspect_python.ts";
import { runEpisodes } from "../../rollout/schedule.ts";
import type { RunSettings } from "../../rollout/settings.ts";
import type { Scene } from "../../env/build_scene.ts";
import { rerunChecks } from "./check_rubric.ts";
import { describeDifference } from "./describe_difference.ts";

export interface RerunResult {
  /** The plugin's name in the run. */
  name: string;
  sameFiles: boolean;
  episodes: number;
  problems: string[];
}

/**
 * Runs the user's copy of a plugin in the sandbox, and compares its actions with the recorded ones. Its parameters come
 * from the record. Its limits, grants and files come only from the user, because the record is untrusted.
 */
export async function rerunPlugin(
  run: StoredRun,
  scene: Scene,
  location: PluginLocation,
  candidates: PluginRecord[],
  settings: RunSettings,
  sandbox: Sandbox,
): Promise<RerunResult> {
  const scenarios = run.readScenarios();
  const withheld = describeWithheldContent({ source: scene.source, secret: run.record.secret ?? undefined }, scenarios);
  settings = { ...settings, withheld };
  if (candidates.length === 1) location = await resolveSubmission(run.record, candidates[0].name, location);
  const { failure, sha256, manifest } = createLazySubmission(location, settings, sandbox).plugin;
  const pluginRecord = findRecordedPlugin(candidates, location.name, sha256);
  // A submission that could not be read when it was graded is confirmed by failing again.
  if (failure && !pluginRecord.failure) throw new InputError(`Cannot load ${location.path}: ${failure.reason}`);
  const { name, params, paramFiles, grants, sha256: recordedHash } = pluginRecord;
  if (grants?.llm) throw new InputError(`The actions of ${name} depend on a language model: omit --plugin`);
  if (pluginRecord.language === "python") await reportPythonDifference(run.record, settings, sandbox);
  const recordedParams = Object.entries(params).flatMap(([key, value]): Param[] => {
    const { type, default: defaultValue } = manifest.params?.[key] ?? {};
    return type === "file" || value === defaultValue
      ? []
      : [{ key, rawValue: type === "string" ? String(value) : JSON.stringify(value) }];
  });
  const lazyPlugin = createLazySubmission(
    location,
    { ...settings, params: [...recordedParams, ...settings.params] },
    sandbox,
  );
  if (lazyPlugin.plugin.failure && !failure) throw new InputError(lazyPlugin.plugin.failure.reason);
  for (const [key, hash] of Object.entries(paramFiles)) {
    if (lazyPlugin.plugin.paramFiles[key] === hash) continue;
    throw new InputError(`${name} ran with a file whose hash is ${hash}: pass that file with --param ${key}=FILE`);
  }

  const recordedReceipts = new Map(
    run.readReceipts().filter(({ plugin }) => plugin === name).map((receipt) => [receipt.scenario, receipt]),
  );
  const indices = [...scenarios.keys()].filter((i) => recordedReceipts.has(scenarios[i].name));
  const processPerEpisode = run.record.settings.processPerEpisode === true;
  const plan = {
    settings: { ...settings, processPerEpisode, out: sandbox.temporaryDirectory },
    source: scene.source,
    model: saveModel(scene.model),
    scenarios: scenarios.map((scenario) => applyScenarioOverrides(scenario, pluginRecord.variant)),
    secret: run.record.secret ?? "",
  };
  const problems: string[] = [];
  await runEpisodes(plan, scene, [{ ...lazyPlugin, indices }], sandbox, (rerun) => {
    if (rerun.outcome === "blocked") throw new RefusedError(`Cannot run ${location.path}: ${rerun.reason}`);
    const recorded = recordedReceipts.get(rerun.scenario)!;
    const tracePath = `${sandbox.temporaryDirectory}/${rerun.trace.file}`;
    const problem = compareEpisodes(recorded, run.readTrace(recorded), rerun, decodeNpy(Deno.readFileSync(tracePath))!);
    if (problem) problems.push(`${name} in ${rerun.scenario}: with --plugin, ${problem}`);
    Deno.removeSync(tracePath);
  });
  if (indices.length > 0) problems.push(...await rerunChecks(run, name, lazyPlugin, settings, sandbox.supervisor));
  return {
    name,
    sameFiles: sha256 !== null && sha256 === recordedHash,
    episodes: indices.length,
    problems: problems.sort(),
  };
}

/** `location` may be the submission itself, or the course export that has it. The recorded entry file is preferred. */
async function resolveSubmission(
  { grading }: RunRecord,
  name: string,
  location: PluginLocation,
): Promise<PluginLocation & SubmissionSource> {
  const { entry, adjustment } = grading?.submissions.find((submission) => submission.name === name) ?? {};
  const choice = { chosenEntry: adjustment?.entry, preferredPaths: entry ? [entry] : [] };
  if (!grading?.exportFormat) return { ...location, ...choice };
  const listing = await listExport(location.path, []).catch(() => undefined);
  const index = listing?.format ? listing.submissions.findIndex((submission) => submission.name === name) : -1;
  return { ...location, ...index >= 0 && openSubmissions(listing!)[index], ...choice };
}

/** The recorded interpreter is never started, because the record is untrusted. */
async function reportPythonDifference(record: RunRecord, settings: RunSettings, sandbox: Sandbox): Promise<void> {
  const describePython = (path: unknown, environment: RunRecord["pythonEnvironment"]): string =>
    `${path}${environment ? ` (${environment.version}, ${environment.hasNumpy ? "with" : "without"} NumPy)` : ""}`;
  const recorded = describePython(record.settings.python, record.pythonEnvironment);
  const current = describePython(
    settings.python,
    record.pythonEnvironment && await inspectPython(undefined, settings, sandbox),
  );
  if (recorded === current) return;
  printDiagnostic(`The interpreter differs: the run used ${recorded}, and this is ${current}. --python names another.`);
}

/** Selects the recorded plugin by its hash, and then by its name if that is ambiguous. */
function findRecordedPlugin(candidates: PluginRecord[], name: string, sha256: string | null): PluginRecord {
  const hashMatches = candidates.filter((candidate) => candidate.sha256 === sha256);
  const matches = hashMatches.length > 0 ? hashMatches : candidates;
  const pluginRecord = matches.length === 1 ? matches[0] : matches.find((candidate) => candidate.name === name);
  if (pluginRecord) return pluginRecord;
  throw new InputError(`Cannot tell which of the run's ${matches.length} plugins ${name} is: name it with --only`);
}

function compareEpisodes(
  recorded: Receipt,
  recordedTrace: NumericTable,
  rerun: Receipt,
  trace: NumericTable,
): string | undefined {
  const [readRecordedAction, readRerunAction] = [recordedTrace, trace].map((table) =>
    createColumnReader(table, "requested")
  );
  for (let row = 0; row < Math.min(getRowCount(recordedTrace), getRowCount(trace)); row++) {
    const difference = describeDifference([...readRecordedAction(row)], [...readRerunAction(row)], "requested");
    if (difference) return `step ${row + 1}: ${difference}`;
  }
  // The step at which a resource limit is reached depends on the machine.
  const exceededLimit = rerun.outcome === "cpu-limit" || rerun.outcome === "memory-limit";
  if (recorded.outcome === rerun.outcome && (exceededLimit || recorded.steps === rerun.steps)) return;
  return `it ends in ${rerun.outcome} after ${formatCount(rerun.steps, "step")} (${rerun.reason}), ` +
    `but is recorded as ${recorded.outcome} after ${recorded.steps}`;
}
