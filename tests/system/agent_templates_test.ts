import assert from "node:assert/strict";
import { TestDirectory } from "../support/armlock.ts";
import {
  createChatResponse,
  createReachSuite,
  getServerFlags,
  LEFT_GOAL,
  respondWithToolCall,
  startOpenAiServer,
} from "../support/model_server.ts";

Deno.test("the agents of `new --llm` reach a point, and a Python `prepare` can ask the model", async () => {
  using directory = new TestDirectory({
    "suite.json": createReachSuite("left"),
    "asker/plugin.json": { needs: { llm: true }, prepare: true },
    "asker/controller.py": [
      "def prepare(context): return context.llm.ask(system='Answer.', message='Why?')",
      "def start(episode): episode.give_up(episode.prepared)",
    ].join("\n"),
  });
  await using server = startOpenAiServer(({ tools }) => {
    if (!tools) return createChatResponse({ content: "Because." });
    const takesArray = "point" in tools[0].function.parameters.properties;
    return respondWithToolCall("move_to", takesArray ? { point: Object.values(LEFT_GOAL) } : LEFT_GOAL)();
  });
  await directory.runCommand("new", "--llm", "typescript");
  await directory.runCommand("new", "--llm", "--python", "python");
  const { receipts } = await directory.runPlugins(
    ...["typescript", "python", "asker", "--suite", "suite.json", "--param", "typescript:system=Be brief."],
    ...getServerFlags(server),
  );
  const results = Object.fromEntries(receipts.map(({ plugin, outcome, reason }) => [plugin, `${outcome}: ${reason}`]));
  assert.match(`${results.typescript} ${results.python} ${results.asker}`, /^success.* success.* gave-up: Because.$/);
  assert.ok(server.chatRequests.some(({ messages }) => messages[0].content === "Be brief."));
});
