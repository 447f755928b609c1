import { FrameError } from "../../sandbox/protocol/frame.ts";
import { getRowCount, getRowWidth, type NumericTable } from "../base/npy.ts";

export const MAX_SIGNALS = 32;
export const SIGNAL_PREFIX = "signal.";

/** The numbers that a plugin records. They are added to its trace, and never affect its score. */
export class Signals {
  readonly #valuesByName = new Map<string, number[]>();

  /** Returns false if `name` would exceed MAX_SIGNALS. */
  set(name: string, step: number, value: number | null): boolean {
    if (!this.#valuesByName.has(name)) {
      if (!/^\w{1,40}$/.test(name)) throw new FrameError("a signal with an invalid name");
      if (this.#valuesByName.size === MAX_SIGNALS) return false;
      this.#valuesByName.set(name, []);
    }
    this.#valuesByName.get(name)![step] = value ?? NaN;
    return true;
  }

  /** Returns `trace` with a column for each signal, which is NaN in the steps that did not record it. */
  addToTrace(trace: NumericTable): NumericTable {
    if (this.#valuesByName.size === 0) return trace;
    const columns = [
      ...trace.columns,
      ...[...this.#valuesByName.keys()].map((name) => ({ name: SIGNAL_PREFIX + name })),
    ];
    const signals = [...this.#valuesByName.values()];
    const [oldWidth, newWidth, rowCount] = [getRowWidth(trace.columns), getRowWidth(columns), getRowCount(trace)];
    const values = new Float64Array(rowCount * newWidth);
    for (let row = 0; row < rowCount; row++) {
      values.set(trace.values.subarray(row * oldWidth, (row + 1) * oldWidth), row * newWidth);
      signals.forEach((signal, i) => values[row * newWidth + oldWidth + i] = signal[row] ?? NaN);
    }
    return { columns, values };
  }
}
