// The interface between the broker and a model server's API. Each API has one implementation in providers/.
import type { Termination } from "../../schema/outcomes.ts";
import type { LlmSettings } from "../../schema/llm_settings.ts";

const MAX_ERROR_LENGTH = 500;
/** The timeout of a metadata query, which runs no inference. */
const QUERY_TIMEOUT_SECONDS = 20;

export interface ModelProvider {
  readonly settings: LlmSettings;
  /** The server's base URL. run.json records it. */
  readonly url: string;
  /** The fields of every inference request, apart from its messages and tools. run.json records them: no secrets. */
  readonly requestFields: Record<string, unknown>;
  /** Queries the server without running inference. A failed query is reported in `failure`, not thrown. */
  getModelInfo(): Promise<ModelInfo>;
  /**
   * Sends exactly one inference request. The caller handles retries.
   * @throws {ProviderError}
   */
  generate(request: ChatRequest, signal: AbortSignal): Promise<ChatResponse>;
  /** Returns the HTTP response that the server would send for `toolCall`. The dry run feeds it to the client. */
  createMockResponse?(toolCall: ModelToolCall): Response;
}

/** A field is absent when the server did not report it. Preflight skips the checks that need an absent field. */
export interface ModelInfo {
  serverVersion?: string;
  isCloudDisabled?: boolean;
  /** Where the model runs, if not on the server itself, as a phrase such as "on https://example.com". */
  remoteLocation?: string;
  digest?: string;
  /** Preflight looks for "tools" and "thinking". */
  capabilities?: string[];
  /** The longest context that the model supports [tokens]. */
  contextLength?: number;
  /** Present if the model's thinking cannot be switched off or on, but only set to a level. */
  defaultThinkingLevel?: "medium";
  chatTemplate?: string;
  /** The model's default sampling parameters. */
  parameters?: string;
  hasSystemPrompt?: boolean;
  /** The checks that this API does not allow, each as a noun phrase. */
  unchecked?: string[];
  /** A sentence that every presentation of the run's results must show. */
  warning?: string;
  /** A provider-specific reason why the model cannot be used. */
  failure?: Termination;
}

/** A tool declaration in the function-calling format. `parameters` is a JSON Schema. */
export interface ToolSchema {
  type: "function";
  function: { name: string; description: string; parameters: object };
}

/** A tool call as the model emitted it, before validation. */
export interface ModelToolCall {
  /** Present when the API matches results to calls by ID. */
  id?: string;
  name: string;
  arguments: unknown;
}

export type ChatMessage =
  | { role: "system" | "user"; content: string }
  | { role: "assistant"; content: string; thinking: string; toolCalls: ModelToolCall[] }
  | { role: "tool"; content: string; toolCall: ModelToolCall; isCorrection: boolean };

export interface ChatRequest {
  messages: ChatMessage[];
  tools: ToolSchema[];
}

export interface ChatResponse {
  content: string;
  thinking: string;
  toolCalls: ModelToolCall[];
  /** "length" when a token limit truncated the reply, null when the reply is incomplete, and usually "stop". */
  finishReason: string | null;
  /** A count is null when the server did not report it. */
  inputTokens: number | null;
  outputTokens: number | null;
}

export type ErrorCategory =
  /** The server could not parse the model's output. */
  | "invalid-output"
  /** The conversation is longer than the context window. */
  | "context-overflow"
  /** The server rejected the request as malformed or too large. */
  | "invalid-request"
  /** The server is busy, and a later request may succeed. */
  | "overloaded"
  /** The server is unreachable or has failed. */
  | "unavailable"
  /** Either the request or the server may be the cause. */
  | "unknown";

/**
 * A failed request. `status` is the HTTP status, or null when no valid response arrived. `retryAfterSeconds` is the
 * delay that the server asked for.
 */
export class ProviderError extends Error {
  constructor(readonly status: number | null, message: string, readonly retryAfterSeconds?: number) {
    super(message.slice(0, MAX_ERROR_LENGTH));
  }

  /** The message, preceded by the HTTP status if there is one. */
  get description(): string {
    return this.status === null ? this.message : `status ${this.status}, ${this.message}`;
  }
}

export function createTimeoutError(timeoutSeconds: number): ProviderError {
  return new ProviderError(null, `no response within ${timeoutSeconds} s (--llm-timeout sets this)`);
}

/** Calls `send` with a signal that aborts at the timeout of a metadata query, and reports that as a ProviderError. */
export async function sendQuery<Result>(
  { llmTimeout }: LlmSettings,
  send: (signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  const timeoutSeconds = Math.min(QUERY_TIMEOUT_SECONDS, llmTimeout);
  const signal = AbortSignal.timeout(Math.ceil(1000 * timeoutSeconds));
  try {
    return await send(signal);
  } catch (error) {
    throw signal.aborted ? createTimeoutError(timeoutSeconds) : error;
  }
}
