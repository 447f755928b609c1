import { basename, join } from "node:path";
import { InputError, RefusedError } from "../../base/errors.ts";
import { formatCount } from "../../base/format.ts";
import { INSTALLATION_DIRECTORY } from "../../base/installation.ts";
import { getRootLocation, type JsonDocument, readJson } from "../../base/json_document.ts";
import { printLine } from "../../base/print.ts";
import { isRecord, parseWithSchema } from "../../base/schema.ts";
import { formatSuggestion } from "../../base/suggest.ts";
import type { PluginInput } from "../../cli/run_with_plugin.ts";
import { listBuiltInScenes } from "../../env/read_scene.ts";
import { readSelection, type ScenarioSelection } from "../../env/read_selection.ts";
import { describeCheck } from "../../grading/describe_scores.ts";
import { computeScorecard, type Scorecard } from "../../grading/score_rubric.ts";
import { formatScorecard, toPointsJson } from "../../grading/scorecard_listing.ts";
import type { Plugin } from "../../plugins/load_plugin.ts";
import { loadSinglePlugin } from "../../plugins/load_single_plugin.ts";
import { addReferences } from "../../plugins/read_references.ts";
import { parseRubricKeys, resolveChecks, resolveRubric } from "../../rollout/resolve_rubric.ts";
import { runChecks } from "../../rollout/run_checks.ts";
import type { CommandContext, Sandbox } from "../../runtime/context.ts";
import { DEFAULT_SCENE } from "../../schema/manifest.ts";
import { isOutcomeInCategory } from "../../schema/outcomes.ts";
import type { Receipt } from "../../schema/receipt.ts";
import { ASSIGNMENT_FILE } from "../../schema/rubric_schema.ts";
import { suiteSchema } from "../../schema/scene_schema.ts";
import type { CheckSettings } from "./check_contract.ts";
import { checkLoading } from "./check_loading.ts";
import type { Finding } from "./finding.ts";

export interface CheckInput extends PluginInput {
  /** Absent unless the plugin is beside an assignment, or the user passed --scene, --suite or --mjcf. */
  selection?: ScenarioSelection;
}

/** These scenes are tried before the other built-in ones. */
const ARM_SCENES = ["so101-cube-to-tray", "so101-reach"];
const EXERCISE_SUITE = join(INSTALLATION_DIRECTORY, "examples/exercise/suite.json");

export default async function checkPlugin(
  { location, selection, ...input }: CheckInput,
  context: CommandContext,
): Promise<number> {
  const { sandbox } = context;
  const settings = input.settings as CheckSettings;
  const plugin = await loadSinglePlugin(location, settings, sandbox.temporaryDirectory);
  const { findings, scorecard } = selection?.suite && isAssignment(selection.suite)
    ? await checkAssignment(plugin, selection, settings, sandbox)
    : { findings: await checkWithoutAssignment(plugin, selection, settings, sandbox), scorecard: undefined };

  const failureCount = findings.filter(({ status }) => status === "fail").length;
  const passed = failureCount === 0;
  if (settings.json) {
    printLine(
      JSON.stringify({
        plugin: plugin.name,
        passed,
        unconfined: settings.unconfined,
        findings,
        ...scorecard && toPointsJson(scorecard),
      }),
    );
    return passed ? 0 : 1;
  }
  printLine(`${findings.map(formatFinding).join("\n")}\n`);
  if (scorecard) {
    const items = [
      ...scorecard.attempts.map(({ scenario }) => scenario),
      ...scorecard.checks.map(({ check }) => check),
    ];
    printLine(`${formatScorecard(scorecard, items.some(({ hidden }) => hidden) ? "Points" : "Visible points")}\n`);
  }
  const lacksPoints = scorecard && scorecard.points < scorecard.maxPoints;
  const verdict = !passed
    ? `fails ${formatCount(failureCount, "check")}`
    : lacksPoints
    ? "runs without errors, but does not earn full points"
    : "passes";
  printLine(`${plugin.name} ${verdict}.`);
  return passed ? 0 : 1;
}

/** Returns whether the suite has a rubric or was written by `handout`. */
function isAssignment(suite: JsonDocument): boolean {
  const { criteria, checks, scenarios } = parseWithSchema(suiteSchema, suite.value, getRootLocation(suite));
  return basename(suite.file) === ASSIGNMENT_FILE || criteria !== undefined || checks.length > 0 ||
    scenarios.some((scenario) => isRecord(scenario) && "criteria" in scenario);
}

/** Runs the assignment's checks and scenarios, and scores them as `grade` does. */
async function checkAssignment(
  plugin: Plugin,
  selection: ScenarioSelection,
  settings: CheckSettings,
  sandbox: Sandbox,
): Promise<{ findings: Finding[]; scorecard?: Scorecard }> {
  // These imports are dynamic, because they load MuJoCo, which an unfinished exercise does not need.
  const { buildScene } = await import("../../env/build_scene.ts");
  const { listScenarios } = await import("../../env/list_scenarios.ts");
  const scene = await buildScene(selection.source);
  // If every scenario is hidden, the students' suite has only checks.
  const hasScenarios = selection.sampling || Object(selection.suite!.value).scenarios?.length > 0;
  const scenarios = hasScenarios && !plugin.manifest.needs.llm ? listScenarios(scene, selection) : [];
  const rubric = await resolveRubric(selection, scene, scenarios, settings, sandbox);
  const { finding } = await checkLoading(sandbox.supervisor, plugin, settings, []);
  if (finding.status === "fail") return { findings: [finding] };
  const checkResults = rubric ? await runChecks(sandbox.supervisor, { plugin }, rubric, settings) : [];
  const { findings, receipts } = hasScenarios
    ? await checkEpisodes(plugin, selection, settings, sandbox)
    : { findings: [], receipts: [] };
  const episodes = receipts.map((receipt, index) => ({ scenario: scenarios[index], receipt }));
  const scorecard = computeScorecard(episodes, rubric, checkResults);
  return { findings: [finding, ...listCheckFindings(plugin, scorecard), ...findings], scorecard };
}

/** Runs the checks of the built-in exercise if the plugin implements it, and then the episodes if nothing failed. */
async function checkWithoutAssignment(
  plugin: Plugin,
  selection: ScenarioSelection | undefined,
  settings: CheckSettings,
  sandbox: Sandbox,
): Promise<Finding[]> {
  const exercise = { suite: readJson(EXERCISE_SUITE, "the exercise") };
  // A submission is often a single file with no manifest, so the exercise is also detected by its exports.
  const requiredChecks = plugin.manifest.exercise
    ? []
    : parseRubricKeys(exercise).checks.filter(({ weight }) => weight > 0);
  const { finding, hasExports } = await checkLoading(sandbox.supervisor, plugin, settings, requiredChecks);
  const findings = [finding];
  if (hasExports) {
    const rubric = await resolveChecks(addReferences(exercise), settings, sandbox);
    const checkResults = await runChecks(sandbox.supervisor, { plugin }, rubric, settings);
    findings.push(...listCheckFindings(plugin, computeScorecard([], rubric, checkResults)));
  }
  if (findings.some(({ status }) => status === "fail") && !plugin.manifest.needs.llm) return findings;
  return [...findings, ...(await checkEpisodes(plugin, selection, settings, sandbox)).findings];
}

/** @throws {RefusedError} If a check failed for a reason that is not the plugin's. */
function listCheckFindings({ name, language }: Plugin, { checks }: Scorecard): Finding[] {
  return checks.map((score) => {
    const { check, result: { failure } } = score;
    if (failure && isOutcomeInCategory("harness", failure.outcome)) {
      throw new RefusedError(`Cannot check ${name}: ${failure.reason}`);
    }
    const usesSnakeCase = language === "python" && check.name === check.function;
    const displayName = usesSnakeCase ? check.name.replace(/(?<=[a-z0-9])[A-Z]/g, "_$&").toLowerCase() : check.name;
    return { name: displayName, ...describeCheck(score) };
  });
}

async function checkEpisodes(
  plugin: Plugin,
  selection: ScenarioSelection | undefined,
  settings: CheckSettings,
  sandbox: Sandbox,
): Promise<{ findings: Finding[]; receipts: Receipt[] }> {
  if (plugin.manifest.needs.llm) {
    const summary = "skipped: the plugin needs a language model, which `run --llm` provides";
    return { findings: [{ name: "acts", status: "todo", summary }], receipts: [] };
  }
  const selections = selection
    ? [() => Promise.resolve(selection)]
    : listCandidateScenes(plugin).map((scene) => () => readSelection({ ...settings, scene }));
  const { checkContract } = await import("./check_contract.ts");
  return await checkContract(plugin, selections, settings, sandbox);
}

function listCandidateScenes({ name, manifest: { scene, exercise } }: Plugin): string[] {
  const builtInScenes = listBuiltInScenes();
  if (scene === undefined) return [...new Set([DEFAULT_SCENE, ...exercise ? [] : [...ARM_SCENES, ...builtInScenes]])];
  if (builtInScenes.includes(scene)) return [scene];
  throw new InputError(
    `The manifest of ${name} names no built-in scene: "${scene}". ${formatSuggestion(scene, builtInScenes)}`,
  );
}

/** Continuation lines are indented, so that text from a plugin cannot imitate a status line. */
function formatFinding({ name, status, summary, details = [] }: Finding, _index: number, findings: Finding[]): string {
  const labelWidth = Math.max(
    12,
    ...findings.flatMap(({ details = [] }) => details.map(([label]) => label.length + 2)),
  );
  const formatLine = (marker: string, label: string, text: string): string =>
    `${marker.padEnd(4)}  ${
      `${label.padEnd(labelWidth)}  ${text}`.replaceAll("\n", `\n${" ".repeat(labelWidth + 8)}`)
    }`;
  const marker = { ok: "ok", fail: "FAIL", todo: "-" }[status];
  return [formatLine(marker, name, summary), ...details.map(([label, text]) => formatLine("", `  ${label}`, text))]
    .join("\n");
}
