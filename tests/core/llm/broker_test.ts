import assert from "node:assert/strict";
import type { Broker } from "../../../core/llm/broker.ts";
import { UsageTracker } from "../../../core/llm/usage_tracker.ts";
import {
  createLlmSettings,
  respondWithError,
  respondWithToolCall,
  startMockServer,
} from "../../support/model_server.ts";
import { openBroker } from "./open_broker.ts";

const CONVERSATION = { system: "Hold.", tools: [{ name: "hold", description: "Holds." }], message: "Go." };

/** Sends requests until the attempt ends, and returns its outcome and the number of admitted calls. */
async function runAttempt(broker: Broker, plugin: string) {
  const session = broker.createSession(plugin, "scenario")!;
  for (let callCount = 0;; callCount++) {
    const result = await session.handleRequest(CONVERSATION, 0);
    if (!("outcome" in result)) continue;
    broker.recordOutcome({ plugin, outcome: result.outcome });
    return { ...result, callCount };
  }
}

Deno.test("each plugin has a request budget for an episode and one for the run", async () => {
  await using server = startMockServer(respondWithToolCall("hold"));
  const { broker } = await openBroker(createLlmSettings(server, "--llm-requests", "3", "--llm-run-requests", "5"));
  for (const plugin of ["a", "b"]) {
    for (const expected of [[3, "--llm-requests"], [2, "--llm-run-requests"], [0, "--llm-run-requests"]]) {
      const { outcome, callCount, reason } = await runAttempt(broker, plugin);
      assert.deepEqual([outcome, callCount, /--[\w-]+/.exec(reason)![0]], ["budget-spent", ...expected]);
    }
  }
  assert.equal(server.chatRequests.length, 10);
});

Deno.test("tokens and seconds have episode and run budgets too", () => {
  const budget = { requests: 10, tokens: 10, seconds: 10 };
  for (const resource of ["tokens", "seconds"]) {
    const runTracker = new UsageTracker({ ...budget, [resource]: 15 });
    const [first, second] = [new UsageTracker(budget, runTracker), new UsageTracker(budget, runTracker)];
    const exhaustedOptions = [first, first, second].map((tracker) => {
      tracker.addUsage({ requests: 1, tokens: 0, seconds: 0, [resource]: 5 });
      return tracker.describeExhaustedBudget()?.match(/--[\w-]+/)?.[0];
    });
    assert.deepEqual(exhaustedOptions, [undefined, `--llm-${resource}`, `--llm-run-${resource}`]);
  }
});

Deno.test("after three consecutive outages a plugin sends no more requests, and other plugins still do", async () => {
  await using server = startMockServer(respondWithError(500, "llama runner process has terminated"));
  const { broker } = await openBroker(createLlmSettings(server));
  const requestCounts = [];
  for (const plugin of ["a", "a", "a", "a", "b"]) {
    assert.equal((await runAttempt(broker, plugin)).outcome, "model-unavailable");
    requestCounts.push(server.chatRequests.length);
  }
  assert.deepEqual(requestCounts, [1, 2, 3, 3, 4]);
});

Deno.test("when no plugin needs the model, there is a warning and the server is not contacted", async () => {
  await using server = startMockServer(respondWithToolCall("hold"));
  const { broker, stderr } = await openBroker(createLlmSettings(server), { isGranted: false });
  assert.deepEqual([broker, server.requests], [undefined, []]);
  assert.match(stderr, /--llm is not used/);
});
