// The provider for Ollama's native API. Responses are untrusted input, so each is parsed with a schema.
// The main entry point of the `ollama` package reads files that a message names. The browser entry point cannot.
import { type ChatRequest as OllamaChatRequest, Ollama } from "ollama/browser";
import * as v from "valibot";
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
import type { LlmSettings } from "../../schema/llm_settings.ts";
import { optionalText, tokenCount } from "./response_schemas.ts";
import { findRemoteLocation } from "./server_address.ts";
import { type Connection, sendRequest } from "./transport.ts";

/** Older servers ignore `truncate` and `shift`, and drop old messages without a sign. */
const MIN_SERVER_VERSION = "0.12.6";

const toolCallSchema = v.object({ function: v.object({ name: optionalText, arguments: v.nullish(v.unknown(), {}) }) });
const chatSchema = v.object({
  message: v.object({
    content: optionalText,
    thinking: optionalText,
    tool_calls: v.nullish(v.array(toolCallSchema), []),
  }),
  done: v.nullish(v.boolean(), false),
  done_reason: v.nullish(v.string(), "stop"),
  prompt_eval_count: tokenCount,
  eval_count: tokenCount,
});
const versionSchema = v.object({ version: v.string() });
const statusSchema = v.object({ cloud: v.object({ disabled: v.boolean() }) });
const listSchema = v.object({
  models: v.nullish(v.array(v.object({ name: optionalText, digest: optionalText, remote_host: optionalText })), []),
});
const showSchema = v.object({
  capabilities: v.nullish(v.array(v.string()), []),
  messages: v.nullish(v.array(v.object({ role: optionalText, content: optionalText })), []),
  system: optionalText,
  template: optionalText,
  parameters: optionalText,
  remote_host: optionalText,
  details: v.nullish(v.object({ family: optionalText }), {}),
  model_info: v.nullish(v.record(v.string(), v.unknown()), {}),
});

type Endpoint = (client: Ollama, checkedFetch: typeof fetch) => Promise<unknown>;

export class OllamaClient implements ModelProvider {
  readonly url: string;
  readonly requestFields: Record<string, unknown>;
  readonly #connection: Connection;

  constructor(readonly settings: LlmSettings, connection: Connection) {
    const { llm, llmThink, llmKeepAlive, llmTemperature, llmSeed, llmContext, llmOutput } = settings;
    this.url = settings.ollamaHost!;
    this.#connection = connection;
    // Every field is explicit, because Ollama's defaults would change results, for example by dropping old messages.
    this.requestFields = {
      model: llm,
      stream: false,
      think: llmThink === "off" ? false : llmThink === "on" || llmThink,
      truncate: false,
      shift: false,
      keep_alive: llmKeepAlive,
      options: { temperature: llmTemperature, seed: llmSeed, num_ctx: llmContext, num_predict: llmOutput },
    };
  }

  async getModelInfo(): Promise<ModelInfo> {
    const { llm: model, allowCloud } = this.settings;
    // The server forwards even a metadata query about a cloud model, so a remote model is not queried unless allowed.
    const remoteLocation = findRemoteLocation(model, this.url, "ollama");
    if (remoteLocation && !allowCloud) return { remoteLocation };
    const info: ModelInfo = {};
    try {
      info.serverVersion = (await this.#query(versionSchema, (client) => client.version())).version;
      if (isOutdated(info.serverVersion)) {
        const reason = `Ollama ${info.serverVersion} drops old messages of a long conversation without a sign. ` +
          `Upgrade it to ${MIN_SERVER_VERSION} or later`;
        return { ...info, failure: { outcome: "blocked", reason } };
      }
      info.isCloudDisabled = await this.#isCloudDisabled();
      const { models } = await this.#query(listSchema, (client) => client.list());
      const listEntry = models.find(({ name }) => normalizeModelName(name) === normalizeModelName(model));
      if (listEntry?.remote_host && !allowCloud) return { ...info, remoteLocation: `on ${listEntry.remote_host}` };

      const details = await this.#query(showSchema, (client) => client.show({ model }));
      if (details.remote_host) info.remoteLocation = `on ${details.remote_host}`;
      if (details.messages.length > 0) {
        const reason = `The Modelfile of ${model} has MESSAGE entries, which the server puts before every prompt. ` +
          `The first is ${JSON.stringify(details.messages[0].content.slice(0, 80))}. ` +
          "Create the model again without them";
        info.failure = { outcome: "blocked", reason };
      }
      const architecture = String(details.model_info["general.architecture"] ?? details.details.family);
      const contextLength = details.model_info[`${architecture}.context_length`] ??
        Object.entries(details.model_info).find(([key]) => /^[^.]+\.context_length$/.test(key))?.[1];
      if (Number.isSafeInteger(contextLength) && Number(contextLength) > 0) info.contextLength = Number(contextLength);
      if (/gpt-?oss/i.test(`${architecture} ${model}`)) info.defaultThinkingLevel = "medium";
      const { capabilities, template: chatTemplate, parameters, system } = details;
      const hasSystemPrompt = system !== "";
      return { ...info, digest: listEntry?.digest, capabilities, chatTemplate, parameters, hasSystemPrompt };
    } catch (error) {
      if (!(error instanceof ProviderError)) throw error;
      const reason = info.serverVersion === undefined && error.status !== 401
        ? `No Ollama server answers at ${this.url}: ${error.description}. ` +
          "Start one with `ollama serve`, or set --ollama-host"
        : error.status === 404
        ? `The server at ${this.url} has no model ${model}. Get it with \`ollama pull ${model}\``
        : `The server at ${this.url} cannot describe ${model}: ${error.description}`;
      return { ...info, failure: { outcome: "model-unavailable", reason } };
    }
  }

  async generate({ messages, tools }: ChatRequest, signal: AbortSignal): Promise<ChatResponse> {
    const body = { ...this.requestFields, messages: messages.map(encodeMessage), tools };
    const endpoint: Endpoint = (client) => client.chat(body as OllamaChatRequest & { stream: false });
    const { message, done, done_reason, prompt_eval_count, eval_count } = await this.#send(
      chatSchema,
      endpoint,
      signal,
    );
    return {
      content: message.content,
      thinking: message.thinking,
      toolCalls: message.tool_calls.map((toolCall) => toolCall.function),
      finishReason: done ? done_reason : null,
      inputTokens: prompt_eval_count || null,
      outputTokens: eval_count || null,
    };
  }

  createMockResponse(toolCall: ModelToolCall): Response {
    return Response.json({ message: { tool_calls: [encodeToolCall(toolCall)] }, done: true });
  }

  /** Returns undefined for older servers, which lack this endpoint. The `ollama` package has no method for it. */
  #isCloudDisabled(): Promise<boolean | undefined> {
    const endpoint: Endpoint = async (_, checkedFetch) => (await checkedFetch(`${this.url}/api/status`)).json();
    return this.#query(statusSchema, endpoint).then(({ cloud }) => cloud.disabled, () => undefined);
  }

  #query<Schema extends v.GenericSchema>(schema: Schema, endpoint: Endpoint): Promise<v.InferOutput<Schema>> {
    return sendQuery(this.settings, (signal) => this.#send(schema, endpoint, signal));
  }

  /** @throws {ProviderError} */
  #send<Schema extends v.GenericSchema>(
    schema: Schema,
    endpoint: Endpoint,
    signal: AbortSignal,
  ): Promise<v.InferOutput<Schema>> {
    const callClient = (restrictedFetch: typeof fetch): Promise<unknown> =>
      endpoint(new Ollama({ host: this.url, fetch: restrictedFetch }), restrictedFetch);
    return sendRequest(this.#connection, "Ollama", schema, callClient, signal);
  }
}

/** A build from source has the version 0.0.0, and is accepted. */
function isOutdated(serverVersion: string): boolean {
  const [release = "0.0.0"] = /^\d+\.\d+\.\d+/.exec(serverVersion) ?? [];
  const order = release.split(".").map((part, index) => Number(part) - Number(MIN_SERVER_VERSION.split(".")[index]));
  return release !== "0.0.0" && (order.find(Boolean) ?? 0) < 0;
}

/** Model names are case-insensitive, and the default tag is "latest". */
function normalizeModelName(name: string): string {
  return (/:[^/]*$/.test(name) ? name : `${name}:latest`).toLowerCase();
}

function encodeMessage(message: ChatMessage): object {
  const { role, content } = message;
  if (role === "tool") return { role, content, tool_name: message.toolCall.name };
  if (role !== "assistant") return { role, content };
  return { role, content, thinking: message.thinking || undefined, tool_calls: message.toolCalls.map(encodeToolCall) };
}

function encodeToolCall(toolCall: ModelToolCall): object {
  return { function: { name: toolCall.name, arguments: toolCall.arguments } };
}
