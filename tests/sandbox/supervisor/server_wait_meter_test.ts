import assert from "node:assert/strict";
import { ServerWaitMeter } from "../../../sandbox/supervisor/server_wait_meter.ts";

const connections = { a: {}, b: {} };
type Event = [time: number, method: "startWait" | "endWait" | "recordAnswer", connection: keyof typeof connections];

/** Returns the measured wait at `endTime`. All times are in milliseconds. */
function measureWait(events: Event[], endTime: number) {
  let now = 0;
  const meter = new ServerWaitMeter(() => now);
  for (const [time, method, name] of events) {
    now = time;
    meter[method](connections[name]);
  }
  now = endTime;
  return Math.round(1000 * meter.measureSeconds());
}

Deno.test("a wait lasts from a request to its answer, and an idle connection does not wait", () => {
  assert.equal(measureWait([[10, "startWait", "a"]], 100), 90);
  assert.equal(measureWait([[10, "startWait", "a"], [15, "endWait", "a"]], 100), 5);
  const exchanges: Event[] = [[10, "startWait", "a"], [30, "recordAnswer", "a"], [130, "startWait", "a"], [
    150,
    "recordAnswer",
    "a",
  ]];
  assert.equal(measureWait(exchanges, 300), 40);
});

Deno.test("the time between the parts of an answer is a wait", () => {
  assert.equal(measureWait([[10, "startWait", "a"], [11, "recordAnswer", "a"], [60, "recordAnswer", "a"]], 200), 50);
});

Deno.test("overlapping waits count once", () => {
  const events: Event[] = [[0, "startWait", "a"], [10, "startWait", "b"], [20, "recordAnswer", "a"], [
    30,
    "recordAnswer",
    "b",
  ]];
  assert.equal(measureWait([...events, [40, "recordAnswer", "a"]], 100), 40);
});

Deno.test("the time in which Armlock was suspended is not a wait", () => {
  assert.equal(measureWait([[0, "startWait", "a"]], 60_000), 250);
});
