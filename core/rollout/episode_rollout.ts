import type { Start } from "../../sandbox/protocol/messages.ts";
import type { GuestAccess } from "../../sandbox/supervisor/access_log.ts";
import { escapeControlCharacters } from "../base/escape.ts";
import { sha256 } from "../base/hash.ts";
import { encodeNpy, type NumericTable } from "../base/npy.ts";
import { deriveSeedWords } from "../base/random.ts";
import type { EpisodeHandle } from "../env/environment.ts";
import { flattenGoal } from "../env/goal_vector.ts";
import { TraceFormat, TraceRecorder } from "../env/trace.ts";
import type { VectorEnvironment } from "../env/vector_environment.ts";
import type { Session } from "../llm/session.ts";
import { explainOmittedFile } from "../plugins/explain_omission.ts";
import type { OmittedFile } from "../plugins/snapshot.ts";
import { writeEpisodeAccess } from "../records/access_files.ts";
import { getEpisodeFilePath, writeEpisodeFile } from "../records/episode_files.ts";
import { isOutcomeInCategory, type Stage, STAGES, type Termination } from "../schema/outcomes.ts";
import type { Receipt } from "../schema/receipt.ts";
import { getRandomKey, type Scenario } from "../schema/scene_schema.ts";
import { mergeGuestAccess } from "./record_access.ts";
import { Signals } from "./signals.ts";

const MAX_REASON_LENGTH = 2400;

const traceFormats = new WeakMap<VectorEnvironment, TraceFormat>();

/** What one guest has done for an episode. It starts anew when the episode moves to another guest. */
class GuestProgress {
  stage: Stage = "launch";
  /** The number of observations that the guest has answered. */
  actionCount = 0;
  hasFailed = false;
  needsProcess = false;
  log = "";
  logBytes = 0;
  readonly signals = new Signals();
  readonly importedModules = new Set<string>();
}

/**
 * One plugin's episode on one scenario, with what the plugin reported during it.
 *
 * The episode can move to a new guest. The simulation is not reset then: the new guest is sent the recorded observations,
 * and its actions are discarded until it has caught up. A plugin therefore never gets a second try.
 */
export class EpisodeRollout {
  progress = new GuestProgress();
  readonly #environment: VectorEnvironment;
  readonly #scenario: Scenario;
  readonly #secret: string;
  #trace: TraceRecorder;
  #episode: EpisodeHandle;
  #access: GuestAccess | undefined;
  /** The number of observations that the plugin had been sent when the episode terminated. */
  #finalObservationCount = Infinity;

  constructor(environment: VectorEnvironment, scenario: Scenario, secret: string, readonly session?: Session) {
    this.#environment = environment;
    this.#scenario = scenario;
    this.#secret = secret;
    this.#trace = new TraceRecorder(
      traceFormats.getOrInsertComputed(environment, ({ scene }) => new TraceFormat(scene)),
    );
    this.#episode = environment.reset(environment.findFreeSlot(), scenario, [this.#trace]);
  }

  /** Whether the current guest has nothing more to do for this episode. */
  get isDoneInGuest(): boolean {
    const { hasFailed, needsProcess, actionCount } = this.progress;
    return hasFailed || needsProcess || actionCount >= this.#finalObservationCount;
  }

  get scenarioName(): string {
    return this.#scenario.name;
  }

  /** Returns the steps taken so far and their duration [s]. The next step invalidates the table. */
  getPartialTrace(): { table: NumericTable; time: number } {
    const time = this.#episode.stepCount * this.#environment.scene.dt;
    return { table: this.progress.signals.addToTrace(this.#trace.table), time };
  }

  /** Returns all that the plugin learns of the scenario. */
  createStartMessage(id: number): Start {
    const { goal, instruction, instructionOnly, timeLimit, obstacles = [] } = this.#scenario;
    const describedGoal = this.#environment.scene.task.describeGoal(goal);
    return {
      id,
      seed: deriveSeedWords(this.#secret, "plugin", getRandomKey(this.#scenario)),
      goal: describedGoal,
      goalVector: flattenGoal(describedGoal),
      obstacles: obstacles.filter(({ visible }) => visible).map(({ center, radius }) => ({ center, radius })),
      instruction,
      instructionOnly,
      timeLimit,
      llm: this.session && true,
    };
  }

  resetGuestProgress(): void {
    this.progress = new GuestProgress();
  }

  /** Call this when a guest that ran only this episode has exited. */
  recordAccess(access: GuestAccess | undefined): void {
    this.#access = mergeGuestAccess(this.#access, access);
  }

  advanceStage(stage: Stage): void {
    if (STAGES.indexOf(stage) > STAGES.indexOf(this.progress.stage)) this.progress.stage = stage;
  }

  /** Returns the observation that the guest must answer next. */
  getObservation(): Float64Array {
    const { actionCount } = this.progress;
    return actionCount < this.#episode.stepCount
      ? this.#trace.getObservation(actionCount)
      : this.#episode.getObservation();
  }

  /** Takes one control step with the guest's answer to `getObservation`, unless the guest is still catching up. */
  applyAction(action: Float64Array): void {
    const { progress } = this;
    const episode = this.#episode;
    progress.stage = "control";
    if (progress.actionCount++ < episode.stepCount || episode.termination) return;
    this.#environment.step([episode.slot], action);
    if (episode.termination) this.#finalObservationCount = progress.actionCount;
  }

  /** Returns false, and ends the episode, if the log now exceeds `limitMegabytes`. */
  appendLog(text: string, limitMegabytes: number): boolean {
    const { progress } = this;
    progress.logBytes += new TextEncoder().encode(text).length;
    if (progress.logBytes <= limitMegabytes * 2 ** 20) {
      progress.log += text;
      return true;
    }
    const reason = `It printed more than ${limitMegabytes} MB (--log-limit raises this)`;
    this.endWith({ outcome: "output-limit", reason });
    return false;
  }

  /** Ends the episode for a cause outside the simulation, unless it has already ended in the current guest. */
  endWith(termination: Termination): void {
    if (!this.isDoneInGuest) this.overrideTermination(termination);
  }

  /** Ends the episode before the last action that the current guest was asked for, even if that action has ended it. */
  overrideTermination(termination: Termination): void {
    const stepCount = Math.min(this.progress.actionCount, this.#finalObservationCount - 1);
    if (this.#episode.termination || stepCount < this.#episode.stepCount) this.#simulateAgain(stepCount, termination);
    this.#episode.terminate(termination);
    this.#finalObservationCount = stepCount + 1;
    this.progress.hasFailed = true;
  }

  /** Writes the ended episode's files into the run directory, and returns its receipt. */
  writeFiles(plugin: string, outputDirectory: string, omittedFiles?: OmittedFile[]): Receipt {
    using trace = this.#trace;
    const { termination, result, stepCount } = this.#episode;
    const { outcome, reason, details } = termination!;
    const explainedReason = isOutcomeInCategory("task", outcome) ? reason : explainOmittedFile(reason, omittedFiles);
    const { stage, signals, log } = this.progress;
    const scenario = this.#scenario.name;
    const file = getEpisodeFilePath("traces", plugin, scenario);
    const parts = encodeNpy(signals.addToTrace(trace.table));
    writeEpisodeFile(outputDirectory, file, ...parts);
    writeEpisodeAccess(outputDirectory, { plugin, scenario }, this.#access);
    const { stage: modelStage, ...modelFields } =
      this.session?.saveTranscript(outputDirectory, getEpisodeFilePath("transcripts", plugin, scenario)) ?? {};
    const receipt: Receipt = {
      plugin,
      scenario,
      ...this.#scenario.repeat && { repeatOf: this.#scenario.repeat.scenario },
      outcome,
      stage: stepCount === 0 && modelStage ? modelStage : stage,
      reason: escapeControlCharacters(explainedReason.slice(0, MAX_REASON_LENGTH)).toWellFormed(),
      ...details && { details },
      ...result!,
      trace: { file, sha256: sha256(...parts) },
      ...modelFields,
    };
    if (log !== "") {
      receipt.log = getEpisodeFilePath("logs", plugin, scenario);
      writeEpisodeFile(outputDirectory, receipt.log, new TextEncoder().encode(escapeControlCharacters(log)));
    }
    return receipt;
  }

  /** Replaces the episode by one that has taken only its first `stepCount` steps. */
  #simulateAgain(stepCount: number, termination: Termination): void {
    using previousTrace = this.#trace;
    const environment = this.#environment;
    this.#episode.terminate(termination);
    this.#trace = new TraceRecorder(previousTrace.format);
    const episode = this.#episode = environment.reset(environment.findFreeSlot(), this.#scenario, [this.#trace]);
    for (let step = 0; step < stepCount; step++) {
      environment.step([episode.slot], previousTrace.getRequestedAction(step));
    }
  }
}
