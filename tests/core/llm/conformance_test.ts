// The conformance list: replies of real servers. A mock server of each API sends each over HTTP to a real session.
import assert from "node:assert/strict";
import { loadProviderFactory } from "../../../core/llm/providers/registry.ts";
import { Session } from "../../../core/llm/session.ts";
import { UsageTracker } from "../../../core/llm/usage_tracker.ts";
import { countRequests, measureTraffic } from "../../../core/llm/write_transcript.ts";
import {
  createChatResponse,
  createLlmSettings,
  createToolCallMessage,
  type JsonBody,
  LEFT_GOAL,
  type RequestHandler,
  respondWithError,
  respondWithToolCall,
  startMockServer,
  startOpenAiServer,
} from "../../support/model_server.ts";

const API_KEY = "sk-test/0123456789";
const COORDINATE = { type: "number", minimum: -0.6, maximum: 0.6 };
const CONVERSATION = {
  system: "You move an arm.",
  tools: [
    {
      name: "move_to",
      description: "Moves.",
      parameters: { x: COORDINATE, y: COORDINATE, z: COORDINATE },
      metadata: { schema_version: 1 },
    },
    { name: "done", description: "Ends." },
  ],
  message: "Go left.",
};
const EXPECTED_CALL = { tool: "move_to", arguments: { schema_version: 1, ...LEFT_GOAL } };
const validCall = respondWithToolCall("move_to", LEFT_GOAL);
const respondWithMessage = (message: JsonBody, overrides?: JsonBody) => () => createChatResponse(message, overrides);

await defineConformanceTests("ollama", startMockServer);
await defineConformanceTests("openai", startOpenAiServer);

async function defineConformanceTests(api: "ollama" | "openai", startServer: typeof startMockServer) {
  const createProvider = await loadProviderFactory(api, API_KEY);
  const defineTest = (name: string, run: () => Promise<void>) => Deno.test(`${api}: ${name}`, run);

  function createSession(server: { url: string }, flags = "") {
    const usageTracker = new UsageTracker({ requests: 30, tokens: 1e6, seconds: 600 });
    return new Session(createProvider(createLlmSettings(server, ...flags.split(" ").filter(Boolean))), usageTracker);
  }

  /** `counts` is [inference requests, tool requests, admitted calls]. `lastMessage` is the last one sent to the model. */
  async function runConversation(flags: string, ...handlers: RequestHandler[]) {
    await using server = startServer(...handlers);
    const session = createSession(server, flags);
    const result: JsonBody = await session.handleRequest(CONVERSATION, 0);
    const counts = Object.values(countRequests(session.entries));
    assert.equal(counts[0], server.chatRequests.length);
    const requests = session.entries.flatMap((entry) => entry.type === "reply" ? entry.requests : []);
    return {
      result,
      counts,
      requests,
      session,
      server,
      chats: server.chatRequests,
      lastMessage: server.chatRequests.at(-1)?.messages.at(-1),
    };
  }

  /** Asserts that the reply ends the attempt without retries, and that with retries it gets `reason` as a correction. */
  async function assertCorrected(
    invalidReply: RequestHandler,
    outcome: string,
    reason: RegExp,
    toolRequestCount: number,
  ) {
    const withoutRetry = await runConversation("--retries 0", invalidReply, validCall);
    assert.deepEqual([withoutRetry.result.outcome, withoutRetry.counts], [outcome, [1, toolRequestCount, 0]]);
    assert.match(withoutRetry.result.reason, reason);
    const corrected = await runConversation("", invalidReply, validCall);
    assert.deepEqual([corrected.result, corrected.counts], [EXPECTED_CALL, [2, toolRequestCount + 1, 1]]);
    assert.match(corrected.lastMessage.content, reason);
    return corrected;
  }

  defineTest('"schema_version": "1" is rejected under strict, and admitted and recorded under normalize', async () => {
    const rawArguments = { schema_version: "1", ...LEFT_GOAL };
    const strict = await runConversation("--contract strict --retries 0", respondWithToolCall("move_to", rawArguments));
    assert.deepEqual([strict.result.outcome, strict.counts], ["tool-rejected", [1, 1, 0]]);
    const normalize = await runConversation("--contract normalize", respondWithToolCall("move_to", rawArguments));
    assert.deepEqual(normalize.result, EXPECTED_CALL);
    assert.deepEqual(normalize.requests, [{
      tool: "move_to",
      arguments: rawArguments,
      verdict: "admitted",
      admitted: EXPECTED_CALL.arguments,
    }]);
  });

  defineTest('"x": "0.18" is rejected with a correction, and normalize admits it', async () => {
    const stringArgument = respondWithToolCall("move_to", { ...LEFT_GOAL, x: "0.18" });
    const { lastMessage } = await assertCorrected(
      stringArgument,
      "tool-rejected",
      /x must be a number .* not the string "0.18"/,
      1,
    );
    assert.deepEqual([lastMessage.role, lastMessage.tool_name ?? lastMessage.tool_call_id], [
      "tool",
      api === "ollama" ? "move_to" : "id-0",
    ]);
    const normalized = await runConversation(
      "--contract normalize",
      respondWithToolCall("move_to", { ...EXPECTED_CALL.arguments, x: "0.18" }),
    );
    assert.deepEqual(normalized.result, EXPECTED_CALL);
  });

  defineTest('"", "1e999", "18cm" and null are never numbers', async () => {
    for (const x of ["", "1e999", "18cm", null]) {
      const { result } = await runConversation(
        "--contract normalize --retries 0",
        respondWithToolCall("move_to", { ...EXPECTED_CALL.arguments, x }),
      );
      assert.equal(result.outcome, "tool-rejected", String(x));
    }
  });

  defineTest("a value out of range is rejected with a correction, and is not clamped", async () => {
    await assertCorrected(
      respondWithToolCall("move_to", { ...LEFT_GOAL, z: 20 }),
      "tool-rejected",
      /from -0.6 to 0.6, not 20/,
      1,
    );
  });

  defineTest("a tool that was not declared is rejected and recorded", async () => {
    const { requests } = await assertCorrected(
      respondWithToolCall("shell", { command: "ls" }),
      "tool-rejected",
      /no tool "shell"/,
      1,
    );
    assert.deepEqual([requests[0].tool, requests[0].arguments, requests[0].verdict], [
      "shell",
      { command: "ls" },
      "rejected",
    ]);
  });

  defineTest("a call as JSON or XML, in content or in thinking, is never executed", async () => {
    const json = JSON.stringify({ name: "move_to", arguments: LEFT_GOAL });
    const xml = "<tool_call><function=move_to><parameter=x>0.18</parameter></function></tool_call>";
    for (const message of [{ content: json }, { content: xml }, { thinking: json }, { thinking: xml }]) {
      await assertCorrected(respondWithMessage(message), "no-tool-call", /written as text/, 0);
    }
  });

  defineTest("the reason for a truncated reply names the limit that truncated it", async () => {
    const truncated = { done_reason: "length", eval_count: 512 };
    const onlyThinking = await runConversation("", respondWithMessage({ thinking: "Hmm" }, truncated));
    assert.deepEqual([onlyThinking.result.outcome, onlyThinking.counts], ["budget-spent", [1, 0, 0]]);
    assert.match(onlyThinking.result.reason, /512 output tokens \(--llm-output/);
    // The server withholds an incomplete tool call, so the content can be empty.
    for (const content of ["Well", ""]) {
      await assertCorrected(respondWithMessage({ content }, truncated), "no-tool-call", /512 output tokens/, 0);
    }
    const contextFull = await runConversation(
      "",
      respondWithMessage({ content: "W" }, { ...truncated, prompt_eval_count: 8180, eval_count: 13 }),
    );
    assert.match(contextFull.result.reason, api === "ollama" ? /context of 8192 tokens/ : /context that the server/);
  });

  defineTest("an empty reply that used output tokens gets a correction", async () => {
    await assertCorrected(respondWithMessage({}), "no-tool-call", /empty, after 20 tokens/, 0);
  });

  defineTest("nothing is dispatched from a reply without done: true", async () => {
    for (const done of [false, undefined]) {
      await assertCorrected(
        respondWithMessage(createToolCallMessage(["done", {}]), { done }),
        "no-tool-call",
        /broke off/,
        1,
      );
    }
  });

  defineTest('of several calls the first runs, and the others get a "Not run" result', async () => {
    await using server = startServer(
      respondWithMessage(createToolCallMessage(["move_to", LEFT_GOAL], ["done", {}], ["move_to", LEFT_GOAL])),
      respondWithToolCall("done"),
    );
    const session = createSession(server);
    assert.deepEqual(await session.handleRequest(CONVERSATION, 0), EXPECTED_CALL);
    assert.deepEqual(await session.handleRequest({ result: "Moved." }, 9), { tool: "done", arguments: {} });
    const results = server.chatRequests[1].messages.slice(3).map((message: JsonBody) =>
      `${message.tool_name ?? message.tool_call_id} ${message.content.slice(0, 7)}`
    );
    assert.deepEqual(
      results,
      api === "ollama"
        ? ["move_to Moved.", "done Not run", "move_to Not run"]
        : ["id-0 Moved.", "id-1 Not run", "id-2 Not run"],
    );
    assert.deepEqual(countRequests(session.entries), { inferenceRequests: 2, toolRequests: 4, toolCalls: 2 });
  });

  defineTest(
    "a 500 from the tool-call parser is the model's fault, and is retried only with a changed conversation",
    async () => {
      for (
        const error of [
          "XML syntax error on line 8: element <function> closed by </parameter>",
          "expected element type <function> but have <parameter>",
          "error parsing tool call: raw='the runner is out of memory', err=invalid character 't'",
          "invalid character '<' looking for beginning of value",
          "EOF",
          'llama-server returned invalid tool call arguments for "move_to": unexpected end of JSON input',
          "tool 'move' not found",
          "incomplete GLM tool call: missing </tool_call>",
          "Failed to parse input at pos 12",
          "prediction aborted, token repeat limit reached",
        ]
      ) {
        const { chats } = await assertCorrected(
          respondWithError(500, error),
          "no-tool-call",
          /what the model wrote/,
          0,
        );
        assert.deepEqual(chats.map(({ messages }) => messages.length), [2, 3]);
      }
    },
  );

  defineTest(
    "a crashed runner, a timeout and a refused connection are model-unavailable, and cost no budget",
    async () => {
      const neverFinish: RequestHandler = () => new Response(new ReadableStream());
      const cases: [string, RequestHandler, RegExp][] = [
        ["", respondWithError(500, "model runner has unexpectedly stopped"), /status 500, model runner/],
        ["", respondWithError(500, "an error was encountered while running the model: unexpected EOF"), /status 500/],
        ["", respondWithError(400, "scripted does not support tools"), /status 400/],
        ["", respondWithError(404, "model 'scripted' not found"), /status 404/],
        ["--llm-timeout 1", neverFinish, /no response within 1 s/],
        ["", () => new Response("<h1>Bad gateway</h1>", { status: 502 }), /status 502, <h1>/],
        ["", () => new Response("<h1>Hello</h1>"), /not in \w+'s format/],
        ["", () => Response.json({ done: true }), /not in \w+'s format/],
        ["", () => new Response(" ".repeat(9 << 20)), /larger than 8 MB/],
        ["", (_, { url }) => Response.redirect(url, 307), /redirect/],
      ];
      for (const [flags, handler, reason] of cases) {
        const { result, counts, session } = await runConversation(flags, handler, validCall);
        assert.deepEqual([result.outcome, counts, session.usageTracker.usage.requests], [
          "model-unavailable",
          [1, 0, 0],
          0,
        ]);
        assert.match(result.reason, reason);
      }
      const closedServer = startServer(validCall);
      await closedServer[Symbol.asyncDispose]();
      const result: JsonBody = await createSession(closedServer).handleRequest(CONVERSATION, 0);
      assert.equal(result.outcome, "model-unavailable");
      assert.match(result.reason, /Connection refused/);
    },
  );

  defineTest(
    "a request that gets status 503 is retried three times, with increasing delays or after Retry-After",
    async () => {
      using cleanup = new DisposableStack();
      const originalSetTimeout = cleanup.adopt(setTimeout, (original) => globalThis.setTimeout = original);
      const delays: number[] = [];
      globalThis.setTimeout = ((callback: () => void, delay: number) => {
        // The OpenAI client sets a timeout that never expires.
        if (delay > 1e9) return originalSetTimeout(callback, delay);
        delays.push(delay);
        callback();
      }) as never;
      const overloaded = respondWithError(503, "server busy, please try again");
      const recovered = await runConversation("--retries 0", overloaded, validCall);
      assert.deepEqual([recovered.result, recovered.counts], [EXPECTED_CALL, [2, 1, 1]]);
      const exhausted = await runConversation("", overloaded);
      assert.deepEqual([exhausted.result.outcome, exhausted.counts], ["model-unavailable", [4, 0, 0]]);
      assert.deepEqual(delays.splice(0), [250, 250, 1000, 3000]);
      const delayBy = (header: string) => () =>
        new Response("Slow down", { status: 429, headers: { "retry-after": header } });
      const delayed = await runConversation(
        "",
        delayBy("7"),
        delayBy(new Date(Date.now() + 1e5).toUTCString()),
        validCall,
      );
      assert.deepEqual([delayed.result, delays[0], delays[1] > 5e4 && delays[1] <= 1e5], [EXPECTED_CALL, 7000, true]);
      assert.match(
        (await runConversation("", delayBy("3600"))).result.reason,
        /3600 s, which is more than --llm-timeout/,
      );
    },
  );

  defineTest(
    "a conversation that is too long names the context size, and one that cannot fit is not sent",
    async () => {
      const { result } = await runConversation(
        "",
        respondWithError(400, "the input length exceeds the context length"),
      );
      assert.equal(result.outcome, "budget-spent");
      assert.match(
        result.reason,
        api === "ollama" ? /context of 8192 tokens \(--llm-context/ : /context that the server/,
      );
      await using server = startServer(validCall);
      const unsent = await createSession(server).handleRequest({ ...CONVERSATION, message: "x".repeat(1 << 20) }, 0);
      assert.match(Object.values(unsent).join(), /^budget-spent,.*context of 8192 tokens \(--llm-context/);
      assert.equal(server.chatRequests.length, 0);
    },
  );

  defineTest(
    "a rejected request is the plugin's fault, and an unknown 500 from a healthy server is the model's",
    async () => {
      const unknownError = respondWithError(500, "a message that no rule knows");
      const getOutcomeAndRequestCount = async (...handlers: RequestHandler[]) => {
        const { result, counts } = await runConversation("", ...handlers);
        return [result.outcome ?? result.tool, counts[0]];
      };
      assert.deepEqual(await getOutcomeAndRequestCount(respondWithError(400, "invalid tool")), ["crashed", 1]);
      assert.deepEqual(await getOutcomeAndRequestCount(respondWithError(500, "template: index out of range")), [
        "crashed",
        1,
      ]);
      const failWithTools: RequestHandler = ({ tools }) =>
        tools?.length ? unknownError() : createChatResponse({ content: "Yes" });
      assert.deepEqual(await getOutcomeAndRequestCount(failWithTools), ["no-tool-call", 6]);
      assert.deepEqual(
        await getOutcomeAndRequestCount(unknownError, respondWithMessage({ content: "Yes" }), validCall),
        [
          "move_to",
          3,
        ],
      );
      assert.deepEqual(await getOutcomeAndRequestCount(unknownError), ["model-unavailable", 2]);
    },
  );

  defineTest("--retries limits consecutive invalid replies, not their total", async () => {
    const invalidReply = respondWithToolCall("move_to");
    const { result, counts } = await runConversation("", invalidReply, respondWithMessage({}), invalidReply, validCall);
    assert.deepEqual([result.outcome, counts], ["tool-rejected", [3, 2, 0]]);
    await using server = startServer(invalidReply, invalidReply, validCall, invalidReply, invalidReply, validCall);
    const session = createSession(server);
    assert.deepEqual([await session.handleRequest(CONVERSATION, 0), await session.handleRequest({ result: "" }, 1)], [
      EXPECTED_CALL,
      EXPECTED_CALL,
    ]);
  });

  defineTest(
    "arguments of any shape are rejected, recorded, and sent back in a form that the server accepts",
    async () => {
      const message = `{"tool_calls":[{"function":{"name":"move_to","arguments":${"[".repeat(1e5)}${
        "]".repeat(1e5)
      }}}]}`;
      const deeplyNested = () =>
        new Response(`{"done":true,"message":${message},"choices":[{"finish_reason":"stop","message":${message}}]}`);
      for (const invalidReply of [respondWithToolCall("move_to", JSON.stringify(LEFT_GOAL)), deeplyNested]) {
        const { chats, session } = await assertCorrected(invalidReply, "tool-rejected", /must be an object/, 1);
        assert.deepEqual(chats[1].messages[2].tool_calls[0].function.arguments, api === "ollama" ? {} : "{}");
        assert.ok(JSON.stringify(session.entries, null, 2).length < 10_000);
      }
    },
  );

  defineTest("a plugin's invalid request ends its attempt, names the key, and sends nothing", async () => {
    await using server = startServer(validCall);
    const createRequestWithTool = (overrides: object) => ({
      ...CONVERSATION,
      tools: [{ name: "a", description: "", ...overrides }],
    });
    const cases: [unknown, RegExp][] = [
      [undefined, /expected an object/],
      [{ result: "Early." }, /llm.reply before llm.begin/],
      [{ result: null }, /result: .*string/],
      [{ ...CONVERSATION, system: " " }, /system: expected a non-blank string/],
      [{ ...CONVERSATION, tools: [] }, /at least one tool/],
      [{ ...CONVERSATION, tools: [CONVERSATION.tools[1], CONVERSATION.tools[1]] }, /tool names must be unique/],
      [{ ...CONVERSATION, images: ["photo.png"] }, /unknown key "images"/],
      [createRequestWithTool({ name: "move to" }), /tools.0.name: expected a name/],
      [
        createRequestWithTool({ parameters: { x: { type: "number", min: 0 } } }),
        /tools.0.parameters.x.min: unknown key/,
      ],
      [createRequestWithTool({ parameters: { x: { type: "list" } } }), /tools.0.parameters.x.type/],
      [createRequestWithTool({ parameters: { type: "array" } }), /the type "object"/],
      [createRequestWithTool({ parameters: { x: { type: "array", items: { type: "float" } } } }), /x.items.type/],
      [createRequestWithTool({ parameters: { x: { type: "array", items: { pattern: "(a)\\1" } } } }), /RE2/],
      [
        createRequestWithTool({ parameters: { type: "object", anyOf: Array(65).fill({ pattern: "a" }) } }),
        /64 patterns/,
      ],
      [{ ask: { ...CONVERSATION } }, /ask.tools: unknown key/],
      [createRequestWithTool({ parameters: { x: { type: "number", enum: ["a"] } } }), /only a string/],
      [createRequestWithTool({ parameters: { x: { type: "string", maximum: 1 } } }), /only a number/],
      [
        createRequestWithTool({ parameters: { x: { type: "number", minimum: 2, maximum: 1 } } }),
        /greater than maximum/,
      ],
      [createRequestWithTool({ parameters: { x: COORDINATE }, metadata: { x: 1 } }), /both a parameter and metadata/],
    ];
    for (const [request, reason] of cases) {
      const result: JsonBody = await createSession(server).handleRequest(request, 0);
      assert.equal(result.outcome, "crashed");
      assert.match(result.reason, reason);
    }
    assert.deepEqual(server.requests, []);
  });

  defineTest("a server that reports no token counts is charged an estimate, so the token budget applies", async () => {
    const noCounts = { prompt_eval_count: undefined, eval_count: undefined };
    await using server = startServer(respondWithMessage(createToolCallMessage(["done", {}]), noCounts));
    const usageTracker = new UsageTracker({ requests: 30, tokens: 1, seconds: 600 });
    const session = new Session(createProvider(createLlmSettings(server)), usageTracker);
    await session.handleRequest(CONVERSATION, 0);
    assert.equal(Object(await session.handleRequest({ result: "" }, 0)).outcome, "budget-spent");
    const { inputTokens, outputTokens, estimated } = measureTraffic(session.entries);
    assert.deepEqual([server.chatRequests.length, inputTokens > 100, outputTokens > 0, estimated], [
      1,
      true,
      true,
      true,
    ]);
  });

  defineTest("the key is sent as a bearer token, and is removed from replies and errors in any spelling", async () => {
    const escapedKey = API_KEY.replace("/", "\\/").replace("k", "\\u006b");
    const { session, server } = await runConversation(
      "",
      respondWithMessage({ content: `Your key is ${API_KEY}` }),
      () => new Response(`{"error":"Bad header ${escapedKey}"}`, { status: 502 }),
    );
    assert.deepEqual([...server.authorizations], [`Bearer ${API_KEY}`]);
    assert.match(JSON.stringify(session.entries), /Your key is \[key\].*Bad header \[key\]/);
    const { result } = await runConversation("", respondWithError(401, `Incorrect key ${API_KEY.slice(0, 6)}***`));
    assert.deepEqual(result, {
      outcome: "model-unavailable",
      reason: "The model server failed: status 401, the key was refused",
    });
  });

  defineTest("a text request has no tools, returns the reply, and leaves the conversation intact", async () => {
    const replies = [validCall, respondWithMessage({}), validCall, respondWithMessage({ content: "42" }), validCall];
    await using server = startServer(...replies, respondWithMessage({ content: "4" }, { done_reason: "length" }));
    const session = createSession(server);
    const ask = { system: "Count.", message: "How many?" };
    await session.handleRequest(CONVERSATION, 0);
    assert.deepEqual(await session.handleRequest({ ask }, 0), { text: "42" });
    assert.deepEqual(server.chatRequests[1].tools ?? [], []);
    assert.match(server.chatRequests[3].messages.at(-1).content, /no tool "move_to": none is offered.*Answer in text/);
    await session.handleRequest({ result: "Moved." }, 0);
    assert.deepEqual(server.chatRequests[4].messages.map(({ role }: JsonBody) => role), [
      "system",
      "user",
      "assistant",
      "tool",
    ]);
    assert.match(Object(await session.handleRequest({ ask }, 0)).reason, /reply reached the limit.*--llm-output/);
  });

  defineTest("a JSON Schema reaches the server, and one that cannot be evaluated is the plugin's fault", async () => {
    const path = [{ at: [1, 2] }];
    await using server = startServer(respondWithToolCall("follow-path", { path }));
    const send = (items: object) => {
      const parameters = { type: "object", properties: { path: { type: "array", items } } };
      const tools = [{ name: "follow-path", description: "", parameters }];
      return createSession(server).handleRequest({ ...CONVERSATION, tools }, 0);
    };
    assert.deepEqual(await send({ required: ["at"] }), { tool: "follow-path", arguments: { path } });
    assert.deepEqual(server.chatRequests[0].tools[0].function.parameters.properties.path.items, { required: ["at"] });
    for (const items of [{ $ref: "#/$defs/absent" }, { $ref: "#/properties/path/items" }]) {
      assert.match(Object.values(await send(items)).join(), /^crashed,The schema of follow-path cannot be evaluated/);
    }
  });
}

Deno.test("openai: arguments that are not JSON are rejected, and a call without an id gets one", async () => {
  const message = { tool_calls: [{ function: { name: "move_to", arguments: '{"x": 0.1,' } }] };
  await using server = startOpenAiServer(
    () => Response.json({ choices: [{ message, finish_reason: "tool_calls" }] }),
    validCall,
  );
  const provider = (await loadProviderFactory("openai"))(createLlmSettings(server));
  const session = new Session(provider, new UsageTracker({ requests: 30, tokens: 1e6, seconds: 600 }));
  assert.deepEqual(await session.handleRequest(CONVERSATION, 0), EXPECTED_CALL);
  const [, , { tool_calls: [{ id }] }, correction] = server.chatRequests[1].messages;
  assert.match(correction.content, /must be an object/);
  assert.ok(id && correction.tool_call_id === id);
  assert.deepEqual([...server.authorizations], [null]);
});
