// `trace --all`. A trace has no rewards and no final observation, so each episode is simulated again from its actions.
import { clip } from "../../../sandbox/sdk/actions.ts";
import { InputError, RefusedError } from "../../base/errors.ts";
import { escapeToSingleLine } from "../../base/escape.ts";
import { formatCount } from "../../base/format.ts";
import { createColumnReader, getRowCount, type NumericTable } from "../../base/npy.ts";
import { printDiagnostic } from "../../base/print.ts";
import { buildScene, type Scene } from "../../env/build_scene.ts";
import { flattenGoal, validateGoalSize } from "../../env/goal_vector.ts";
import { listObservationKeys } from "../../env/observation_keys.ts";
import type { SceneSource } from "../../env/read_scene.ts";
import { VectorEnvironment } from "../../env/vector_environment.ts";
import { getThreadEngine } from "../../physics/native/library.ts";
import { applyScenarioOverrides } from "../../plugins/sweep.ts";
import { getReplayScene } from "../../records/replay_scene.ts";
import { StoredRun } from "../../records/stored_run.ts";
import { isOutcomeInCategory } from "../../schema/outcomes.ts";
import type { Receipt } from "../../schema/receipt.ts";
import type { Scenario } from "../../schema/scene_schema.ts";
import { filterReceipts } from "./filter_receipts.ts";
import { createStringArray, MAX_NPZ_BYTES, type NamedArray, writeNpz } from "./npz_writer.ts";
import { readVerifiedTrace } from "./read_trace.ts";

/** One episode of `stepCount` steps. `observations` has one more row, which is the final observation. */
interface Demonstration {
  receipt: Receipt;
  stepCount: number;
  goal: number[];
  observations: Float64Array;
  actions: Float64Array;
  rewards: Float64Array;
}

export interface DatasetInput {
  runDirectory: string;
  outputPath: string;
  plugin?: string;
  scenario?: string;
  /** The user's copy of the scene, which supplies a custom task's code. */
  userScene?: SceneSource;
}

/** Writes the matching episodes that took at least one step. */
export default async function writeDataset(input: DatasetInput): Promise<number> {
  const { runDirectory, outputPath, userScene } = input;
  const run = new StoredRun(runDirectory);
  const { engine = "wasm" } = run.record;
  if (engine !== getThreadEngine()) {
    throw new InputError(
      `Rewards are computed on the engine that made the run: if you trust it, pass --engine ${engine}`,
    );
  }
  const executedReceipts = filterReceipts(run, input.plugin, input.scenario).filter(({ steps }) => steps > 0);
  if (executedReceipts.length === 0) throw new InputError("No matching episode took a step, so there is no dataset");
  const scene = await buildScene(getReplayScene(run, userScene));
  const scenarios = new Map(run.readScenarios().map((scenario) => [scenario.name, scenario]));
  using environment = new VectorEnvironment(scene, {
    slotCount: 1,
    secret: run.record.secret ?? "",
    hasContactDigest: false,
  });
  const stepCount = executedReceipts.reduce((sum, { steps }) => sum + steps, 0);
  const demonstrations: Demonstration[] = [];
  for (const receipt of executedReceipts) {
    const { variant } = run.record.plugins.find(({ name }) => name === receipt.plugin) ?? {};
    const scenario = applyScenarioOverrides(scenarios.get(receipt.scenario)!, variant);
    demonstrations.push(simulateEpisode(environment, scenario, receipt, readVerifiedTrace(run, receipt)));
    const goalSize = demonstrations[0].goal.length;
    validateGoalSize(demonstrations.at(-1)!.goal, goalSize, scenario.name);
    // The last term is for the reward, the episode index and the two flags.
    const rowBytes = 8 * (2 * scene.observation.size + goalSize + scene.robot.actuators.length) + 18;
    if (stepCount * rowBytes <= MAX_NPZ_BYTES) continue;
    throw new InputError(
      `A dataset of ${
        formatCount(stepCount, "step")
      } would exceed 4 GB: select fewer with --plugin, or run with --shard`,
    );
  }
  writeNpz(outputPath, buildArrays(scene, demonstrations, stepCount));
  const episodeCount = formatCount(demonstrations.length, "episode");
  printDiagnostic(`Wrote ${formatCount(stepCount, "step")} of ${episodeCount} to ${outputPath}`);
  return 0;
}

function simulateEpisode(
  environment: VectorEnvironment,
  scenario: Scenario,
  receipt: Receipt,
  trace: NumericTable,
): Demonstration {
  const { observation: { size }, robot: { actuators }, task } = environment.scene;
  const stepCount = getRowCount(trace);
  const readAction = createColumnReader(trace, "requested");
  const observations = new Float64Array((stepCount + 1) * size);
  const actions = new Float64Array(stepCount * actuators.length);
  const rewards = new Float64Array(stepCount);
  const episode = environment.reset(0, scenario);
  observations.set(episode.getObservation());
  for (let step = 0; step < stepCount && !episode.termination; step++) {
    const action = readAction(step);
    actions.set(actuators.map(({ range }, i) => clip(action[i], range)), step * actuators.length);
    environment.step([0], action);
    observations.set(episode.getObservation(), (step + 1) * size);
    rewards[step] = episode.collectReward();
  }
  if (!isOutcomeInCategory("task", receipt.outcome)) episode.terminate(receipt);
  const { termination, result } = episode;
  if (
    termination?.outcome !== receipt.outcome || result!.steps !== receipt.steps ||
    JSON.stringify(result!.final) !== JSON.stringify(receipt.final)
  ) {
    const episodeName = escapeToSingleLine(`${receipt.plugin} in ${receipt.scenario}`);
    throw new RefusedError(
      `Cannot compute the rewards of ${episodeName}: its actions do not give its receipt here. \`armlock replay\` says why`,
    );
  }
  return { receipt, stepCount, goal: flattenGoal(task.describeGoal(scenario.goal)), observations, actions, rewards };
}

function buildArrays(scene: Scene, demonstrations: Demonstration[], totalStepCount: number): NamedArray[] {
  const createArray = (
    name: string,
    dtype: string,
    rowShape: number[],
    getChunk: (demonstration: Demonstration, index: number) => ArrayBufferView,
  ): NamedArray => ({ name, dtype, shape: [totalStepCount, ...rowShape], chunks: demonstrations.map(getChunk) });
  const observationSize = scene.observation.size;
  const createObservationArrays = (group: string, firstRow: number): NamedArray[] =>
    listObservationKeys(scene.observation).map(({ key, offset, size }) =>
      createArray(
        `${group}/${key}`,
        "<f8",
        [size],
        ({ observations, stepCount }) =>
          new Float64Array(stepCount * size).map((_, i) =>
            observations[(firstRow + Math.floor(i / size)) * observationSize + offset + i % size]
          ),
      )
    );
  // An episode that the task did not end, because of the time limit or the plugin, is truncated.
  const isTerminated = ({ outcome }: Receipt): boolean => outcome !== "timeout" && isOutcomeInCategory("task", outcome);
  const createFlagArray = (name: string, expected: boolean): NamedArray =>
    createArray(
      name,
      "|b1",
      [],
      ({ receipt, stepCount }) => new Uint8Array(stepCount).fill(Number(isTerminated(receipt) === expected), -1),
    );
  const goalSize = demonstrations[0].goal.length;
  return [
    ...createObservationArrays("observations", 0),
    ...createObservationArrays("next_observations", 1),
    createArray(
      "goals",
      "<f8",
      [goalSize],
      ({ goal, stepCount }) => new Float64Array(stepCount * goalSize).map((_, i) => goal[i % goalSize]),
    ),
    createArray("actions", "<f8", [scene.robot.actuators.length], ({ actions }) => actions),
    createArray("rewards", "<f8", [], ({ rewards }) => rewards),
    createFlagArray("terminations", true),
    createFlagArray("truncations", false),
    createArray(
      "episode_indices",
      "<i8",
      [],
      ({ stepCount }, index) => new BigInt64Array(stepCount).fill(BigInt(index)),
    ),
    ...(["plugin", "scenario", "outcome"] as const).map((key) =>
      createStringArray(`${key}s`, demonstrations.map(({ receipt }) => receipt[key]))
    ),
  ];
}
