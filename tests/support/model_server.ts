// Helpers for tests that use a mock model server on loopback. None of them has a default host.
import { Command } from "commander";
import { addLlmOptions } from "../../core/cli/llm_options.ts";
import {
  createChatResponse,
  createToolCallMessage,
  type JsonBody,
  MockOllamaServer,
  type RequestHandler,
} from "../../core/commands/verify/tool_isolation_server.ts";
import type { LlmSettings } from "../../core/schema/llm_settings.ts";

export { createChatResponse, createToolCallMessage, type JsonBody, MockOllamaServer, type RequestHandler };

/** A point that the SO-101 can reach. */
export const LEFT_GOAL = { x: 0.18, y: 0.08, z: 0.2 };

/** Returns a handler whose reply is one tool call. */
export const respondWithToolCall = (tool: string, toolArguments: unknown = {}) => () =>
  createChatResponse(createToolCallMessage([tool, toolArguments]));

/** Returns a handler that responds with an HTTP error. */
export const respondWithError = (status: number, error: string) => () => Response.json({ error }, { status });

/** Returns a handler that calls each of `handlers` once, in order, and then repeats the last. */
export function respondInSequence(...handlers: RequestHandler[]): RequestHandler {
  return (...args) => (handlers.length > 1 ? handlers.shift()! : handlers[0])(...args);
}

/** Starts a server that responds to inference requests with `handlers` in sequence. */
export function startMockServer(...handlers: RequestHandler[]) {
  return new MockOllamaServer({ "/api/chat": respondInSequence(...handlers) });
}

/** Like `startMockServer`, for OpenAI's API. A reply in Ollama's format is translated, so one handler serves both. */
export function startOpenAiServer(...handlers: RequestHandler[]) {
  const respond = respondInSequence(...handlers);
  const server = new MockOllamaServer({
    "/v1/models": () => Response.json({ object: "list", data: [{ id: "scripted" }, { id: "other" }] }),
    "/v1/chat/completions": async (body, request) => {
      const response = await respond(body, request);
      if (response?.headers.get("content-type") !== "application/json") return response;
      const { status, headers } = response;
      return Response.json(translateToOpenAi(await response.json()), { status, headers });
    },
  });
  return Object.assign(server, { url: `${server.url}/v1` });
}

function translateToOpenAi(body: JsonBody): JsonBody {
  const { error, message, done, done_reason, prompt_eval_count, eval_count } = body;
  if (error !== undefined) return { error: { message: error, type: "error", code: null } };
  if (!message) return body;
  const toolCalls = message.tool_calls?.map(({ function: call }: JsonBody, index: number) => ({
    id: `id-${index}`,
    type: "function",
    function: { name: call.name, arguments: JSON.stringify(call.arguments) },
  }));
  return {
    choices: [{
      message: { content: message.content || null, reasoning_content: message.thinking, tool_calls: toolCalls },
      finish_reason: !done ? null : toolCalls && done_reason === "stop" ? "tool_calls" : done_reason,
    }],
    usage: { prompt_tokens: prompt_eval_count, completion_tokens: eval_count },
  };
}

export function getServerFlags({ url }: { url: string }) {
  return ["--llm", "scripted", url.endsWith("/v1") ? "--llm-url" : "--ollama-host", url];
}

/** Parses `flags` as the command line does, so that the settings have the real defaults. */
export function createLlmSettings(server: { url: string }, ...flags: string[]) {
  const command = addLlmOptions(new Command());
  const serverFlags = getServerFlags(server).slice(flags.includes("--llm") ? 2 : 0);
  const options = command.parse([...serverFlags, ...flags], { from: "user" }).opts<LlmSettings>();
  return { ...options, llmApi: options.llmUrl ? "openai" as const : "ollama" as const };
}

/** Returns an SO-101 suite with one scenario for each name. All have the same goal point. */
export function createReachSuite(...names: string[]) {
  return {
    scene: "so101-reach",
    scenarios: names.map((name) => ({ name, goal: { point: Object.values(LEFT_GOAL) } })),
  };
}

/** Returns the files of an agent with one tool, `push`. Its system prompt is `name`, and its `start` runs `body`. */
export function createAgentFiles(name: string, body: string) {
  return {
    [`${name}/plugin.json`]: { needs: { llm: true } },
    [`${name}/controller.js`]: `export default async function start({ llm, goal, giveUp }) {
      const tools = [{ name: "push", description: "Pushes.", parameters: { torque: { type: "number", maximum: 8 } } }];
      const conversation = { system: "${name}", tools, message: "Go." };
      ${body}
    }`,
  };
}
