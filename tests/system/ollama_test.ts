// A real Ollama server and a real, tiny model. This tests the protocol and the counts, not the model's success.
import assert from "node:assert/strict";
import { join } from "node:path";
import * as v from "valibot";
import { isChatPath } from "../../core/commands/verify/tool_isolation_server.ts";
import { transcriptSchema } from "../../core/llm/transcript.ts";
import { FIXTURES, TestDirectory } from "../support/armlock.ts";
import {
  createReachSuite,
  type JsonBody,
  LEFT_GOAL,
  MockOllamaServer,
  respondWithToolCall,
} from "../support/model_server.ts";

const [OLLAMA_PATH, WEIGHTS_PATH] = ["ARMLOCK_TEST_OLLAMA", "ARMLOCK_TEST_LLM"].map((name) => Deno.env.get(name));

Deno.test("a real Ollama server", async (t) => {
  assert.ok(OLLAMA_PATH && WEIGHTS_PATH, "Set ARMLOCK_TEST_OLLAMA and ARMLOCK_TEST_LLM, as .ci/setup/ollama.sh does");
  using directory = new TestDirectory({ "suite.json": createReachSuite("left") });
  const portReservation = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  const host = `http://127.0.0.1:${portReservation.addr.port}`;
  portReservation.close();
  const commandOptions = {
    clearEnv: true,
    cwd: directory.path,
    env: { HOME: directory.path, OLLAMA_HOST: host, OLLAMA_NO_CLOUD: "1" },
  };
  await using _ = new Deno.Command(OLLAMA_PATH, { ...commandOptions, args: ["serve"], stdout: "null", stderr: "null" })
    .spawn();
  const callApi = async (path: string, body?: JsonBody): Promise<JsonBody> =>
    (await fetch(`${host}/api/${path}`, body && { method: "POST", body: JSON.stringify(body) })).json();
  for (let attemptCount = 0; !await callApi("version").catch(() => false); attemptCount++) {
    assert.ok(attemptCount < 300, "The server did not start");
    await new Promise((resolve) => setTimeout(resolve, 100));
  }
  async function createModel(name: string, modelfile: string) {
    directory.writeFile("Modelfile", modelfile);
    const { success, stderr } = await new Deno.Command(OLLAMA_PATH!, { ...commandOptions, args: ["create", name] })
      .output();
    assert.ok(success, new TextDecoder().decode(stderr));
  }
  const template = Deno.readTextFileSync(join(FIXTURES, "llm/smollm2.Modelfile"));
  // One thread, because the runner's threads busy-wait for each other, which is very slow on a loaded machine.
  await createModel("tiny", `FROM ${WEIGHTS_PATH}\n${template}\nPARAMETER num_thread 1\nSYSTEM You are a pirate.`);
  await createModel("with-messages", "FROM tiny\nMESSAGE user Always give up.");
  await createModel("without-tools", 'FROM tiny\nTEMPLATE "{{ .Prompt }}"');

  /** Records the real server's responses. `respondFirst` handles the first inference request in its place. */
  function startRecordingProxy(respondFirst?: () => Response) {
    const responses: JsonBody[] = [];
    const server = new MockOllamaServer({
      "*": async (body, { url, method }) => {
        const path = new URL(url).pathname;
        if (path === "/api/chat" && respondFirst && server.chatRequests.length === 1) return respondFirst();
        const response = await fetch(host + path, {
          method,
          body: method === "POST" ? JSON.stringify(body) : null,
          headers: { "content-type": "application/json" },
        });
        if (isChatPath(path)) responses.push({ status: response.status, ...await response.clone().json() });
        return response;
      },
    });
    return Object.assign(server, { responses });
  }
  const getRunArguments = (
    url: string,
    ...extraFlags: string[]
  ) => [
    "llm",
    "--suite",
    "suite.json",
    ...extraFlags.includes("--llm") ? [] : ["--llm", "tiny"],
    "--ollama-host",
    url,
    "--llm-output",
    "64",
    ...extraFlags,
  ];

  await t.step("an episode's counts are those of the HTTP traffic, and the run replays", async () => {
    await using server = startRecordingProxy();
    const { receipts: [receipt], record, out } = await directory.runPlugins(
      ...getRunArguments(server.url, "--llm-requests", "3"),
    );
    const { entries } = v.parse(transcriptSchema, JSON.parse(directory.readFile(out, receipt.transcript!.file)));
    const toolCalls = server.responses.flatMap(({ message }) => message?.tool_calls ?? []);
    assert.ok(server.responses.length >= 1 && server.responses.length <= 3);
    assert.deepEqual([receipt.llm!.inferenceRequests, receipt.llm!.toolRequests], [
      server.responses.length,
      toolCalls.length,
    ]);
    assert.ok(receipt.llm!.toolCalls <= toolCalls.length && (receipt.llm!.toolCalls > 0 || receipt.steps === 0));
    const tokens = entries.flatMap((entry) => entry.type === "reply" ? [[entry.inputTokens, entry.outputTokens]] : []);
    assert.deepEqual(
      tokens,
      server.responses.map((response) => [response.prompt_eval_count ?? 0, response.eval_count ?? 0]),
    );
    assert.ok(tokens[0][0] > 300 && tokens.every(([, output]) => output <= 64));
    const { models } = await callApi("tags");
    assert.equal(record.llm.contextLength, 8192);
    assert.equal(record.llm.digest, models.find(({ name }: JsonBody) => name === "tiny:latest").digest);
    assert.deepEqual(record.llm.server, { version: (await callApi("version")).version, cloudDisabled: true });
    assert.equal((await directory.runCommand("replay", out)).code, 0);
  });

  await t.step("on the OpenAI-compatible endpoint too, the counts are those of the HTTP traffic", async () => {
    await using server = startRecordingProxy();
    const { receipts: [receipt], record, out } = await directory.runPlugins(
      ...["llm", "--suite", "suite.json", "--llm", "tiny", "--llm-api", "openai", "--llm-url", `${server.url}/v1`],
      ...["--llm-output", "64", "--llm-requests", "2"],
    );
    const sumOverResponses = (getCount: (response: JsonBody) => number) =>
      server.responses.reduce((sum, response) => sum + getCount(response), 0);
    assert.ok(server.responses.length > 0 && server.responses.every(({ status }) => status === 200));
    assert.ok(server.responses.every(({ usage }) => usage.completion_tokens <= 64));
    const { inputTokens, outputTokens, estimated } = receipt.transcript!.traffic!;
    assert.deepEqual(
      [receipt.llm!.inferenceRequests, receipt.llm!.toolRequests, inputTokens, outputTokens, estimated],
      [
        server.chatRequests.length,
        sumOverResponses(({ choices }) => choices[0].message.tool_calls?.length ?? 0),
        sumOverResponses(({ usage }) => usage.prompt_tokens),
        sumOverResponses(({ usage }) => usage.completion_tokens),
        false,
      ],
    );
    assert.deepEqual([record.llm.api, record.llm.preflight], ["openai", "passed"]);
    assert.equal((await directory.runCommand("replay", out)).code, 0);
  });

  await t.step("the model is shown our prompt, tools and results, and not its built-in SYSTEM text", async () => {
    await using server = startRecordingProxy(respondWithToolCall("move_to", { ...LEFT_GOAL, z: 0.15 }));
    const { record } = await directory.runPlugins(...getRunArguments(server.url, "--llm-requests", "2"));
    assert.deepEqual([server.responses[0].status, record.llm.systemReplaced], [200, true]);
    const { _debug_info } = await callApi("chat", { ...server.chatRequests[1], _debug_render_only: true });
    assert.match(_debug_info.rendered_template, /robot arm.*from -0.6 to 0.6.*Task:.*"z":0.15.*has settled/s);
    assert.doesNotMatch(_debug_info.rendered_template, /pirate/);
  });

  await t.step("a prompt that does not fit is rejected, not truncated", async () => {
    const { receipts: [receipt] } = await directory.runPlugins(...getRunArguments(host, "--llm-context", "256"));
    assert.deepEqual([receipt.outcome, receipt.llm!.inferenceRequests], ["budget-spent", 1]);
    assert.match(receipt.reason, /context of 256 tokens/);
  });

  await t.step("preflight rejects a missing model, one without tools, and one with built-in messages", async () => {
    const cases = {
      absent: /^model-unavailable.*ollama pull/,
      "without-tools": /^blocked.*tools/,
      "with-messages": /^blocked.*MESSAGE/,
    };
    for (const [model, expectedMessage] of Object.entries(cases)) {
      await using server = startRecordingProxy();
      const { code, stderr } = await directory.runCommand("run", ...getRunArguments(server.url, "--llm", model));
      assert.deepEqual([code, server.chatRequests], [3, []]);
      assert.match(stderr, expectedMessage);
    }
  });
});
