import assert from "node:assert/strict";
import start from "../../plugins/llm/controller.ts";
import { TestDirectory } from "../support/armlock.ts";
import {
  createReachSuite,
  getServerFlags,
  type JsonBody,
  LEFT_GOAL,
  respondWithToolCall,
  startMockServer,
} from "../support/model_server.ts";

const getLastMessage = (chat: JsonBody): string => chat.messages.at(-1).content;

Deno.test('under strict, "schema_version": "1" is rejected before any motion', async () => {
  using directory = new TestDirectory({ "suite.json": createReachSuite("left") });
  await using server = startMockServer(respondWithToolCall("move_to", { schema_version: "1", ...LEFT_GOAL }));
  const args = ["llm", "--suite", "suite.json", ...getServerFlags(server), "--contract", "strict", "--retries", "0"];
  const { receipts: [{ outcome, stage, steps, simTime, llm }], record } = await directory.runPlugins(...args);
  assert.deepEqual([outcome, stage, steps, simTime], ["tool-rejected", "tool-call", 0, 0]);
  assert.deepEqual(llm, { inferenceRequests: 1, toolRequests: 1, toolCalls: 0 });
  const [{ attempted, executed }] = record.summary;
  assert.deepEqual([record.settings.contract, attempted, executed], ["strict", 1, 0]);
});

Deno.test("move_to reaches the goal, done does not cause a success, and tool results report measurements", async () => {
  using directory = new TestDirectory({ "suite.json": createReachSuite("a", "b", "c") });
  await using server = startMockServer(
    respondWithToolCall("move_to", LEFT_GOAL),
    ...[
      respondWithToolCall("move_to", { x: 0.6, y: 0, z: 0.6 }),
      respondWithToolCall("move_to", { x: 0.2, y: 0, z: -0.03 }),
    ],
    ...[
      respondWithToolCall("move_to", { ...LEFT_GOAL, z: 0.15 }),
      respondWithToolCall("set_gripper", { opening: 1 }),
      respondWithToolCall("done"),
    ],
    respondWithToolCall("give_up", { reason: "Too far\x1b[2J" }),
  );
  const { receipts: [a, b, c], stdout } = await directory.runPlugins(
    "llm",
    "--suite",
    "suite.json",
    ...getServerFlags(server),
  );
  assert.deepEqual([a.outcome, a.llm], ["success", { inferenceRequests: 1, toolRequests: 1, toolCalls: 1 }]);
  assert.deepEqual([b.outcome, b.stage, b.simTime, b.llm!.toolCalls], ["timeout", "control", 10, 5]);
  assert.ok(Math.abs(b.metrics.finalError! - 0.05) < 0.002);
  const [outOfReach, belowTable, belowGoal, gripperOpened] = server.chatRequests.slice(2).map(getLastMessage);
  assert.match(outOfReach, /did not move: that point is 0\.\d+ m out of its reach/);
  assert.match(belowTable, /0\.0[2-9]\d m from that point/);
  assert.match(belowGoal, /has settled, 0\.00[01] m from that point.\nThe tip is at .* 0\.05\d m from the goal/);
  assert.match(gripperOpened, /opening is 1\.00/);
  assert.deepEqual([c.outcome, c.stage, c.steps], ["gave-up", "tool-call", 0]);
  assert.ok(stdout.includes("The model gave up: Too far\\u001b[2J"));
});

Deno.test('a model that follows the prompt puts the cube in the tray, and normalize converts its "1"', async () => {
  using directory = new TestDirectory();
  await using server = startMockServer(({ messages }) => {
    const parsePoint = (label: string) =>
      new RegExp(`${label} x=(\\S+), y=(\\S+), z=([\\d.]+\\d)`).exec(messages[1].content)!.slice(1).map(Number);
    const [cube, tray] = [parsePoint("cube is at"), parsePoint("centre")];
    const moveAbove = ([x, y, z]: number[], height: number) =>
      respondWithToolCall("move_to", { schema_version: "1", x, y, z: z + height });
    const setGripper = (opening: number) => respondWithToolCall("set_gripper", { opening });
    const plan = [setGripper(1), moveAbove(cube, 0.04), moveAbove(cube, 0), setGripper(0), moveAbove(cube, 0.04)];
    plan.push(
      moveAbove(tray, 0.045),
      moveAbove(tray, 0.005),
      setGripper(1),
      moveAbove(tray, 0.045),
      respondWithToolCall("done"),
    );
    return plan[messages.length / 2 - 1]();
  });
  const args = ["llm", "--scene", "so101-cube-to-tray", ...getServerFlags(server), "--contract", "normalize"];
  const { receipts, out } = await directory.runPlugins(...args);
  assert.deepEqual(receipts.map(({ outcome }) => outcome), ["success", "success"]);
  const request = JSON.parse(directory.readFile(out, receipts[0].transcript!.file)).entries
    .flatMap((entry: JsonBody) => entry.requests ?? []).find(({ tool }: JsonBody) => tool === "move_to");
  assert.deepEqual([request.arguments.schema_version, request.admitted.schema_version], ["1", 1]);
});

Deno.test("without --llm, the plugin gives up and names that option", async () => {
  using directory = new TestDirectory({ "suite.json": createReachSuite("left") });
  assert.match((await directory.runPlugins("llm", "--suite", "suite.json")).receipts[0].reason, /name one with --llm/);
});

Deno.test("on an unsupported task, the plugin gives up before any request to the model", async () => {
  const episode = {
    goal: { kind: "reach-joints" },
    robot: { actions: "torque" },
    llm: { begin: () => assert.fail("The plugin began a conversation") },
    giveUp(reason: string) {
      throw new Error(`gave-up: ${reason}`);
    },
  };
  await assert.rejects(start(episode as never), /gave-up: .* but this is reach-joints with torque actuators/);
});
