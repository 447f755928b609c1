import { MAX_CHECK_INTERVAL_MS } from "./usage_monitor.ts";

/**
 * Measures how long a guest has waited for its granted servers. It waits from the moment that it starts to connect or
 * sends bytes, until the server answers, and between the parts of an answer. Overlapping waits count once.
 */
export class ServerWaitMeter {
  /** The connections on which the guest has acted last. */
  readonly #unanswered = new Set<object>();
  readonly #lastAnswerTimes = new WeakMap<object, number>();
  /** A clock that excludes the time in which Armlock was suspended [ms]. */
  #time = 0;
  #lastUpdateTime: number;
  #waitedUntil = 0;
  #waitedMs = 0;
  readonly #readTime: () => number;

  /** @param readTime Gives the time [ms]. */
  constructor(readTime = () => performance.now()) {
    this.#readTime = readTime;
    this.#lastUpdateTime = readTime();
  }

  /** Must be called at each check of the guest's limits, because a long interval is taken to be a suspension. */
  measureSeconds(): number {
    this.#advance();
    return this.#waitedMs / 1000;
  }

  startWait(connection: object): void {
    this.#advance();
    this.#unanswered.add(connection);
  }

  /** The connection was established or closed. */
  endWait(connection: object): void {
    this.#advance();
    this.#unanswered.delete(connection);
  }

  /** The server has sent bytes. */
  recordAnswer(connection: object): void {
    this.endWait(connection);
    const lastAnswerTime = this.#lastAnswerTimes.get(connection) ?? this.#time;
    this.#addWait(Math.max(lastAnswerTime, this.#waitedUntil));
    this.#lastAnswerTimes.set(connection, this.#time);
  }

  #advance(): void {
    const [now, previousTime] = [this.#readTime(), this.#time];
    this.#time += Math.min(now - this.#lastUpdateTime, MAX_CHECK_INTERVAL_MS);
    this.#lastUpdateTime = now;
    if (this.#unanswered.size > 0) this.#addWait(previousTime);
  }

  #addWait(startTime: number): void {
    this.#waitedMs += this.#time - startTime;
    this.#waitedUntil = this.#time;
  }
}
