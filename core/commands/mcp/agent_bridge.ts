// Joins the MCP server to the run. Both wait for each other: the run for a tool call, and the agent for its result.
import type { ModelToolCall, ToolSchema } from "../../llm/providers/provider.ts";
import type { Termination } from "../../schema/outcomes.ts";

/** The run needs a tool call. */
export interface CallRequest {
  type: "request";
  system: string;
  /** The episode's first message. */
  task: string;
  tools: ToolSchema[];
  /** The result of the last call. Absent at the start of an episode. */
  result?: ToolResult;
}

/** The reply to a CallRequest is a tool call, or null if the agent has disconnected. */
export type WorkerEvent = CallRequest | ({ type: "episode-end" } & Termination);

export interface ToolResult {
  text: string;
  isError: boolean;
}

const RUN_COMPLETE_TEXT = "There are no more tasks.";

export class AgentBridge {
  /** The run's latest request. Undefined before the first, and once the run has ended. */
  #request: CallRequest | undefined;
  #sendCall: ((call: ModelToolCall | null) => void) | undefined;
  /** Resolves when the run waits for a call, or has ended. */
  #runIdle = Promise.withResolvers<void>();
  /** The episodes that have ended since the last call. */
  #terminations: Termination[] = [];
  #episodeIndex = 0;
  #lastResult: Promise<unknown> = Promise.resolve();
  #isDisconnected = false;

  handleWorkerEvent(event: WorkerEvent): Promise<ModelToolCall | null> | null {
    if (event.type === "episode-end") this.#terminations.push(event);
    if (event.type === "episode-end" || this.#isDisconnected) return null;
    this.#request = event;
    this.#runIdle.resolve();
    return new Promise((resolve) => this.#sendCall = resolve);
  }

  finishRun(): void {
    this.#request = undefined;
    this.#runIdle.resolve();
  }

  disconnect(): void {
    this.#isDisconnected = true;
    this.#sendCall?.(null);
  }

  /** Returns undefined if the run has ended. */
  async waitForRequest(): Promise<CallRequest | undefined> {
    await this.#runIdle.promise;
    return this.#request;
  }

  async describeTask(): Promise<string> {
    await this.#lastResult;
    const request = await this.waitForRequest();
    if (!request) return RUN_COMPLETE_TEXT;
    return request.task + (request.result ? `\nThe result of the last call was: ${request.result.text}` : "");
  }

  /** Runs the calls in order of arrival. */
  callTool(call: ModelToolCall): Promise<ToolResult> {
    const episodeIndex = this.#episodeIndex;
    const result = this.#lastResult.then(() => this.#dispatchCall(call, episodeIndex));
    this.#lastResult = result;
    return result;
  }

  async #dispatchCall(call: ModelToolCall, episodeIndex: number): Promise<ToolResult> {
    if (!await this.waitForRequest()) return { text: `Not run. ${RUN_COMPLETE_TEXT}`, isError: true };
    // A call that was sent for one task must not move the arm in the next.
    if (episodeIndex !== this.#episodeIndex) return { text: "Not run: its task has ended.", isError: true };
    this.#terminations = [];
    this.#runIdle = Promise.withResolvers();
    this.#sendCall!(call);
    const request = await this.waitForRequest();
    if (request?.result) return request.result;
    this.#episodeIndex++;
    const { outcome, reason } = this.#terminations[0] ?? { outcome: "harness-error", reason: "The run has failed" };
    const nextText = request ? `The arm has been reset for the next task.\n${request.task}` : RUN_COMPLETE_TEXT;
    return {
      text: `The task has ended with the outcome "${outcome}". ${reason ? `${reason}. ` : ""}${nextText}`,
      isError: outcome === "tool-rejected" || outcome === "harness-error",
    };
  }
}
