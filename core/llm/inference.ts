// Obtains one reply from the model: checks the budgets, retries, and attributes a failure to the model, the plugin or
// the server.
import { isRecord } from "../base/schema.ts";
import type { Termination } from "../schema/outcomes.ts";
import { MAX_DEPTH } from "./json_schema.ts";
import { classifyError } from "./providers/classify_error.ts";
import { type ChatRequest, type ChatResponse, type ModelProvider, ProviderError } from "./providers/provider.ts";
import type { RequestTimer } from "./request_timer.ts";
import type { LlmSettings } from "../schema/llm_settings.ts";
import type { TranscriptEntry } from "./transcript.ts";
import type { UsageTracker } from "./usage_tracker.ts";

/** The delay before each retry of a request that found the server overloaded, unless it asks for a longer one. */
const BACKOFF_MILLISECONDS = [250, 1000, 3000];
/** An upper bound on the mean token length of any text. A request that cannot fit the context by it is not sent. */
const MAX_BYTES_PER_TOKEN = 32;
/** For a server that reports no token counts. JSON with numbers has shorter tokens than prose, which has about 4. */
const ESTIMATED_BYTES_PER_TOKEN = 3;
/** Contains nothing from a plugin, so its failure is the server's. */
const HEALTH_CHECK_REQUEST: ChatRequest = {
  messages: [{ role: "system", content: "Answer in one word." }, { role: "user", content: "Are you ready?" }],
  tools: [],
};

/** Ends the attempt at once, without a correction to the model. */
export class AttemptTerminatedError extends Error {
  /** If `endsRun`, each of the plugin's remaining attempts ends in the same way, without a launch. */
  constructor(readonly termination: Termination, readonly endsRun = false) {
    super(termination.reason);
  }
}

export interface InferenceContext {
  provider: ModelProvider;
  usageTracker: UsageTracker;
  timer: RequestTimer;
  /** The transcript, to which failed requests and health checks are appended. */
  entries: TranscriptEntry[];
  /** The number of control steps taken so far. */
  step: number;
}

/** A response whose token counts are known. `estimated` is true if the server did not report both. */
export type CountedResponse = ChatResponse & { inputTokens: number; outputTokens: number; estimated?: true };

export function createContextOverflowError(settings: LlmSettings, isServerLimit: boolean): AttemptTerminatedError {
  const { llmContext, llmApi, isContextAtModelLimit } = settings;
  const limit = isContextAtModelLimit
    ? `the context of ${llmContext} tokens, which is the most that the model supports`
    : isServerLimit && llmApi === "openai"
    ? "the context that the server is configured with"
    : `the context of ${llmContext} tokens (--llm-context raises this)`;
  return new AttemptTerminatedError({ outcome: "budget-spent", reason: `The conversation exceeds ${limit}` });
}

/**
 * Returns the response, or the server's message if it could not parse the model's output. Only these two results are
 * charged to the budgets, so a server failure costs the plugin nothing.
 * @throws {AttemptTerminatedError}
 */
export async function runInference(
  context: InferenceContext,
  request: ChatRequest,
): Promise<{ response: CountedResponse; seconds: number } | { parseError: string }> {
  const { provider: { settings }, usageTracker } = context;
  const budgetMessage = usageTracker.describeExhaustedBudget();
  if (budgetMessage) throw new AttemptTerminatedError({ outcome: "budget-spent", reason: budgetMessage });
  if (JSON.stringify(request).length > settings.llmContext * MAX_BYTES_PER_TOKEN) {
    throw createContextOverflowError(settings, false);
  }
  // The request is charged before it is sent, so that concurrent attempts cannot exceed the run's request budget.
  usageTracker.addUsage({ requests: 1, tokens: 0, seconds: 0 });
  const { result, seconds, chargedSeconds } = await sendWithRetries(context, request).catch((error) => {
    usageTracker.addUsage({ requests: -1, tokens: 0, seconds: 0 });
    throw error;
  });
  const chargeTokens = (tokens: number): void =>
    usageTracker.addUsage({ requests: 0, tokens, seconds: chargedSeconds });
  if (result instanceof ProviderError) {
    chargeTokens(settings.llmOutput);
    return { parseError: result.message };
  }
  const toolCalls = result.toolCalls.map((call) => ({ ...call, arguments: truncateNesting(call.arguments) }));
  const response = countTokens(request, { ...result, toolCalls });
  // An incomplete reply does not show how much was generated, so it is charged the maximum output length.
  chargeTokens(response.finishReason === null ? settings.llmOutput : response.inputTokens + response.outputTokens);
  return { response, seconds };
}

/** Estimates the counts that the server did not report, so that the token budgets still apply. */
function countTokens(request: ChatRequest, response: ChatResponse): CountedResponse {
  const { content, thinking, toolCalls, inputTokens, outputTokens } = response;
  const estimate = (text: string): number =>
    Math.ceil(new TextEncoder().encode(text).length / ESTIMATED_BYTES_PER_TOKEN);
  return {
    ...response,
    inputTokens: inputTokens ?? estimate(JSON.stringify(request)),
    outputTokens: outputTokens ?? estimate(content + thinking + toolCalls.map((call) => JSON.stringify(call)).join("")),
    ...(inputTokens === null || outputTokens === null) && { estimated: true },
  };
}

type TimedResult = { result: ChatResponse | ProviderError; seconds: number; chargedSeconds: number };

/**
 * Returns a response, or an error that the model's output caused.
 * @throws {AttemptTerminatedError}
 */
async function sendWithRetries(context: InferenceContext, request: ChatRequest): Promise<TimedResult> {
  const { provider: { settings }, entries, step } = context;
  for (let retryCount = 0;; retryCount++) {
    const timedResult = await sendTimedRequest(context, request);
    const { result, seconds } = timedResult;
    if (!(result instanceof ProviderError)) return timedResult;
    entries.push({ type: "error", step, seconds, status: result.status, text: result.message });
    const category = classifyError(result);
    // Each of a server's output parsers has its own messages. If the server is healthy, an unknown one is a parser's.
    if (category === "invalid-output" || (category === "unknown" && await checkServerHealth(context))) {
      return timedResult;
    }
    if (category === "context-overflow") throw createContextOverflowError(settings, true);
    if (category === "invalid-request") {
      const reason = `The model server rejected the plugin's request: ${result.description}`;
      throw new AttemptTerminatedError({ outcome: "crashed", reason });
    }
    const { retryAfterSeconds = 0 } = result;
    const isDelayTooLong = retryAfterSeconds > settings.llmTimeout;
    if (category !== "overloaded" || retryCount === BACKOFF_MILLISECONDS.length || isDelayTooLong) {
      const suffix = isDelayTooLong
        ? `. It asks for a delay of ${Math.ceil(retryAfterSeconds)} s, which is more than --llm-timeout`
        : "";
      const reason = `The model server failed: ${result.description}${suffix}`;
      throw new AttemptTerminatedError({ outcome: "model-unavailable", reason });
    }
    const delay = Math.max(BACKOFF_MILLISECONDS[retryCount], 1000 * retryAfterSeconds);
    await new Promise((resolve) => setTimeout(resolve, delay));
  }
}

async function checkServerHealth(context: InferenceContext): Promise<boolean> {
  const { result, seconds } = await sendTimedRequest(context, HEALTH_CHECK_REQUEST);
  const passed = !(result instanceof ProviderError);
  context.entries.push({ type: "control", step: context.step, seconds, passed });
  return passed;
}

async function sendTimedRequest({ provider, timer }: InferenceContext, request: ChatRequest): Promise<TimedResult> {
  const { llmTimeout } = provider.settings;
  const { result, ...times } = await timer.timeRequest(llmTimeout, (signal) => provider.generate(request, signal));
  if (result instanceof Error && !(result instanceof ProviderError)) throw result;
  return { result, ...times };
}

/** Replaces each array or object that is nested more than `remainingDepth` levels deep with an ellipsis. */
function truncateNesting(value: unknown, remainingDepth: number = MAX_DEPTH): unknown {
  if (!Array.isArray(value) && !isRecord(value)) return value;
  if (remainingDepth === 0) return "…";
  const truncateChild = (child: unknown): unknown => truncateNesting(child, remainingDepth - 1);
  if (Array.isArray(value)) return value.map(truncateChild);
  return Object.fromEntries(Object.entries(value).map(([key, child]) => [key, truncateChild(child)]));
}
