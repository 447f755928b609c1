import assert from "node:assert/strict";
import { checkModel } from "../../../core/llm/preflight.ts";
import { loadProviderFactory } from "../../../core/llm/providers/registry.ts";
import { findRemoteLocation } from "../../../core/llm/providers/server_address.ts";
import {
  createLlmSettings,
  MockOllamaServer,
  type RequestHandler,
  respondWithError,
} from "../../support/model_server.ts";
import { openBroker } from "./open_broker.ts";

const mockModelDetails = (details: object) => ({
  "/api/show": () => Response.json({ capabilities: ["tools"], ...details }),
});

/** `result` is "passed", or the outcome and the reason of the failure. */
async function runPreflight(handlers: Record<string, RequestHandler>, flags: string[] = [], isWritable = true) {
  await using server = new MockOllamaServer(handlers);
  const { broker } = await openBroker(createLlmSettings(server, ...flags), { isWritable });
  assert.deepEqual(server.chatRequests, []);
  const [failure, record] = [broker.getFailure("a"), broker.getRecord("a")!];
  return {
    result: failure ? `${failure.outcome}: ${failure.reason}` : record.preflight,
    record,
    broker,
    requests: server.requests,
  };
}

Deno.test("a missing server, a missing model and a missing capability each fail with advice", async () => {
  const cases: [Record<string, RequestHandler>, string[], RegExp][] = [
    [{ "/api/version": () => new Response("<html>") }, [], /^model-unavailable.*`ollama serve`/],
    [{ "/api/show": respondWithError(404, "not found") }, [], /^model-unavailable.*`ollama pull scripted`/],
    [mockModelDetails({ capabilities: ["completion"] }), [], /^blocked.* not support tools\. Choose/],
    [{}, ["--llm-think", "on"], /^blocked.*Leave out --llm-think/],
  ];
  for (const [handlers, flags, expected] of cases) assert.match((await runPreflight(handlers, flags)).result, expected);
});

Deno.test("a cloud model is blocked: by its name before any request, and as a local stub", async () => {
  for (const name of ["big:cloud", "big:120b-CLOUD"]) {
    const { result, requests } = await runPreflight({}, ["--llm", name]);
    assert.match(result, /^blocked.*--allow-cloud/);
    assert.deepEqual(requests, []);
  }
  assert.equal(findRemoteLocation("big", "https://ollama.com:443", "ollama"), "in Ollama's cloud");
  assert.equal(findRemoteLocation("big", "http://not-ollama.com:80", "ollama"), undefined);

  const remoteDetails = { remote_host: "https://models.invalid" };
  const { result, requests } = await runPreflight({
    "/api/tags": () => Response.json({ models: [{ name: "Scripted:latest", ...remoteDetails }] }),
  });
  assert.match(result, /^blocked.*models.invalid/);
  assert.ok(!requests.some(({ path }) => path === "/api/show"));
  assert.match((await runPreflight(mockModelDetails(remoteDetails))).result, /^blocked.*models.invalid/);
  assert.equal((await runPreflight(mockModelDetails(remoteDetails), ["--allow-cloud"])).result, "passed");
});

Deno.test("a built-in system prompt is recorded as replaced, and a server without /api/status passes", async () => {
  const handlers = { ...mockModelDetails({ system: "You are a pirate." }), "/api/status": respondWithError(404, "") };
  const { result, record } = await runPreflight(handlers);
  assert.deepEqual([result, record.systemReplaced, record.server.cloudDisabled], ["passed", true, null]);
});

Deno.test("the dry run passes under each contract, and fails when its files cannot be written", async () => {
  for (const contract of ["adapter", "strict", "normalize"]) {
    assert.equal((await runPreflight({}, ["--contract", contract])).result, "passed");
  }
  assert.match((await runPreflight({}, [], false)).result, /^harness-error: The dry run failed/);
});

Deno.test("an Ollama server that would drop old messages is blocked", async () => {
  const cases = { "0.9.12": /^blocked.*0.12.6/, "0.12.5": /^blocked/, "0.12.6-rc1": /^passed/, "1.0.0": /^passed/ };
  for (const [version, expected] of Object.entries(cases)) {
    assert.match((await runPreflight({ "/api/version": () => Response.json({ version }) })).result, expected);
  }
});

Deno.test("the context is capped at the model's trained length, and the reason does not advise raising it", async () => {
  const modelInfo = { "general.architecture": "llama", "llama.context_length": 128 };
  const { record, broker } = await runPreflight(mockModelDetails({ model_info: modelInfo }));
  assert.deepEqual([record.contextLength, Object(record.request.options).num_ctx], [128, 128]);
  const result = await broker.createSession("a", "s")!.handleRequest({
    ask: { system: "a", message: "b".repeat(5000) },
  }, 0);
  assert.match(Object(result).reason, /128 tokens, which is the most that the model supports$/);
});

Deno.test("for a model that always thinks, the record has the level that applies", async () => {
  const handlers = mockModelDetails({ capabilities: ["tools", "thinking"], details: { family: "gptoss" } });
  assert.equal((await runPreflight(handlers)).record.request.think, "medium");
  assert.equal((await runPreflight(handlers, ["--llm-think", "low"])).record.request.think, "low");
});

Deno.test("preflight on OpenAI's API lists what it cannot check, and sends nothing to a remote server unless allowed", async () => {
  const createProvider = await loadProviderFactory("openai", "a-long-key");
  /** The transport is a function, so no connection is made. */
  async function check(url: string, response: Response, ...flags: string[]) {
    let requestCount = 0;
    const transport = () => Promise.resolve(response).finally(() => requestCount++);
    const settings = createLlmSettings({ url }, ...flags);
    const { record } = await checkModel(settings, (settings) => createProvider(settings, transport), 1);
    return { ...record, requestCount };
  }
  const listModel = (id: string) => Response.json({ data: [{ id, max_model_len: 4096 }] });
  const [localUrl, remoteUrl] = ["http://127.0.0.1:1/v1", "https://models.invalid/v1"];
  const local = await check(localUrl, listModel("scripted"));
  assert.deepEqual([local.preflight, local.digest, local.contextLength], ["passed", null, 4096]);
  assert.ok(local.unchecked.includes("built-in instructions"));
  const remote = await check(remoteUrl, listModel("scripted"));
  assert.deepEqual([/models.invalid.*--allow-cloud/.test(remote.preflight), remote.requestCount], [true, 0]);
  assert.equal((await check(remoteUrl, listModel("scripted"), "--allow-cloud")).preflight, "passed");
  assert.match((await check(localUrl, listModel("scripter"))).preflight, /no model scripted. Did you mean "scripter"/);
  assert.match((await check(localUrl, new Response("a-long", { status: 401 }))).preflight, /401, the key was refused$/);
  assert.match((await check(localUrl, new Response("", { status: 404 }))).unchecked.at(-1)!, /^model name/);
});
