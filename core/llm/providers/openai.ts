// The provider for OpenAI's Chat Completions API, which llama.cpp, vLLM, Ollama and most hosted services also serve.
// Responses are untrusted input, so each is parsed with a schema.
import OpenAI from "openai";
import * as v from "valibot";
import { formatSuggestion } from "../../base/suggest.ts";
import type { LlmSettings } from "../../schema/llm_settings.ts";
import {
  type ChatMessage,
  type ChatRequest,
  type ChatResponse,
  type ModelInfo,
  type ModelProvider,
  type ModelToolCall,
  ProviderError,
  sendQuery,
} from "./provider.ts";
import { optionalText, tokenCount } from "./response_schemas.ts";
import { findRemoteLocation } from "./server_address.ts";
import { type Connection, sendRequest } from "./transport.ts";

const toolCallSchema = v.object({
  id: optionalText,
  function: v.object({ name: optionalText, arguments: v.nullish(v.unknown(), "") }),
});
const choiceSchema = v.object({
  message: v.object({
    content: optionalText,
    refusal: optionalText,
    reasoning: optionalText,
    reasoning_content: optionalText,
    tool_calls: v.nullish(v.array(toolCallSchema), []),
  }),
  finish_reason: optionalText,
});
const completionSchema = v.object({
  choices: v.looseTuple([choiceSchema]),
  usage: v.nullish(v.object({ prompt_tokens: tokenCount, completion_tokens: tokenCount }), {}),
});
const listSchema = v.object({
  data: v.nullable(
    v.array(v.object({ id: v.string(), aliases: v.nullish(v.array(v.string()), []), max_model_len: tokenCount })),
    [],
  ),
});

export class OpenAiClient implements ModelProvider {
  readonly url: string;
  readonly requestFields: Record<string, unknown>;
  readonly #connection: Connection;

  constructor(readonly settings: LlmSettings, connection: Connection) {
    const { llm, llmThink, llmTemperature, llmSeed, llmOutput } = settings;
    this.url = settings.llmUrl!;
    this.#connection = connection;
    // OpenAI's reasoning models reject `max_tokens`, and some other servers ignore its successor.
    const isOpenAiService = /\.openai(\.azure)?\.com$/.test(new URL(this.url).hostname);
    this.requestFields = {
      model: llm,
      stream: false,
      temperature: llmTemperature,
      seed: llmSeed,
      [isOpenAiService ? "max_completion_tokens" : "max_tokens"]: llmOutput,
      // No value that disables thinking is accepted by all servers.
      ...llmThink !== "off" && { reasoning_effort: llmThink === "on" ? "medium" : llmThink },
    };
  }

  async getModelInfo(): Promise<ModelInfo> {
    const { llm: model, allowCloud } = this.settings;
    const remoteLocation = findRemoteLocation(model, this.url, "openai");
    const unchecked = ["built-in instructions", "tool support", "model digest", "forwarding to another host"];
    unchecked.push("thinking level", "truncation of long prompts");
    const info = { remoteLocation, unchecked };
    if (remoteLocation && !allowCloud) return info;
    const fail = (reason: string): ModelInfo => ({ ...info, failure: { outcome: "model-unavailable", reason } });
    try {
      const listModels = async (client: OpenAI): Promise<unknown> => (await client.models.list().asResponse()).json();
      const { data } = await sendQuery(this.settings, (signal) => this.#send(listSchema, listModels, signal));
      const entry = data.find(({ id, aliases }) =>
        [id, ...aliases].some((name) => [model, `${model}:latest`, `models/${model}`].includes(name))
      );
      if (entry) return { ...info, contextLength: entry.max_model_len || undefined };
      const suggestion = data.length > 0 ? `. ${formatSuggestion(model, data.map(({ id }) => id))}` : "";
      return fail(`The server at ${this.url} has no model ${model}${suggestion}`);
    } catch (error) {
      if (!(error instanceof ProviderError)) throw error;
      if (error.status === null) {
        return fail(`No OpenAI-compatible server answers at ${this.url}: ${error.description}. Check --llm-url`);
      }
      if (error.status === 401) return fail(`The server at ${this.url} answered with ${error.description}`);
      // Some servers have no list of models, and some keys may run inference but not read that list.
      return { ...info, unchecked: [...unchecked, `model name (the list of models gave status ${error.status})`] };
    }
  }

  async generate({ messages, tools }: ChatRequest, signal: AbortSignal): Promise<ChatResponse> {
    const body = { ...this.requestFields, messages: messages.map(encodeMessage), ...tools.length > 0 && { tools } };
    const { choices: [{ message, finish_reason }], usage } = await this.#send(
      completionSchema,
      (client) => client.chat.completions.create(body as OpenAI.ChatCompletionCreateParamsNonStreaming),
      signal,
    );
    return {
      content: message.content || message.refusal,
      thinking: message.reasoning_content || message.reasoning,
      toolCalls: message.tool_calls.map(({ id, function: { name, arguments: rawArguments } }, index) => ({
        id: id || `call_${messages.length}_${index}`,
        name,
        arguments: decodeArguments(rawArguments),
      })),
      finishReason: finish_reason === "tool_calls" ? "stop" : finish_reason || null,
      inputTokens: usage.prompt_tokens || null,
      outputTokens: usage.completion_tokens || null,
    };
  }

  createMockResponse(toolCall: ModelToolCall): Response {
    return Response.json({ choices: [{ message: { tool_calls: [encodeToolCall(toolCall)] }, finish_reason: "stop" }] });
  }

  #send<Schema extends v.GenericSchema>(
    schema: Schema,
    endpoint: (client: OpenAI) => Promise<unknown>,
    signal: AbortSignal,
  ): Promise<v.InferOutput<Schema>> {
    // The broker retries and times out requests, and the transport adds the key.
    const options = {
      baseURL: this.url,
      apiKey: "unused",
      maxRetries: 0,
      timeout: 2 ** 31 - 1,
      logLevel: "off",
    } as const;
    return sendRequest(
      this.#connection,
      "OpenAI",
      schema,
      (fetch) => endpoint(new OpenAI({ ...options, fetch })),
      signal,
    );
  }
}

/** Returns invalid JSON unchanged, so that the contract rejects it and the transcript shows it. */
function decodeArguments(rawArguments: unknown): unknown {
  if (typeof rawArguments !== "string") return rawArguments;
  try {
    return JSON.parse(rawArguments.trim() || "{}");
  } catch {
    return rawArguments;
  }
}

function encodeMessage(message: ChatMessage): object {
  const { role, content } = message;
  if (role === "tool") return { role, content, tool_call_id: message.toolCall.id };
  if (role !== "assistant" || message.toolCalls.length === 0) return { role, content };
  return { role, content, tool_calls: message.toolCalls.map(encodeToolCall) };
}

function encodeToolCall({ id, name, arguments: toolArguments }: ModelToolCall): object {
  return { id, type: "function", function: { name, arguments: JSON.stringify(toolArguments) } };
}
