// One attempt's conversation with the model. The core holds the history, so a plugin can append to it but not edit it.
// The reason of a `no-tool-call` or `tool-rejected` termination is also the correction that the model receives, so
// rewording one changes results.
import type { Conversation, Tool, ToolCall } from "../../sandbox/sdk/contract.ts";
import { isRecord } from "../base/schema.ts";
import type { Termination } from "../schema/outcomes.ts";
import { AttemptTerminatedError, type CountedResponse, createContextOverflowError, runInference } from "./inference.ts";
import { parsePluginRequest } from "./plugin_request.ts";
import type { ChatMessage, ChatResponse, ModelProvider, ModelToolCall, ToolSchema } from "./providers/provider.ts";
import { RequestTimer } from "./request_timer.ts";
import { buildToolSchema, validateToolCall } from "./tool_contracts.ts";
import type { ToolRequest, TranscriptEntry } from "./transcript.ts";
import type { UsageTracker } from "./usage_tracker.ts";
import { hashPrompt, type SessionResult, writeTranscript } from "./write_transcript.ts";

const EXTRA_CALL_REASON = "Only the first tool call of a reply is considered";

/** What a plugin receives: a validated tool call, or the reply to a request without tools. */
export type ModelAnswer = ToolCall | { text: string };

interface History {
  tools: Tool[];
  toolSchemas: ToolSchema[];
  messages: ChatMessage[];
  /** The tool calls of the last reply. The next request must contain a result for each. */
  pendingToolCalls: ModelToolCall[];
}

export class Session {
  readonly entries: TranscriptEntry[] = [];
  /** Called with a termination that also applies to the plugin's remaining attempts. */
  onRunEnded?: (termination: Termination) => void;
  #history: History = { tools: [], toolSchemas: [], messages: [], pendingToolCalls: [] };
  #step = 0;

  /** With `failure`, the session returns that termination for every request and never contacts the server. */
  constructor(
    readonly provider: ModelProvider,
    readonly usageTracker: UsageTracker,
    readonly timer: RequestTimer = new RequestTimer(),
    readonly failure?: Termination,
  ) {}

  /**
   * Handles a plugin's `llm.begin`, `llm.reply` or `llm.ask`, and returns the answer or the attempt's termination.
   * @param rawRequest Unvalidated data from the plugin.
   * @param step The number of control steps taken so far.
   */
  async handleRequest(rawRequest: unknown, step: number): Promise<ModelAnswer | Termination> {
    if (this.failure) return this.failure;
    this.#step = step;
    const request = parsePluginRequest(rawRequest);
    if (typeof request === "string") {
      return { outcome: "crashed", reason: `The plugin's request to the model is invalid: ${request}` };
    }
    const previousHistory = this.#history;
    if ("ask" in request) this.#beginConversation({ ...request.ask, tools: [] });
    else if (!("result" in request)) this.#beginConversation(request);
    else if (previousHistory.messages.length > 0) this.#appendInput("plugin", request.result);
    else return { outcome: "crashed", reason: "The plugin called llm.reply before llm.begin" };
    try {
      return await this.#runTurnsUntilValid();
    } catch (error) {
      if (!(error instanceof AttemptTerminatedError)) throw error;
      if (error.endsRun) this.onRunEnded?.(error.termination);
      return error.termination;
    } finally {
      // `llm.ask` does not end the conversation that `llm.begin` started.
      if ("ask" in request) this.#history = previousHistory;
    }
  }

  /** Writes the transcript to `relativePath` in `outputDirectory`, and returns the session's fields of the receipt. */
  saveTranscript(outputDirectory: string, relativePath: string): SessionResult {
    const { llm: model, contract, llmSeed: seed } = this.provider.settings;
    const transcript = { model, contract, seed, entries: this.entries, spent: this.usageTracker.usage };
    return writeTranscript(transcript, outputDirectory, relativePath);
  }

  #beginConversation({ system, tools, message }: Conversation): void {
    const toolSchemas = tools.map((tool) => buildToolSchema(tool, this.provider.settings.contract));
    this.#history = { tools, toolSchemas, messages: [{ role: "system", content: system }], pendingToolCalls: [] };
    const prompt = { system, tools: toolSchemas };
    this.entries.push({ type: "prompt", step: this.#step, ...prompt, sha256: hashPrompt(prompt) });
    this.#appendInput("plugin", message);
  }

  /** Appends `text` as the result of the first pending tool call, or as a user message if none is pending. */
  #appendInput(sender: "plugin" | "core", text: string): void {
    const [firstCall, ...extraCalls] = this.#history.pendingToolCalls;
    this.#history.pendingToolCalls = [];
    this.#appendMessage(sender, text, firstCall);
    for (const toolCall of extraCalls) this.#appendMessage("core", `Not run. ${EXTRA_CALL_REASON}.`, toolCall);
  }

  #appendMessage(sender: "plugin" | "core", text: string, toolCall: ModelToolCall | undefined): void {
    this.#history.messages.push(
      toolCall
        ? { role: "tool", content: text, toolCall, isCorrection: sender === "core" }
        : { role: "user", content: text },
    );
    this.entries.push({ type: "message", step: this.#step, from: sender, role: toolCall ? "tool" : "user", text });
  }

  /** Sends the model a correction after each invalid reply, up to `--retries` times. */
  async #runTurnsUntilValid(): Promise<ModelAnswer | Termination> {
    for (let retryCount = 0;; retryCount++) {
      const result = await this.#runTurn();
      if (!("outcome" in result)) return result;
      if (retryCount === this.provider.settings.retries) {
        const suffix = retryCount > 0 ? ` (${retryCount + 1} consecutive invalid replies)` : "";
        return { ...result, reason: result.reason + suffix };
      }
      const toolNames = this.#history.tools.map(({ name }) => name).join(", ");
      const toolAdvice = result.outcome === "tool-rejected"
        ? "Correct the call."
        : `Call one of these tools: ${toolNames}.`;
      this.#appendInput("core", `${result.reason}. Nothing was done. ${toolNames ? toolAdvice : "Answer in text."}`);
    }
  }

  /**
   * Obtains and validates one reply. A returned termination can be retried with a correction.
   * @throws {AttemptTerminatedError} If a retry cannot help.
   */
  async #runTurn(): Promise<ModelAnswer | Termination> {
    const { provider, usageTracker, timer, entries } = this;
    const [step, history] = [this.#step, this.#history];
    const request = { messages: history.messages, tools: history.toolSchemas };
    const result = await runInference({ provider, usageTracker, timer, entries, step }, request);
    if ("parseError" in result) {
      return { outcome: "no-tool-call", reason: `The server could not use what the model wrote: ${result.parseError}` };
    }
    const { response, seconds } = result;
    const { toolCalls, finishReason: doneReason, ...replyFields } = response;
    const { content, thinking } = response;
    const { requests, schemaError } = this.#validateToolCalls(response);
    entries.push({ type: "reply", step, seconds, ...replyFields, doneReason, requests });
    if (schemaError) throw new AttemptTerminatedError({ outcome: "crashed", reason: schemaError });
    if (doneReason === null) return { outcome: "no-tool-call", reason: "The reply broke off before it was done" };

    // A server rejects a history in which the arguments of a call are not an object.
    history.pendingToolCalls = toolCalls.map((call) => isRecord(call.arguments) ? call : { ...call, arguments: {} });
    history.messages.push({ role: "assistant", content, thinking, toolCalls: history.pendingToolCalls });
    if (requests.length === 0) {
      const isTextAnswer = history.tools.length === 0 && doneReason !== "length" && content.trim() !== "";
      return isTextAnswer
        ? { text: content }
        : { outcome: "no-tool-call", reason: this.#explainMissingAnswer(response) };
    }
    const [{ tool, admitted, reason }] = requests;
    return admitted ? { tool, arguments: admitted } as ToolCall : { outcome: "tool-rejected", reason: reason! };
  }

  /** `schemaError` is present if the plugin's own schema could not be evaluated. */
  #validateToolCalls({ toolCalls, finishReason }: ChatResponse): { requests: ToolRequest[]; schemaError?: string } {
    let schemaError: string | undefined;
    const requests = toolCalls.map((toolCall, index): ToolRequest => {
      const request = { tool: toolCall.name, arguments: toolCall.arguments };
      if (finishReason === null) return { ...request, verdict: "not-run", reason: "The reply was not finished" };
      if (index > 0) return { ...request, verdict: "not-run", reason: EXTRA_CALL_REASON };
      try {
        const result = validateToolCall(this.#history.tools, this.provider.settings.contract, toolCall);
        if (typeof result === "string") return { ...request, verdict: "rejected", reason: result };
        return { ...request, verdict: "admitted", admitted: result.arguments };
      } catch (error) {
        schemaError = `The schema of ${toolCall.name} cannot be evaluated: ${(error as Error).message.split("\n")[0]}`;
        return { ...request, verdict: "not-run", reason: schemaError };
      }
    });
    return { requests, schemaError };
  }

  /** @throws {AttemptTerminatedError} If a token limit truncated the reply and would also truncate a retry. */
  #explainMissingAnswer({ content, thinking, finishReason, inputTokens, outputTokens }: CountedResponse): string {
    const { settings, settings: { llmOutput, llmContext } } = this.provider;
    const { tools } = this.#history;
    if (finishReason === "length") {
      const isContextFull = outputTokens < llmOutput && inputTokens + outputTokens >= llmContext;
      if (isContextFull) throw createContextOverflowError(settings, true);
      const isOnlyThinking = content.trim() === "" && thinking !== "";
      if (tools.length > 0 && !isOnlyThinking) {
        return `The reply reached the bound of ${llmOutput} output tokens without a tool call`;
      }
      const reason = `The model's ${isOnlyThinking ? "thinking" : "reply"} reached the limit of ${llmOutput} ` +
        "output tokens (--llm-output raises this)";
      throw new AttemptTerminatedError({ outcome: "budget-spent", reason });
    }
    const text = tools.length > 0 ? content + thinking : content;
    if (text.trim() === "") return `The reply is empty, after ${outputTokens} tokens`;
    const hasCallInText = /[{<(]/.test(text) && tools.some(({ name }) => text.includes(name));
    return hasCallInText ? "The reply has a call written as text, which is never run" : "The reply has no tool call";
  }
}
