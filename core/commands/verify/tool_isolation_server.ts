// A mock Ollama server on loopback, which records every request that it receives.

// deno-lint-ignore no-explicit-any
export type JsonBody = Record<string, any>;
/** Returns undefined to select the default response for the request's path. */
export type RequestHandler = (body: JsonBody, request: Request) => Response | undefined | Promise<Response | undefined>;

export const SCRIPTED_MODEL = "scripted";

const DEFAULT_RESPONSES: Record<string, JsonBody> = {
  "/api/version": { version: "0.0.0-scripted" },
  "/api/status": { cloud: { disabled: true } },
  "/api/tags": { models: [{ name: `${SCRIPTED_MODEL}:latest`, digest: "0".repeat(64) }] },
  "/api/show": { capabilities: ["completion", "tools"] },
};

/** Returns whether `path` is the inference endpoint of Ollama's API or of OpenAI's. */
export function isChatPath(path: string): boolean {
  return path === "/api/chat" || path.endsWith("/chat/completions");
}

export class MockOllamaServer {
  readonly requests: { path: string; body: JsonBody }[] = [];
  /** The distinct values of the Authorization header. */
  readonly authorizations = new Set<string | null>();
  readonly url: string;
  readonly #server: Deno.HttpServer<Deno.NetAddr>;
  readonly #abortController = new AbortController();

  /** Listens on a free loopback port. `handlers` is keyed by URL path, and "*" matches any other path. */
  constructor(handlers: Record<string, RequestHandler>) {
    const options = { hostname: "127.0.0.1", port: 0, onListen() {}, signal: this.#abortController.signal };
    this.#server = Deno.serve(options, async (request) => {
      const path = new URL(request.url).pathname;
      const body = JSON.parse(await request.text() || "{}");
      this.requests.push({ path, body });
      this.authorizations.add(request.headers.get("authorization"));
      return await (handlers[path] ?? handlers["*"])?.(body, request) ??
        Response.json(DEFAULT_RESPONSES[path] ?? { error: "not found" }, {
          status: DEFAULT_RESPONSES[path] ? 200 : 404,
        });
    });
    this.url = `http://127.0.0.1:${this.#server.addr.port}`;
  }

  /** The bodies of the inference requests. */
  get chatRequests(): JsonBody[] {
    return this.requests.filter(({ path }) => isChatPath(path)).map(({ body }) => body);
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#abortController.abort();
    await this.#server.finished;
  }
}

/** Returns a complete reply in Ollama's format. `overrides` replaces top-level fields. */
export function createChatResponse(message: JsonBody, overrides: JsonBody = {}): Response {
  const tokenCounts = { prompt_eval_count: 100, eval_count: 20 };
  return Response.json({
    message: { role: "assistant", content: "", ...message },
    done: true,
    done_reason: "stop",
    ...tokenCounts,
    ...overrides,
  });
}

export function createToolCallMessage(...calls: [tool: string, toolArguments: unknown][]): JsonBody {
  return {
    tool_calls: calls.map(([name, toolArguments]) => ({ function: { index: 0, name, arguments: toolArguments } })),
  };
}
