// The guest's connection to the core. All code in this directory runs inside the sandbox and is untrusted.
import { type Frame, FrameReader, FrameWriter } from "../../protocol/frame.ts";
import type { GuestMessage } from "../../protocol/guest_messages.ts";
import type { Answer, CoreMessage } from "../../protocol/messages.ts";

/** Keeps each log frame far below the frame size limit [UTF-16 code units]. */
const MAX_LOG_CHUNK_LENGTH = 1 << 16;

// These are bound before plugin code or the output redirection can replace them.
const writer = new FrameWriter(Deno.stdout.writeSync.bind(Deno.stdout));
const reader = new FrameReader(Deno.stdin.readSync.bind(Deno.stdin), Infinity);
const writeStderr = Deno.stderr.writeSync.bind(Deno.stderr);
const { exit } = Deno;

export type Signal = [id: number, name: string, value: number];

export function send(message: GuestMessage, payload?: ArrayBufferView): void {
  writer.write(message, payload);
}

/** `payload` is the round number, then each episode's id and action. */
export function sendActions(payload: Float64Array, signals: Signal[]): void {
  writer.write(signals.length > 0 ? { type: "actions", signals } : undefined, payload);
  signals.length = 0;
}

export function sendLog(id: number, text: string): void {
  for (let offset = 0; offset < text.length; offset += MAX_LOG_CHUNK_LENGTH) {
    send({ type: "log", id, text: text.slice(offset, offset + MAX_LOG_CHUNK_LENGTH) });
  }
}

/** Blocks the whole process, so no plugin code runs between rounds. Exits at the end of the input. */
export function receive(): Frame & { message: CoreMessage | undefined } {
  return reader.readFrame() as Frame & { message: CoreMessage | undefined } ?? exit(0);
}

/** Sends the core a request on behalf of episode `id`, and waits for the answer. */
export function askCore(id: number, topic: string, request?: unknown): { value: unknown; payload: Uint8Array } {
  send({ type: "ask", id, topic, request });
  const { message, payload } = receive();
  return { value: (message as Answer).value, payload };
}

/** Exits the process. The core reports `reason` as the cause. */
export function exitWithError(reason: string): never {
  writeStderr(new TextEncoder().encode(`${reason}\n`));
  return exit(1);
}

/** Resolves after all microtasks have run, due timers have fired, and unhandled rejections have been reported. */
export const yieldToEventLoop: () => Promise<void> = ((schedule) => () => new Promise((resolve) => schedule(resolve)))(
  // deno-lint-ignore no-node-globals -- importing node:timers would slow the start of every guest
  setImmediate,
);
