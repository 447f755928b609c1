import { InputError } from "../../base/errors.ts";
import type { Scene } from "../../env/build_scene.ts";
import type { EpisodeHandle } from "../../env/environment.ts";
import { flattenGoal, validateGoalSize } from "../../env/goal_vector.ts";
import type { ObservationKey } from "../../env/observation_keys.ts";
import { type EnvironmentOptions, VectorEnvironment } from "../../env/vector_environment.ts";
import { copyValues } from "../../physics/copy_values.ts";
import type { EpisodeResult } from "../../schema/episode_result.ts";
import type { Termination } from "../../schema/outcomes.ts";
import type { Scenario } from "../../schema/scene_schema.ts";

export interface TrainingOptions extends EnvironmentOptions {
  /** The number of control steps for which each action is held. */
  actionRepeat: number;
  /** Its goal determines the size of every goal. */
  firstScenario: Scenario;
}

export type EndedEpisode = { slot: number } & Termination & EpisodeResult;

/** Steps all slots together, and keeps a row for each: the observation, the goal's numbers and the latest reward. */
export class TrainingBatch implements Disposable {
  readonly goalKey: ObservationKey;
  readonly rowWidth: number;
  readonly rows: Float64Array;
  readonly #scene: Scene;
  readonly #actionRepeat: number;
  /** There is one environment, unless the model limits the slots of each to `#groupSize`. */
  readonly #environments: VectorEnvironment[];
  readonly #groupSize: number;
  readonly #episodes: (EpisodeHandle | undefined)[];
  /** The arguments of `VectorEnvironment.step`, which are allocated once. */
  readonly #steppedSlots: number[] = [];
  readonly #steppedActions: Float64Array;

  constructor(scene: Scene, { slotCount, secret, actionRepeat, firstScenario }: TrainingOptions) {
    const goalSize = flattenGoal(scene.task.describeGoal(firstScenario.goal)).length;
    this.goalKey = { key: "goal", offset: scene.observation.size, size: goalSize };
    this.rowWidth = scene.observation.size + goalSize + 1;
    this.rows = new Float64Array(slotCount * this.rowWidth);
    this.#scene = scene;
    this.#actionRepeat = actionRepeat;
    const groupSize = this.#groupSize = Math.min(slotCount, VectorEnvironment.getMaxSlotCount(scene));
    this.#environments = Array.from(
      { length: Math.ceil(slotCount / groupSize) },
      () => new VectorEnvironment(scene, { slotCount: groupSize, secret, hasContactDigest: false }),
    );
    this.#episodes = Array.from({ length: slotCount });
    this.#steppedActions = new Float64Array(groupSize * scene.robot.actuators.length);
  }

  /**
   * Resets the slots of `started`. Unless `actions` is empty, it has a row for every slot, and each other slot that has
   * an episode in progress is stepped. Returns the episodes that have ended in this call.
   */
  advance(started: { slot: number; scenario: Scenario }[], actions: Float64Array): EndedEpisode[] {
    const goals = started.map(({ slot, scenario }) => {
      if (!(slot in this.#episodes)) throw new InputError(`There is no slot ${slot} among ${this.#episodes.length}`);
      const goal = flattenGoal(this.#scene.task.describeGoal(scenario.goal));
      validateGoalSize(goal, this.goalKey.size, scenario.name);
      return goal;
    });
    for (const { slot } of started) this.#episodes[slot] = undefined;
    const ended = actions.length > 0 ? this.#stepEpisodes(actions) : [];
    started.forEach(({ slot, scenario }, i) => {
      const environment = this.#environments[Math.floor(slot / this.#groupSize)];
      this.#writeRow(slot, this.#episodes[slot] = environment.reset(slot % this.#groupSize, scenario));
      this.rows.set(goals[i], slot * this.rowWidth + this.goalKey.offset);
    });
    return ended;
  }

  [Symbol.dispose](): void {
    for (const environment of this.#environments) environment[Symbol.dispose]();
  }

  #stepEpisodes(actions: Float64Array): EndedEpisode[] {
    for (let group = 0; group < this.#environments.length; group++) {
      for (let repeat = 0; repeat < this.#actionRepeat; repeat++) if (!this.#stepGroup(group, actions)) break;
    }
    const ended: EndedEpisode[] = [];
    for (let slot = 0; slot < this.#episodes.length; slot++) {
      const episode = this.#episodes[slot];
      if (!episode) continue;
      this.#writeRow(slot, episode);
      if (!episode.termination) continue;
      ended.push({ slot, ...episode.termination, ...episode.result! });
      this.#episodes[slot] = undefined;
    }
    return ended;
  }

  /** Takes one control step in one environment. Returns whether it had any episode in progress. */
  #stepGroup(group: number, actions: Float64Array): boolean {
    const actuatorCount = this.#scene.robot.actuators.length;
    const firstSlot = group * this.#groupSize;
    let count = 0;
    for (let slot = firstSlot; slot < firstSlot + this.#groupSize; slot++) {
      const episode = this.#episodes[slot];
      if (!episode || episode.termination) continue;
      copyValues(actions, slot * actuatorCount, actuatorCount, this.#steppedActions, count * actuatorCount);
      this.#steppedSlots[count++] = episode.slot;
    }
    this.#steppedSlots.length = count;
    this.#environments[group].step(this.#steppedSlots, this.#steppedActions);
    return count > 0;
  }

  #writeRow(slot: number, episode: EpisodeHandle): void {
    copyValues(episode.getObservation(), 0, this.goalKey.offset, this.rows, slot * this.rowWidth);
    this.rows[(slot + 1) * this.rowWidth - 1] = episode.collectReward();
  }
}
