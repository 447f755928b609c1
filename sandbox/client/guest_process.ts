// The core's connection to one guest. Reads block the thread, which makes a round trip cheap. The supervisor runs on
// another thread, and kills a guest that does not answer.
import { FrameReader, FrameWriter } from "../protocol/frame.ts";
import { type GuestMessage, parseGuestMessage } from "../protocol/guest_messages.ts";
import type { CoreMessage } from "../protocol/messages.ts";
import { type GuestExit, type PipePaths, SHARED_STATE } from "../supervisor/requests.ts";

export const MAX_FRAME_BYTES = 4 << 20;

/** The guest's process has exited, or has closed its pipes. */
export class GuestExitedError extends Error {}

export class GuestProcess {
  readonly #input: Deno.FsFile;
  readonly #output: Deno.FsFile;
  readonly #reader: FrameReader;
  readonly #writer: FrameWriter;
  readonly #sharedState: Float64Array;
  readonly #requestStop: () => Promise<GuestExit>;
  #exit: Promise<GuestExit> | undefined;

  constructor(
    pipes: PipePaths,
    readonly workingDirectory: string,
    sharedState: Float64Array,
    requestStop: () => Promise<GuestExit>,
  ) {
    this.#input = Deno.openSync(pipes.input, { write: true });
    this.#output = Deno.openSync(pipes.output, { read: true });
    this.#reader = new FrameReader((buffer) => {
      const byteCount = this.#output.readSync(buffer);
      sharedState[SHARED_STATE.receivedBytes] += byteCount ?? 0;
      return byteCount;
    }, MAX_FRAME_BYTES);
    this.#writer = new FrameWriter((bytes) => this.#input.writeSync(bytes));
    this.#sharedState = sharedState;
    this.#requestStop = requestStop;
  }

  /** The `Date.now()` of the last measurement that found the process within its limits. */
  get lastCheckTime(): number {
    return this.#sharedState[SHARED_STATE.lastCheckTime];
  }

  /** Removes the random parts of the paths in `text`, so that it is the same in every run. */
  relativizePaths(text: string): string {
    if (!text.includes("/armlock-")) return text;
    const parent = this.workingDirectory.slice(0, this.workingDirectory.lastIndexOf("/"));
    return text.replaceAll(`${this.workingDirectory}/`, "").replaceAll(this.workingDirectory, ".").replaceAll(
      parent,
      "..",
    )
      .replace(/\/armlock-[0-9a-f]{12}\/runtime\//g, "/armlock/runtime/");
  }

  /** Declares that the process runs several episodes, and that its usage before `time` belongs to finished ones. */
  setOldestEpisodeStart(time: number): void {
    this.#sharedState[SHARED_STATE.isShared] = 1;
    this.#sharedState[SHARED_STATE.oldestEpisodeStart] = time;
  }

  /** Adds CPU time [s] and memory [bytes] that the guest runtime needs, and that the plugin is not charged for. */
  addRuntimeAllowance(seconds: number, bytes = 0): void {
    this.#sharedState[SHARED_STATE.runtimeSeconds] += seconds;
    this.#sharedState[SHARED_STATE.runtimeBytes] += bytes;
  }

  /** An undefined `message` is a step that starts and ends no episode. */
  send(message: CoreMessage | undefined, payload?: ArrayBufferView): void {
    this.#beginWait();
    try {
      this.#writer.write(message, payload);
    } catch (error) {
      throw error instanceof Deno.errors.BrokenPipe ? new GuestExitedError() : error;
    } finally {
      this.#endWait();
    }
  }

  /** @throws GuestExitedError, or FrameError if the guest violates the protocol. */
  receive(): { message: GuestMessage; payload: Uint8Array } {
    // Decoding counts as waiting. Otherwise a guest could occupy the core for minutes with frames that are cheap to send.
    this.#beginWait();
    try {
      const frame = this.#reader.readFrame();
      if (!frame) throw new GuestExitedError();
      return { message: parseGuestMessage(frame.message), payload: frame.payload };
    } finally {
      this.#endWait();
    }
  }

  /** Checks the limits a last time, kills the process if it is still running, and returns how it exited. */
  stop(): Promise<GuestExit> {
    return this.#exit ??= this.#requestStop().finally(() => {
      this.#input.close();
      this.#output.close();
    });
  }

  async [Symbol.asyncDispose](): Promise<void> {
    await this.stop();
  }

  #beginWait(): void {
    this.#sharedState[SHARED_STATE.waitStart] = Date.now();
  }

  #endWait(): void {
    const waitStart = this.#sharedState[SHARED_STATE.waitStart];
    this.#sharedState[SHARED_STATE.waitStart] = 0;
    this.#sharedState[SHARED_STATE.waitedMs] += Date.now() - waitStart;
  }
}
