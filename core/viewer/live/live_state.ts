// What the server of `dev` sends to its page.
import type { RunGroup } from "../report_data.ts";

/** The labels of the two controllers. They never change, so the viewer keeps its selection from one try to the next. */
export const CURRENT_LABEL = "current";
export const PREVIOUS_LABEL = "previous";

/** Its text is untrusted. */
export interface LiveError {
  message: string;
  /** The scenarios in which it occurred. There are none if the try could not start. */
  scenarios: string[];
  /** The lines around the location that `message` names. */
  excerpt?: { file: string; lines: { number: number; text: string; isErrorLine: boolean }[] };
}

export interface LiveState {
  pluginName: string;
  /** Counts from 1. */
  tryNumber: number;
  isRunning: boolean;
  /** One sentence about the progress or the result. */
  summary: string;
  errors: LiveError[];
  /** The scenario of an episode in progress. */
  runningScenario?: string;
  report?: {
    /** The try that has `CURRENT_LABEL`. It is an earlier one while the latest has nothing to show. */
    tryNumber: number;
    /** Changes whenever `group` or `chunks` does. */
    revision: number;
    isPartial: boolean;
    group: RunGroup;
    /** As `setChunks` takes them. */
    chunks: string[];
  };
}

/** The response to `GET /state?after=VERSION`, which waits until the state has a higher version. */
export interface StateResponse {
  version: number;
  state: LiveState;
}
