// Checks that a run's stored scene and scenarios are the ones that it claims to have used.
import { isRecord } from "../../base/schema.ts";
import { mujoco } from "../../physics/mujoco.ts";
import { convertSceneLineEndings } from "../../records/line_endings.ts";
import type { StoredRun } from "../../records/stored_run.ts";
import type { RunRecord } from "../../schema/run_record.ts";
import type { Scene } from "../../env/build_scene.ts";
import { listScenarios } from "../../env/list_scenarios.ts";
import { hashScene, listBuiltInScenes, readScene, type SceneSource } from "../../env/read_scene.ts";
import type { ScenarioSelection } from "../../env/read_selection.ts";
import { MAX_SAMPLED_SCENARIOS } from "../../rollout/settings.ts";
import { repeatScenarios } from "../../rollout/plan.ts";
import { VERSION } from "../../base/installation.ts";
import { describeDifference } from "./describe_difference.ts";
import { hadInfeasibleGoals } from "./model_changes.ts";

/** Returns whether the run claims to have used an unmodified built-in scene of this version of Armlock. */
export function claimsBuiltInScene({ scene, settings, versions }: RunRecord): boolean {
  return scene.builtIn && !settings.mjcf && versions.armlock === VERSION;
}

export function usesSuite({ settings, scenarios }: RunRecord): boolean {
  return Boolean(settings.suite) || scenarios.origin === "suite";
}

/** A problem that the replay found. */
export interface Finding {
  text: string;
  /** True if a different version of Armlock or MuJoCo could cause it in an unedited run. */
  isVersionDifference?: boolean;
  /** True if a different engine or machine could cause it in an unedited native run. */
  isEngineDifference?: boolean;
}

/** Compares the run's scene and scenarios with their recorded hashes, and with the user's copies or the built-in ones. */
export async function* checkInputs(
  run: StoredRun,
  scene: Scene,
  userSelection?: ScenarioSelection,
): AsyncGenerator<Finding> {
  const { scene: recordedScene, scenarios, settings, secret, versions } = run.record;
  for (const text of run.findAlteredInputs(scene.source)) yield { text };
  const scoringDifference = versions.armlock === VERSION &&
    describeDifference(run.record.scoring, scene.scoring, "scoring");
  if (scoringDifference) yield { text: `run.json: ${scoringDifference}` };

  if (!userSelection && !claimsBuiltInScene(run.record)) return;
  const source = userSelection?.source ??
    (listBuiltInScenes().includes(recordedScene.name) && await readScene(recordedScene.name, "."));
  if (!source || !isSameScene(source, scene.source)) {
    const isVersionDifference = source && source.builtIn && recordedScene.builtIn &&
      source.name === recordedScene.name &&
      versions.armlock !== VERSION;
    const expectedName = source && !source.builtIn
      ? source.document.file
      : `the built-in ${source ? source.name : recordedScene.name}`;
    yield {
      text: `the run's scene is not ${expectedName}${isVersionDifference ? " of this version" : ""}`,
      isVersionDifference,
    };
    if (!isVersionDifference) return;
  }
  if (userSelection?.secret !== undefined && userSelection.secret !== secret) {
    yield { text: "the run's secret is not the suite's" };
  }
  // Without the suite, there is nothing to compare its scenarios with.
  if (!userSelection?.suite && usesSuite(run.record)) return;
  const storedScenarios = run.readScenarios();
  // The record is untrusted, so its counts are bounded.
  const repeatCount = Math.max(1, Math.min(settings.repeats ?? 1, storedScenarios.length));
  const episodes = settings.scenario
    ? Math.min(settings.episodes ?? 0, MAX_SAMPLED_SCENARIOS)
    : storedScenarios.length / repeatCount;
  const sampling = scenarios.origin === "drawn" ? { episodes, seed: Number(settings.seed) } : undefined;
  const distinctScenarios = listScenarios(scene, {
    source: scene.source,
    suite: userSelection?.suite,
    sampling,
    secret: secret ?? "",
  }).filter(({ name }) => settings.scenario?.includes(name) ?? true);
  const difference = describeDifference(storedScenarios, repeatScenarios(distinctScenarios, repeatCount), "scenarios");
  if (!difference) return;
  const isFirstRelease = versions.armlock === "0.1.0";
  // A `reachable` goal is computed with MuJoCo, so it can depend on the version.
  const isGoalDifference = /^scenarios\[\d+\]\.goal\.point/.test(difference) &&
    (versions.mujoco !== mujoco.mj_versionString() || (isFirstRelease && hadInfeasibleGoals(scene)));
  // Release 0.1.0 ignored the scene's ranges if the suite had any.
  const suiteValue = userSelection?.suite?.value;
  const [suiteRanges, sceneRanges] = [isRecord(suiteValue) && suiteValue.ranges, scene.definition.ranges];
  const inheritsRanges = isRecord(suiteRanges) && isRecord(sceneRanges) &&
    Object.keys(sceneRanges).some((key) => !(key in suiteRanges));
  const isVersionDifference = isGoalDifference || (isFirstRelease && sampling !== undefined && inheritsRanges);
  yield {
    text: `the run's scenarios are not the ${userSelection?.suite ? "suite's" : "scene's"}: ${difference}`,
    isVersionDifference,
  };
}

function isSameScene(...sources: SceneSource[]): boolean {
  return new Set(sources.map((source) => hashScene(convertSceneLineEndings(source, "\n")))).size === 1;
}
