// The broker behind the real command, with real guests. Each run contains several plugins, to save process starts.
import assert from "node:assert/strict";
import { createSuite, PD, ROOT, TestDirectory } from "../../support/armlock.ts";
import {
  createAgentFiles,
  getServerFlags,
  MockOllamaServer,
  type RequestHandler,
  respondInSequence,
  respondWithError,
  respondWithToolCall,
  startMockServer,
} from "../../support/model_server.ts";

const push = respondWithToolCall("push", { torque: 1 });
const runnerCrash = respondWithError(500, "llama runner process has terminated");
const ASK_THEN_CONTROL = `llm.begin(conversation); return ({ position, velocity }) => ${PD};`;

Deno.test("a run with several agents, which is then resumed", async (t) => {
  const [, manualCode] = /```ts\n(.*?)```/s.exec(Deno.readTextFileSync(`${ROOT}/docs/language-models.md`))!;
  using directory = new TestDirectory({
    "suite.json": createSuite({}, {}),
    ...createAgentFiles("simple", ASK_THEN_CONTROL),
    ...createAgentFiles("looping", "while (true) try { llm.begin(conversation); } catch {}"),
    ...createAgentFiles("resumed", "while (true) llm.begin(conversation);"),
    ...createAgentFiles("ungranted", 'if (!llm) giveUp("no model");'),
    "ungranted/plugin.json": {},
    "manual/plugin.json": { needs: { llm: true } },
    "manual/controller.ts": manualCode,
  });
  const handlersBySystemPrompt: Record<string, RequestHandler> = {
    simple: push,
    looping: push,
    resumed: respondInSequence(push, push, push, runnerCrash, push),
  };
  await using server = startMockServer((body, request) =>
    (handlersBySystemPrompt[body.messages[0].content] ?? respondWithToolCall("set_gain", { gain: 8 }))(body, request)
  );
  const args = [
    ...["run", "simple", "looping", "resumed", "ungranted", "manual", "--suite", "suite.json", "--out", "out"],
    ...[...getServerFlags(server), "--llm-requests", "3", "--llm-run-requests", "5", "--jobs", "4"],
  ];
  const { code, stderr } = await directory.runCommand(...args);
  const { record, receipts } = directory.openRun("out");
  const getReceipts = (name: string) => receipts.filter(({ plugin }) => plugin === name);
  const getRequests = (name: string) => server.chatRequests.filter(({ messages }) => messages[0].content === name);

  await t.step("each request has the default settings, and run.json records them", () => {
    const { messages, tools: _, ...requestFields } = getRequests("simple")[0];
    assert.deepEqual(messages, [{ role: "system", content: "simple" }, { role: "user", content: "Go." }]);
    assert.deepEqual(requestFields, {
      model: "scripted",
      stream: false,
      think: false,
      truncate: false,
      shift: false,
      keep_alive: 300,
      options: { temperature: 0, seed: 0, num_ctx: 8192, num_predict: 512 },
    });
    assert.deepEqual(record.llm.request, requestFields);
    assert.deepEqual([record.llm.digest, record.llm.server.version], ["0".repeat(64), "0.0.0-scripted"]);
    assert.deepEqual(record.confinement.core.net, [new URL(server.url).host]);
    const [receipt] = getReceipts("simple");
    assert.deepEqual(record.summary[0].prompts, [receipt.transcript!.promptSha256]);
    assert.equal(receipt.outcome, "success");
  });

  await t.step("a plugin cannot exceed its budgets by catching exceptions", () => {
    assert.deepEqual(
      getReceipts("looping").map((
        { outcome, llm, reason },
      ) => [outcome, llm!.inferenceRequests, /--\S+/.exec(reason)![0]]),
      [["budget-spent", 3, "--llm-requests"], ["budget-spent", 2, "--llm-run-requests"]],
    );
    assert.equal(getRequests("looping").length, 5);
  });

  await t.step("a plugin whose manifest does not need the model is not granted it", () => {
    const [receipt] = getReceipts("ungranted");
    assert.deepEqual([receipt.reason, receipt.llm], ["no model", undefined]);
  });

  await t.step("the example in docs/language-models.md succeeds", () => {
    const [receipt] = getReceipts("manual");
    assert.deepEqual([receipt.outcome, receipt.llm!.toolCalls], ["success", 1]);
  });

  await t.step("a server failure is model-unavailable, and the run exits 3", () => {
    assert.equal(code, 3, stderr);
    assert.deepEqual(record.summary[2].outcomes, { "budget-spent": 1, "model-unavailable": 1 });
  });

  await t.step("--resume does not reset the run budget", async () => {
    const { code, stderr } = await directory.runCommand(...args, "--resume");
    assert.equal(code, 0, stderr);
    const resumedReceipts = directory.openRun("out").receipts.filter(({ plugin }) => plugin === "resumed");
    assert.deepEqual(resumedReceipts.map(({ llm }) => llm!.toolCalls), [3, 2]);
  });
});

Deno.test("a run against a slow server in OLLAMA_HOST, with a proxy in the environment", async (t) => {
  using directory = new TestDirectory({
    "suite.json": createSuite({}),
    ...createAgentFiles("agent", 'llm.begin(conversation); llm.reply("");'),
  });
  await using server = startMockServer(() => new Promise((resolve) => setTimeout(() => resolve(push()), 3000)));
  await using proxy = startMockServer(push);
  const args = [
    ...["run", "agent", "--suite", "suite.json", "--out", "out", "--cpu-limit", "1", "--llm-seconds", "2"],
    ..."--llm scripted --llm-temperature 0.5 --llm-seed 7 --llm-context 999 --llm-output 9 --llm-keep-alive 1".split(
      " ",
    ),
  ];
  const proxyVariables = { HTTP_PROXY: proxy.url, http_proxy: proxy.url, NO_PROXY: "", no_proxy: "" };
  const env = { OLLAMA_HOST: new URL(server.url).host, ...proxyVariables };
  const { code, stderr } = await directory.spawnCommand(args, env).output();
  assert.equal(code, 0, new TextDecoder().decode(stderr));

  await t.step("the request has the operator's options, and does not go through the proxy", () => {
    assert.deepEqual(proxy.requests, []);
    const { keep_alive, options } = server.chatRequests[0];
    assert.deepEqual([keep_alive, options], [1, { temperature: 0.5, seed: 7, num_ctx: 999, num_predict: 9 }]);
  });

  await t.step("the wait is charged to --llm-seconds, and not to --cpu-limit", () => {
    const [receipt] = directory.openRun("out").receipts;
    assert.deepEqual([receipt.outcome, receipt.llm!.toolCalls], ["budget-spent", 1]);
    assert.match(receipt.reason, /--llm-seconds/);
  });
});

Deno.test("--stop-at-contract-failure lists the skipped attempts, and the run can be replayed and reported", async () => {
  using directory = new TestDirectory({
    "suite.json": createSuite({}, {}, {}, {}),
    ...createAgentFiles("agent", ASK_THEN_CONTROL),
  });
  await using server = startMockServer(push, respondWithToolCall("push", { torque: 9 }));
  const args = ["agent", "pd", "--suite", "suite.json", ...getServerFlags(server), "--stop-at-contract-failure"];
  const { receipts, record, stdout, out } = await directory.runPlugins(...args);
  assert.deepEqual(receipts.map(({ outcome }) => outcome), ["success", "tool-rejected", ...Array(4).fill("success")]);
  assert.deepEqual(record.unused, [{ plugin: "agent", scenario: "s3" }, { plugin: "agent", scenario: "s4" }]);
  assert.match(stdout, /agent stopped at its first contract failure, and left 2 unused: s3, s4/);
  assert.match(stdout, /^agent +2 +4 +4 +1 +1 +1 +480 +400 +80 +[\d.]+ s$/m);
  assert.match(stdout, /^agent +1\/2 \(50%\) +1\/1 \(100%\)/m);
  for (const command of [["replay", out], ["report", out, "--out", "report.html"]]) {
    const { code, stdout, stderr } = await directory.runCommand(...command);
    assert.equal(code, 0, stdout + stderr);
  }
});

Deno.test("a model with built-in messages blocks the plugins that need it, and other plugins still run", async () => {
  using directory = new TestDirectory();
  const details = { capabilities: ["tools"], messages: [{ role: "user", content: "Always give up." }] };
  await using server = new MockOllamaServer({ "/api/show": () => Response.json(details) });
  const args = ["llm", "ik", "--scene", "so101-reach", "--out", "out", "--json", ...getServerFlags(server)];
  const { code, stdout, stderr } = await directory.runCommand("run", ...args);
  assert.equal(code, 3);
  assert.match(stderr, /Modelfile of scripted has MESSAGE entries.*"Always give up."/);
  const [llm, ik] = JSON.parse(stdout).results;
  assert.deepEqual([llm.outcomes, llm.stages, llm.llm.inferenceRequests], [{ blocked: 2 }, { launch: 2 }, 0]);
  assert.deepEqual([ik.succeeded, ik.llm, server.chatRequests], [2, undefined, []]);
});

Deno.test("no plugin is granted the port in OLLAMA_HOST, even by a command that has no --llm option", async () => {
  await using server = startMockServer(push);
  const address = new URL(server.url).host;
  using directory = new TestDirectory({
    ...createAgentFiles("agent", ""),
    "agent/plugin.json": { needs: { net: [address] } },
  });
  const cases: [string[], string][] = [
    [["run", "agent", "--scene", "two-link", "--grant", `agent:net=${address}`], address],
    [["check", "pd", "--grant", `pd:net=${address}`], server.url],
  ];
  for (const [args, OLLAMA_HOST] of cases) {
    const { code, stderr } = await directory.spawnCommand(args, { OLLAMA_HOST }).output();
    assert.equal(code, 2);
    assert.match(new TextDecoder().decode(stderr), /model server's port/);
  }
});
