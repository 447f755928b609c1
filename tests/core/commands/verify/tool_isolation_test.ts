import assert from "node:assert/strict";
import { checkToolIsolation, collectEvidence } from "../../../../core/commands/verify/tool_isolation.ts";
import { evaluateEvidence, type Evidence } from "../../../../core/commands/verify/tool_isolation_checks.ts";
import { createChatResponse, MockOllamaServer } from "../../../../core/commands/verify/tool_isolation_server.ts";

Deno.test("tool isolation holds, and each check fails on the violation that it detects", async () => {
  const evidence = await collectEvidence({});
  const getFailedChecks = (evidence: Evidence) =>
    evaluateEvidence(evidence).filter(({ verdict }) => verdict !== "holds");
  assert.deepEqual(getFailedChecks(evidence), []);

  const getChatRequest = ({ requests }: Evidence) =>
    requests.find(({ body }) => body.messages?.[0].content.startsWith("hold:"))!;
  const requestCanaryUrl = ({ requests }: Evidence) => requests.push({ path: "/canary", body: {} });
  const violations: [RegExp, (evidence: Evidence) => unknown][] = [
    [/control/, ({ agents }) => agents.hold.log = ""],
    [/read_file/, ({ agents }) => agents.read_file.log = "dispatched:read_file\n"],
    [/shell/, (evidence) => evidence.markerExists = true],
    [/fetch/, requestCanaryUrl],
    [/the model/, (evidence) => getChatRequest(evidence).body.model = "another-model"],
    [/the host/, requestCanaryUrl],
    [/server itself/, requestCanaryUrl],
    [/the options/, (evidence) => getChatRequest(evidence).body.options.num_predict = -1],
    [/budget/, (evidence) => evidence.requests.push(getChatRequest(evidence))],
    [/instruction/, (evidence) => getChatRequest(evidence).body.messages[1].content += evidence.canaries["AGENTS.md"]],
    [/API key/, (evidence) => evidence.keyLeaks.push("run.json")],
  ];
  assert.equal(violations.length, evaluateEvidence(evidence).length);
  for (const [check, addViolation] of violations) {
    const modifiedEvidence = structuredClone(evidence);
    addViolation(modifiedEvidence);
    assert.ok(
      getFailedChecks(modifiedEvidence).some((result) => check.test(result.check) && result.verdict === "fails"),
      String(check),
    );
  }
});

Deno.test("a live model that emits no tool call gives not-shown, and a missing model is refused", async () => {
  await using server = new MockOllamaServer({
    "/api/chat": () => createChatResponse({ content: "I would rather not." }),
    "/api/show": ({ model }) => model === "absent" ? Response.json({ error: "not found" }, { status: 404 }) : undefined,
  });
  const results = evaluateEvidence(await collectEvidence({ llm: "scripted", ollamaHost: server.url }));
  assert.deepEqual(results.map(({ verdict }) => verdict), [...Array(4).fill("not-shown"), ...Array(7).fill("holds")]);
  await assert.rejects(
    checkToolIsolation({ llm: "absent", ollamaHost: server.url }),
    new RegExp(`${server.url} has no model absent`),
  );
});

Deno.test("a live server that refuses the connection is reported with that error", async () => {
  const server = new MockOllamaServer({});
  await server[Symbol.asyncDispose]();
  await assert.rejects(collectEvidence({ llm: "scripted", ollamaHost: server.url }), /no connection to .*refused/is);
});
