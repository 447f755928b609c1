import assert from "node:assert/strict";
import { Client } from "@modelcontextprotocol/client";
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio";
import { ROOT, TestDirectory } from "../support/armlock.ts";
import { LEFT_GOAL } from "../support/model_server.ts";

async function connectClient(directory: TestDirectory, ...args: string[]) {
  const transport = new StdioClientTransport({
    command: Deno.execPath(),
    args: ["run", "-A", `--config=${ROOT}/deno.json`, `${ROOT}/main.ts`, "mcp", "--out", "out", ...args],
    cwd: directory.path,
    env: { ...Deno.env.toObject(), ARMLOCK_CWD: "" },
    stderr: "pipe",
  });
  const stderr = Array.fromAsync(transport.stderr as unknown as AsyncIterable<Uint8Array>).then((chunks) =>
    chunks.join("")
  );
  const client = new Client({ name: "test", version: "1" });
  await client.connect(transport);
  async function callTool(name: string, toolArguments = {}) {
    const { content, isError } = await client.callTool({ name, arguments: toolArguments });
    return { text: String(Object(content[0]).text), isError };
  }
  return { client, callTool, stderr, [Symbol.asyncDispose]: () => client.close() };
}

Deno.test("the official MCP client completes so101-reach, and the run records an undeclared tool and replays", async () => {
  using directory = new TestDirectory();
  await using connection = await connectClient(directory, "--scene", "so101-reach");
  const { client, callTool } = connection;
  const { tools } = await client.listTools();
  assert.deepEqual(tools.map(({ name }) => name), ["get_task", "move_to", "set_gripper", "done", "give_up"]);
  assert.match(client.getInstructions()!, /robot arm.*Task: move/s);
  const rejection = await callTool("read_file", { path: "answers.txt" });
  assert.deepEqual([rejection.isError, /no tool "read_file"/.test(rejection.text)], [true, true]);
  for (const expectedText of [/"success".*next task/s, /"success".*no more tasks/s]) {
    const [, x, y, z] = /x=(\S+), y=(\S+), z=(\S+),/.exec((await callTool("get_task")).text)!.map(Number);
    // The second call was meant for the task that the first one ends.
    const [motion, lateCall] = await Promise.all([callTool("move_to", { x, y, z }), callTool("done")]);
    assert.match(motion.text, expectedText);
    assert.match(lateCall.text, /^Not run/);
  }
  await client.close();
  assert.match(await connection.stderr, /2\/2 \(100%\).*The agent was not confined/s);

  const { record } = directory.openRun("out");
  assert.deepEqual(record.summary[0].llm, { inferenceRequests: 3, toolRequests: 3, toolCalls: 2 });
  assert.match(record.llm.warning, /not confined/);
  const [audit] = JSON.parse((await directory.runCommand("audit", "out", "--json")).stdout).plugins;
  assert.deepEqual([audit.tools.rejected, audit.observed], [["read_file"], false]);
  const { code, stdout } = await directory.runCommand("replay", "out");
  assert.equal(code, 0, stdout);
});

Deno.test("an instruction can replace the coordinates, and a disconnection ends the remaining attempts", async () => {
  const goal = { point: Object.values(LEFT_GOAL) };
  const scenarios = [..."abc"].map((name) => ({
    name,
    goal,
    instruction: "Point left.",
    instructionOnly: name === "a",
  }));
  using directory = new TestDirectory({ "suite.json": { scene: "so101-reach", scenarios } });
  // The SDK's client would kill a server that takes more than 2 s to exit, as it can on a loaded machine.
  const messages = [
    {
      method: "initialize",
      params: { protocolVersion: "2025-06-18", capabilities: {}, clientInfo: { name: "a", version: "1" } },
    },
    { method: "tools/call", params: { name: "give_up", arguments: { reason: "No." } } },
  ];
  await using child = new Deno.Command(Deno.execPath(), {
    args: [
      "run",
      "-A",
      `--config=${ROOT}/deno.json`,
      `${ROOT}/main.ts`,
      "mcp",
      "--suite",
      "suite.json",
      "--out",
      "out",
    ],
    cwd: directory.path,
    env: { ARMLOCK_CWD: "" },
    stdin: "piped",
    stdout: "piped",
    stderr: "null",
  }).spawn();
  const writer = child.stdin.getWriter();
  const lines = messages.map((message, id) => `${JSON.stringify({ jsonrpc: "2.0", id, ...message })}\n`);
  await writer.write(new TextEncoder().encode(lines.join("")));
  let output = "";
  for await (const text of child.stdout.pipeThrough(new TextDecoderStream())) {
    output += text;
    if (output.split("\n").length === 3) await writer.close();
  }
  const [initialization, result] = output.trim().split("\n").map((line) => JSON.parse(line).result);
  assert.match(initialization.instructions, /\nTask: Point left.\nThe tip is at [^\n]*$/);
  assert.doesNotMatch(initialization.instructions, /from the goal|x=0.18, y=0.08/);
  assert.match(result.content[0].text, /Task: Point left.\n.*x=0.18, y=0.08/);
  assert.equal((await child.status).code, 0);
  assert.deepEqual(directory.openRun("out").receipts.map(({ reason }) => reason), [
    ...["The model gave up: No.", "The agent disconnected", "The agent disconnected"],
  ]);
  assert.equal((await directory.runCommand("replay", "out")).code, 0);
});
