// Measures the time for which a request is charged, which excludes the time that it may have spent in a queue.
import { createTimeoutError } from "./providers/provider.ts";

const TICK_MILLISECONDS = 20;
/** A longer interval between two ticks means that another episode blocked this thread. */
const MAX_TICK_MILLISECONDS = 100;

interface PendingRequest {
  chargedMilliseconds: number;
  timeoutSeconds: number;
  controller: AbortController;
}

/**
 * A server does not report when it begins to work on a request. With several requests in flight, each is therefore
 * charged only for the time since the server last answered another. That is exact for a server that answers one at a
 * time in order, and too little for one that answers them in parallel.
 */
export class RequestTimer {
  readonly #requests = new Set<PendingRequest>();
  #lastTickTime = 0;

  /** `isConcurrent` is true if other episodes can run in this thread while a request is in flight. */
  constructor(readonly isConcurrent = false) {}

  /** Calls `send`, and aborts it when its charged time exceeds `timeoutSeconds`. `result` is its value or its error. */
  async timeRequest<Result>(
    timeoutSeconds: number,
    send: (signal: AbortSignal) => Promise<Result>,
  ): Promise<{ result: Result | Error; seconds: number; chargedSeconds: number }> {
    this.#advanceClock();
    const startTime = performance.now();
    const request = { chargedMilliseconds: 0, timeoutSeconds, controller: new AbortController() };
    const { signal } = request.controller;
    this.#requests.add(request);
    const interval = setInterval(() => this.#advanceClock(), TICK_MILLISECONDS);
    const result = await send(signal).catch((error: Error) =>
      signal.aborted ? createTimeoutError(timeoutSeconds) : error
    );
    clearInterval(interval);
    const hasTimedOut = signal.aborted;
    this.#advanceClock();
    this.#requests.delete(request);
    if (!hasTimedOut) { for (const other of this.#requests) other.chargedMilliseconds = 0; }
    const toSeconds = (milliseconds: number): number => Math.ceil(milliseconds) / 1000;
    const seconds = toSeconds(performance.now() - startTime);
    return { result, seconds, chargedSeconds: this.isConcurrent ? toSeconds(request.chargedMilliseconds) : seconds };
  }

  #advanceClock(): void {
    const time = performance.now();
    const elapsed = Math.min(time - this.#lastTickTime, this.isConcurrent ? MAX_TICK_MILLISECONDS : Infinity);
    this.#lastTickTime = time;
    for (const request of this.#requests) {
      request.chargedMilliseconds += elapsed;
      if (request.chargedMilliseconds > 1000 * request.timeoutSeconds) request.controller.abort();
    }
  }
}
