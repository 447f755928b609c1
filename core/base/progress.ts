import { writeText } from "./print.ts";

const INITIAL_DELAY_MS = 700;
const RENDER_INTERVAL_MS = 100;
const BAR_WIDTH = 30;

/** A progress bar on standard error. It appears only on a terminal, and only after `INITIAL_DELAY_MS`. */
export class ProgressBar {
  readonly #startTime = performance.now();
  #nextRenderTime = Deno.stderr.isTerminal() ? this.#startTime + INITIAL_DELAY_MS : Infinity;
  #isVisible = false;
  #completedCount = 0;

  constructor(readonly totalCount: number) {}

  /** Counts one completed item. */
  increment(): void {
    const completedCount = ++this.#completedCount;
    const now = performance.now();
    if (now < this.#nextRenderTime) return;
    this.#nextRenderTime = now + RENDER_INTERVAL_MS;
    this.#isVisible = true;
    const { totalCount } = this;
    const bar = "█".repeat(Math.round(BAR_WIDTH * completedCount / totalCount)).padEnd(BAR_WIDTH, "░");
    const remainingSeconds = Math.ceil((now - this.#startTime) / completedCount * (totalCount - completedCount) / 1000);
    writeText(Deno.stderr, `\r${bar} ${completedCount}/${totalCount}, about ${remainingSeconds} s left\x1b[K`);
  }

  [Symbol.dispose](): void {
    if (this.#isVisible) writeText(Deno.stderr, "\r\x1b[K");
  }
}
