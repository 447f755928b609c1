// The episodes that one guest process runs in lockstep: one round trip steps them all.
import type { GuestProcess } from "../../sandbox/client/guest_process.ts";
import { FrameError, viewAsFloat64 } from "../../sandbox/protocol/frame.ts";
import type { GuestMessage } from "../../sandbox/protocol/guest_messages.ts";
import type { Start } from "../../sandbox/protocol/messages.ts";
import { getModelEdits } from "../physics/compile_model.ts";
import type { Scene } from "../env/build_scene.ts";
import type { EpisodeRollout } from "./episode_rollout.ts";
import type { RunPlan } from "./plan.ts";
import { MAX_SIGNALS } from "./signals.ts";

type Message<Type> = Extract<GuestMessage, { type: Type }>;

/**
 * What the guest runtime may use in addition to an episode's limits. The supervisor cannot tell the runtime's work from
 * the plugin's, and a guest cannot be trusted to, so each figure is a few times the runtime's typical cost.
 */
const RUNTIME_ALLOWANCE = {
  secondsPerEpisode: 0.02,
  secondsPerStep: 100e-6,
  secondsPerObservedNumber: 0.2e-6,
  /** For loading MuJoCo and the model. */
  scratchSeconds: 1,
  scratchBytes: 96 << 20,
};
const MAX_REPORTED_IMPORTS = 256;

/** The core has ended an episode in the middle of a round, so the guest cannot continue. */
export class BatchAbortedError extends Error {}

export class GuestBatch {
  /** The running episodes by id, oldest first. */
  readonly running = new Map<number, EpisodeRollout>();
  readonly #guest: GuestProcess;
  readonly #scene: Scene;
  readonly #plan: Omit<RunPlan, "scenarios">;
  readonly #isShared: boolean;
  #starts: Start[] = [];
  #endedIds: number[] = [];
  #rows = new Float64Array(0);
  #episodeCount = 0;
  #round = 0;
  #hasSentModel = false;

  /** A guest that `isShared` gets no runtime allowance, so that its limits are stricter than any of its episodes' own. */
  constructor(guest: GuestProcess, scene: Scene, plan: Omit<RunPlan, "scenarios">, isShared: boolean) {
    this.#guest = guest;
    this.#scene = scene;
    this.#plan = plan;
    this.#isShared = isShared;
    this.#addAllowance(RUNTIME_ALLOWANCE.secondsPerEpisode);
  }

  addEpisode(rollout: EpisodeRollout): void {
    const id = this.#episodeCount++;
    rollout.advanceStage("load");
    this.running.set(id, rollout);
    this.#starts.push(rollout.createStartMessage(id));
  }

  /** Takes one control step of every running episode. Throws if the guest fails. */
  async runRound(): Promise<void> {
    this.#sendObservations();
    while (true) {
      const { message, payload } = this.#guest.receive();
      if (message.type === "actions") return this.#applyActions(message, viewAsFloat64(payload));
      if (message.type === "ask") await this.#answerRequest(message);
      else this.#handleMessage(message);
    }
  }

  /** Removes and returns the episodes for which this guest has nothing more to do. */
  takeDoneEpisodes(): EpisodeRollout[] {
    const done: EpisodeRollout[] = [];
    for (const [id, rollout] of this.running) {
      if (!rollout.isDoneInGuest) continue;
      this.running.delete(id);
      this.#endedIds.push(id);
      done.push(rollout);
    }
    return done;
  }

  #addAllowance(seconds: number, bytes?: number): void {
    if (!this.#isShared) this.#guest.addRuntimeAllowance(seconds, bytes);
  }

  #sendObservations(): void {
    const { size } = this.#scene.observation;
    const length = 1 + this.running.size * (1 + size);
    const rows = this.#rows.length === length ? this.#rows : this.#rows = new Float64Array(length);
    let offset = 0;
    rows[offset++] = ++this.#round;
    for (const [id, rollout] of this.running) {
      rows[offset] = id;
      rows.set(rollout.getObservation(), offset + 1);
      offset += 1 + size;
    }
    this.#addAllowance(RUNTIME_ALLOWANCE.secondsPerStep + size * RUNTIME_ALLOWANCE.secondsPerObservedNumber);
    if (this.#starts.length === 0 && this.#endedIds.length === 0) return this.#guest.send(undefined, rows);
    this.#guest.send({ type: "step", start: this.#starts, end: this.#endedIds }, rows);
    this.#starts = [];
    this.#endedIds = [];
  }

  #handleMessage(message: GuestMessage): void {
    if (!("id" in message)) throw new FrameError(`"${message.type}" out of turn`);
    const rollout = this.running.get(message.id);
    if (!rollout || rollout.isDoneInGuest) return;
    const { progress } = rollout;
    if (message.type === "stage") rollout.advanceStage(message.stage);
    else if (message.type === "needs-process") progress.needsProcess = true;
    else if (message.type === "end") {
      const reason = this.#guest.relativizePaths(message.reason);
      // Under bubblewrap a Deno guest is PID 1, which ignores the signal that otherwise reports this limit.
      rollout.endWith({
        outcome: reason.includes("File too large (os error 27)") ? "output-limit" : message.outcome,
        reason,
      });
    } else if (message.type === "import") {
      if (progress.importedModules.size < MAX_REPORTED_IMPORTS) progress.importedModules.add(message.module);
    } else if (message.type === "log" && !rollout.appendLog(message.text, this.#plan.settings.logLimit)) {
      throw new BatchAbortedError();
    }
  }

  async #answerRequest({ id, topic, request }: Message<"ask">): Promise<void> {
    const rollout = this.running.get(id);
    if (topic === "llm" && rollout?.session) {
      if (rollout.isDoneInGuest) throw new BatchAbortedError();
      // Only the time in which the core waits for the guest counts as the plugin's sleep, so this wait does not.
      const answer = await rollout.session.handleRequest(request, rollout.progress.actionCount);
      if (!("outcome" in answer)) return this.#guest.send({ type: "answer", value: answer });
      rollout.endWith(answer);
      throw new BatchAbortedError();
    }
    if ((topic !== "model" && topic !== "mjcf") || this.#hasSentModel) {
      throw new FrameError("a request that it may not make");
    }
    this.#hasSentModel = true;
    const { model, source: { model: { main, files } } } = this.#plan;
    this.#addAllowance(RUNTIME_ALLOWANCE.scratchSeconds, RUNTIME_ALLOWANCE.scratchBytes + 4 * model.length);
    if (topic === "model") return this.#guest.send({ type: "answer", value: null }, model);
    // A compiled model loads only in the same version of MuJoCo, which a guest in another language may not have.
    const sizes = Object.entries(files).map(([path, bytes]) => [path, bytes.length]);
    const contents = await new Blob(Object.values(files) as BlobPart[]).bytes();
    this.#guest.send({ type: "answer", value: { main, sizes, edits: getModelEdits(this.#scene.model) } }, contents);
  }

  /** `rows` must have a row for each episode that is not done, in order. No episode steps unless all rows are valid. */
  #applyActions({ signals }: Message<"actions">, rows: Float64Array): void {
    const rowSize = 1 + this.#scene.robot.actuators.length;
    const acting: EpisodeRollout[] = [];
    for (const [id, rollout] of this.running) {
      if (rollout.isDoneInGuest) continue;
      if (rows[1 + acting.length * rowSize] !== id) throw new FrameError("actions for the wrong episodes");
      acting.push(rollout);
    }
    if (rows[0] !== this.#round || rows.length !== 1 + acting.length * rowSize) {
      throw new FrameError("actions out of turn");
    }
    for (const [id, name, value] of signals ?? []) {
      const rollout = this.running.get(id);
      if (!rollout || rollout.progress.signals.set(name, rollout.progress.actionCount, value)) continue;
      rollout.endWith({ outcome: "output-limit", reason: `It recorded more than ${MAX_SIGNALS} signals` });
    }
    for (let i = 0; i < acting.length; i++) {
      if (!acting[i].isDoneInGuest) acting[i].applyAction(rows.subarray(2 + i * rowSize, 1 + (i + 1) * rowSize));
    }
  }
}
