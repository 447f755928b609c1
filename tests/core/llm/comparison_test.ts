// Variants, repeats, concurrent requests, `prepare` with a model, and `freeze`.
import assert from "node:assert/strict";
import { RequestTimer } from "../../../core/llm/request_timer.ts";
import { expandVariants } from "../../../core/plugins/variants.ts";
import { MetricAccumulator } from "../../../core/records/metric_summary.ts";
import { findVerdict } from "../../../core/records/verdict.ts";
import type { Receipt } from "../../../core/schema/receipt.ts";
import { createSuite, PD, ROOT, TestDirectory } from "../../support/armlock.ts";
import {
  createAgentFiles,
  createChatResponse,
  getServerFlags,
  MockOllamaServer,
  respondWithToolCall,
  startOpenAiServer,
} from "../../support/model_server.ts";

Deno.test("variants are named by the settings that differ", () => {
  const listNames = (axes: Record<string, string[]>) => expandVariants({ name: "p" }, axes).map(({ name }) => name);
  assert.deepEqual(listNames({ a: ["1", "1"], b: [] }), ["p"]);
  assert.deepEqual(listNames({ a: ["1", "2"], b: ["x"], c: ["y", "z"] }), [
    ...["p (a=1, c=y)", "p (a=1, c=z)", "p (a=2, c=y)", "p (a=2, c=z)"],
  ]);
});

Deno.test("a winner must beat every rival, and the repeats of a scenario count once", () => {
  /** Each character of `results` is the number of successes in one scenario's three repeats. */
  const createCandidate = (name: string, results: string) => ({
    name,
    attempts: [...results].flatMap((successCount, scenarioIndex) =>
      [0, 1, 2].map((repeatIndex) => ({
        outcome: repeatIndex < Number(successCount) ? "success" as const : "timeout" as const,
        repeatOf: `s${scenarioIndex}`,
      }))
    ),
  });
  const judge = (...results: string[]) =>
    findVerdict(results.map((each, index) => createCandidate("abc"[index], each)));
  assert.match(judge("33333", "00000").reason, /^No winner: a against b is 5 to 0 in 5 scenarios.*at least 6/);
  assert.equal(judge("222222", "333333", "000000").winner, "b");
  assert.match(judge("333333", "000000", "333332").reason, /^No winner: a against c is 1 to 0/);
  assert.equal(judge("00", "00").reason, "No winner: no attempt succeeded.");
});

Deno.test("identical repeats do not narrow the interval of a metric", () => {
  const [single, repeated] = [1, 3].map((repeatCount) => {
    const accumulator = new MetricAccumulator();
    for (const effort of [1, 2, 6].flatMap((value) => Array(repeatCount).fill(value))) {
      const repeatOf = repeatCount > 1 ? `s${effort}` : undefined;
      accumulator.addReceipt({ outcome: "success", repeatOf, metrics: { effort } } as unknown as Receipt);
    }
    return accumulator.summarizeMetrics().metrics!.effort;
  });
  assert.deepEqual(repeated, { ...single, count: 9 });
});

Deno.test("a request is not charged for a server's queue, or for the time in which the thread was blocked", async () => {
  using cleanup = new DisposableStack();
  let time = 0;
  performance.now = () => time;
  cleanup.defer(() => Reflect.deleteProperty(performance, "now"));
  const timer = new RequestTimer(true);
  const replies = [0, 1, 2].map(() => Promise.withResolvers<void>());
  const results = replies.map(({ promise }) => timer.timeRequest(0.12, () => promise));
  const times = [];
  for (const [index, elapsedMilliseconds] of [80, 80, 5000].entries()) {
    time += elapsedMilliseconds;
    replies[index].resolve();
    const { seconds, chargedSeconds } = await results[index];
    times.push([seconds, chargedSeconds]);
  }
  assert.deepEqual(times, [[0.08, 0.08], [0.16, 0.08], [5.16, 0.1]]);
});

Deno.test("one command compares two models under two contracts with three repeats", async () => {
  const body = "llm.begin({ ...conversation, tools: [{ ...tools[0], metadata: { schema_version: 1 } }] });" +
    `return ({ position, velocity }) => ${PD};`;
  const suite = createSuite({ noise: { position: 0.001 } });
  using directory = new TestDirectory({ "suite.json": suite, ...createAgentFiles("agent", body) });
  // No request is answered until three are in flight.
  const allInFlight = Promise.withResolvers<void>();
  await using server = startOpenAiServer(async ({ model }) => {
    if (server.chatRequests.length === 3) allInFlight.resolve();
    await allInFlight.promise;
    return respondWithToolCall("push", { torque: 1, schema_version: model === "scripted" ? 1 : "1" })();
  });
  const apiKey = crypto.randomUUID();
  const { code, stdout, stderr } = await directory.spawnCommand([
    ...["run", "agent", "--suite", "suite.json", "--out", "out", ...getServerFlags(server), "--llm", "other"],
    ..."--contract strict --contract normalize --repeats 3 --llm-seed 5 --llm-jobs 3 --retries 0".split(" "),
    ...["--llm-key-env", "TEST_KEY"],
  ], { TEST_KEY: apiKey }).output();
  const output = new TextDecoder().decode(stdout) + new TextDecoder().decode(stderr);
  assert.equal(code, 0, output);
  const { record, receipts } = directory.openRun("out");
  assert.deepEqual(record.summary.map(({ plugin, succeeded, traffic }) => [plugin, succeeded, traffic.inputTokens]), [
    ["agent (model=scripted, contract=strict)", 3, 300],
    ["agent (model=scripted, contract=normalize)", 3, 300],
    ["agent (model=other, contract=strict)", 0, 300],
    ["agent (model=other, contract=normalize)", 3, 300],
  ]);
  assert.deepEqual(server.chatRequests.map(({ seed }) => seed).sort().join(""), "555566667777");
  const successes = receipts.filter(({ outcome }) => outcome === "success");
  assert.deepEqual([...new Set(successes.map(({ trace, repeatOf }) => `${repeatOf} ${trace.sha256}`))].length, 1);
  assert.match(output, /^No winner: .* 0 to 0 in 1 scenario .*\nUnchecked, .*built-in instructions/m);
  assert.deepEqual([...server.authorizations], [`Bearer ${apiKey}`]);
  assert.ok(!(output + directory.readFile("out/run.json")).includes(apiKey));
  assert.equal((await directory.runCommand("replay", "out")).code, 0);

  record.plugins[3].llm.model = record.plugins[3].variant.overrides.model = "scripted";
  directory.writeFile("out/run.json", JSON.stringify(record));
  assert.match((await directory.runCommand("replay", "out")).stdout, /the model in run.json is "scripted"/);
});

Deno.test("code that a model writes in prepare runs in every scenario, and --frozen covers the model", async () => {
  using directory = new TestDirectory({ "suite.json": createSuite({}, {}) });
  const code = "function control(goal, q, v) { return goal.map((target, i) => 8 * (target - q[i]) - 3 * v[i]); }";
  let digest = "1";
  await using server = new MockOllamaServer({
    "/api/tags": () => Response.json({ models: [{ name: "scripted:latest", digest }] }),
    "/api/chat": () => createChatResponse({ content: `Here:\n\`\`\`js\n${code}\n\`\`\`` }),
  });
  const pluginArguments = [`${ROOT}/examples/code_writer`, ...getServerFlags(server)];
  const hash = (await directory.runCommand("freeze", ...pluginArguments)).stdout.trim();
  const runArguments = ["run", ...pluginArguments, "--suite", "suite.json", "--frozen", hash];
  for (const extraFlags of [[], ["--resume"]]) {
    const { stdout, stderr } = await directory.runCommand(...runArguments, "--out", "out", ...extraFlags);
    assert.match(stdout, /2\/2 \(100%\).*`prepare` of code_writer used 1 inference request and 120 tokens/s, stderr);
  }
  assert.equal(server.chatRequests.length, 1);
  const transcript = await directory.runCommand("trace", "out", "--transcript");
  assert.match(transcript.stdout, /\[prepare\] Reply: 20 tokens.*\n {2}Here:\n/);
  directory.writeFile("out/prepare/code_writer/result.json", '"edited"');
  assert.match((await directory.runCommand("replay", "out")).stdout, /result.json does not have the hash/);

  digest = "2";
  const { code: status, stderr } = await directory.runCommand(...runArguments);
  assert.deepEqual([status, /not what was frozen/.test(stderr), server.chatRequests.length], [2, true, 1]);
});
