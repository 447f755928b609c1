// What the main thread and the worker of `dev` send to each other.
import type { LiveState } from "../../viewer/live/live_state.ts";

export interface DevInput {
  pluginName: string;
  /** One counter in shared memory. It grows whenever an input file may have changed. */
  changeCount: Int32Array;
}

/** A string is a request that `run` makes too. */
export type DevRequest =
  | string
  /** Reads the scene and the suite again. The response is a `RunInput`. */
  | { type: "read-input" }
  /** The response comes when the counter differs from `changeCount`. */
  | { type: "wait-for-change"; changeCount: number }
  | { type: "publish"; state: LiveState };
