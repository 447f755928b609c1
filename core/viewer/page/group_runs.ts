import { basename, join } from "node:path";
import { InputError } from "../../base/errors.ts";
import { iterateGrades } from "../../grading/grades.ts";
import { listItemPoints, type Scorecard } from "../../grading/score_rubric.ts";
import { formatMetricValue } from "../../records/metric_listing.ts";
import { listModelWarnings } from "../../records/model_records.ts";
import { PendingEpisodes } from "../../records/pending_episodes.ts";
import { StoredRun } from "../../records/stored_run.ts";
import type { Attempt, ControllerResults, RunGroup, SweepAxisDescription } from "../report_data.ts";
import { type ChunkSink, NO_CHUNKS } from "./page_writer.ts";
import { getConditions, getControllerProperties, getRunProperties } from "./run_properties.ts";
import { describeScene } from "./describe_scene.ts";

const MAX_LABEL_SUFFIX_LENGTH = 40;

export interface RunLocation {
  /** The path as written on the command line. */
  name: string;
  /** The resolved absolute path. */
  directory: string;
}

/** Groups runs by their conditions. `runByAttempt` maps each attempt to the run that holds its files. */
export async function groupRuns(
  locations: RunLocation[],
  page: ChunkSink,
): Promise<{ groups: RunGroup[]; runByAttempt: Map<Attempt, StoredRun> }> {
  const groupByConditions = new Map<string, RunGroup>();
  const runByAttempt = new Map<Attempt, StoredRun>();
  const visitedDirectories = new Set<string>();
  for (const { name, directory } of locations) {
    const run = new StoredRun(directory);
    if (visitedDirectories.has(run.directory)) continue;
    visitedDirectories.add(run.directory);
    for (const mismatch of run.findAlteredInputs()) throw new InputError(`${name} is damaged: ${mismatch}`);
    const { record } = run;
    const conditions = getConditions(record);
    const key = JSON.stringify([conditions, record.secret]);
    const isSampled = record.scenarios.origin === "drawn";
    const existingGroup = groupByConditions.get(key);
    // A further run of a group adds no mesh, and has other scenarios only if it is a sweep.
    const sceneData = !existingGroup || record.sweep
      ? await describeScene(run, existingGroup ? NO_CHUNKS : page)
      : undefined;
    const group = existingGroup ??
      {
        scene: sceneData!.scene,
        scenarios: sceneData!.scenarios,
        isSampled,
        isGraded: false,
        conditions,
        runs: [],
        controllers: [],
      };
    addSweepAxes(group, record.sweep ?? []);
    groupByConditions.set(key, group);
    if (record.plugins.length * group.scenarios.length === 0) {
      throw new InputError(`${name} is damaged: it has no plugin, or no scenario`);
    }
    group.repeatCount = record.settings.repeats;
    group.isGraded ||= record.command === "grade";
    const { layers, kernel } = record.confinement;
    const warnings = listModelWarnings(record);
    group.runs.push({
      name,
      isComplete: record.complete,
      layers,
      kernel,
      warnings,
      properties: getRunProperties(record),
    });
    for (const controller of readControllers(run, group.runs.length - 1, group.scenarios.length)) {
      for (const attempt of controller.attempts) if (attempt) runByAttempt.set(attempt, run);
      controller.scenarios = sceneData?.variantScenarios.get(controller.plugin);
      addController(group, controller);
    }
  }
  const groups = [...groupByConditions.values()];
  groups.forEach(disambiguateLabels);
  return { groups, runByAttempt };
}

/** Adds the keys that have several values. The values of a key that several runs sweep are merged. */
function addSweepAxes(group: RunGroup, axes: SweepAxisDescription[]): void {
  for (const { key, values } of axes) {
    const existing = group.sweep?.find((axis) => axis.key === key);
    if (existing) existing.values = [...new Set([...existing.values, ...values])];
    else if (values.length > 1) (group.sweep ??= []).push({ key, values });
  }
}

function readControllers(run: StoredRun, runIndex: number, scenarioCount: number): ControllerResults[] {
  const pendingEpisodes = new PendingEpisodes(run.record, run.readScenarios());
  const controllers = new Map(run.record.plugins.map((plugin): [string, ControllerResults] => [plugin.name, {
    plugin: plugin.name,
    label: plugin.name,
    variant: plugin.variant,
    properties: getControllerProperties(plugin, run.record),
    attempts: Array(scenarioCount).fill(null),
  }]));
  for (const receipt of run.readReceipts()) {
    const { plugin, scenario } = receipt;
    const scenarioIndex = pendingEpisodes.markCompleted(receipt);
    if (scenarioIndex === undefined) {
      const cause = `the receipt of plugin "${plugin}", scenario "${scenario}" is a duplicate or is not in this run`;
      throw new InputError(`${join(run.directory, "episodes.jsonl")} is damaged: ${cause}`);
    }
    controllers.get(plugin)!.attempts[scenarioIndex] = { receipt, runIndex };
  }
  if (run.record.command === "grade") {
    for (const grade of iterateGrades(run)) {
      Object.assign(controllers.get(grade.submission)!, { score: grade.score, deductions: listDeductions(grade) });
    }
  }
  return [...controllers.values()];
}

/** Describes the points that were lost in checks, and by criteria in the episodes that succeeded. */
function listDeductions(scorecard: Scorecard): string[] {
  const attempts = scorecard.attempts.filter(({ receipt }) => receipt.outcome === "success");
  return listItemPoints({ ...scorecard, attempts }).filter(({ points, maxPoints }) => points < maxPoints)
    .map(({ name, points, maxPoints }) => {
      return `${name.replace(":", " ")}: ${formatMetricValue(points)} of ${formatMetricValue(maxPoints)} points`;
    });
}

/**
 * Merges `controller` into an identical one whose scenarios are disjoint from its own, as those of two shards are.
 * Otherwise it is added separately, so that no controller has two attempts of one scenario.
 */
function addController({ controllers }: RunGroup, controller: ControllerResults): void {
  const existing = controllers.find(({ plugin, properties, attempts }) =>
    plugin === controller.plugin && JSON.stringify(properties) === JSON.stringify(controller.properties) &&
    attempts.every((attempt, i) => !attempt || !controller.attempts[i])
  );
  if (!existing) return void controllers.push(controller);
  existing.attempts = existing.attempts.map((attempt, i) => attempt ?? controller.attempts[i]);
  existing.score ??= controller.score;
  existing.deductions ??= controller.deductions;
}

/**
 * Appends a suffix to the labels of controllers that have the same plugin name. It is the first of these that is
 * unique: the properties that differ, the run directory's name, or a sequence number.
 */
function disambiguateLabels({ controllers, runs }: RunGroup): void {
  for (const duplicates of Map.groupBy(controllers, ({ plugin }) => plugin).values()) {
    if (duplicates.length === 1) continue;
    const settingLists = duplicates.map(({ properties }) =>
      properties.filter(([name]) => !name.includes("SHA-256")).map((property) => property.join("="))
    );
    const isCommon = (setting: string): boolean => settingLists.every((settings) => settings.includes(setting));
    const suffixes = [
      settingLists.map((settings) => settings.filter((setting) => !isCommon(setting)).join(", ")),
      duplicates.map(({ attempts }) => basename(runs[attempts.find(Boolean)?.runIndex ?? -1]?.name ?? "")),
      duplicates.map((_, i) => String(i + 1)),
    ].find((candidates) =>
      new Set(candidates).size === candidates.length &&
      candidates.every((suffix) => suffix && suffix.length <= MAX_LABEL_SUFFIX_LENGTH)
    )!;
    duplicates.forEach((controller, i) => controller.label += ` (${suffixes[i]})`);
  }
}
