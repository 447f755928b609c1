import assert from "node:assert/strict";
import { createColumnReader } from "../../../core/base/npy.ts";
import { createPluginSource, createSuite, TestDirectory } from "../../support/armlock.ts";
import { OPTIMIZING_COMPILERS } from "../../support/v8_flags.ts";

const STATEFUL_PLUGIN = {
  "stateful/controller.ts": `
    import { increment } from "./counter.ts";
    const offset = Math.random() / 100;
    let integral = 0;
    export default ({ goal }) => ({ time, position, velocity }) => {
      integral += (goal.joints[0] - position[0]) / 1000;
      // One episode moves to a process while the others in its batch are running.
      if (goal.joints[0] === 0.3 && time > 0.2) Date.now();
      if (time === 0) console.log(goal.joints[0], offset);
      const extra = integral + offset + increment() / 1e5 + Math.random() / 100;
      return goal.joints.map((target, i) => 8 * (target - position[i]) - 3 * velocity[i] + extra);
    };`,
  "stateful/counter.ts": "let count = 0; export const increment = () => count++;",
};

Deno.test("receipts and logs do not depend on --jobs, order, batching or V8's compilers, with module state and noise", async () => {
  const suite = createSuite(...Array(4).fill({ noise: { position: 0.002, velocity: 0.005 } }));
  using directory = new TestDirectory({
    ...STATEFUL_PLUGIN,
    "suite.json": suite,
    "reversed.json": { ...suite, scenarios: suite.scenarios.toReversed() },
  });
  const runSuite = async (...args: string[]) => {
    const { receipts, log } = await directory.runPlugins("stateful", "pd", "--suite", ...args);
    return receipts.map((receipt) => ({ ...receipt, logText: log(receipt) }));
  };
  const expected = await runSuite("suite.json", "--jobs", "1");
  assert.equal(new Set(expected.map(({ trace }) => trace.sha256)).size, 8);
  assert.ok(expected.every(({ steps }) => steps > 100));
  assert.deepEqual(await runSuite("suite.json", "--process-per-episode"), expected);
  directory.env = OPTIMIZING_COMPILERS;
  assert.deepEqual(await runSuite("reversed.json", "--jobs", "3"), expected);
});

Deno.test("a sampled scenario depends only on the seed, the secret and its index", async () => {
  using directory = new TestDirectory();
  const getTraceHashes = async (...args: string[]) => {
    const { receipts } = await directory.runPlugins("pd", "--scene", "two-link", "--episodes", ...args);
    return receipts.map(({ trace }) => trace.sha256);
  };
  const [five, two, otherSeed, otherSecret] = await Promise.all([
    getTraceHashes("5", "--seed", "3"),
    getTraceHashes("2", "--seed", "3"),
    getTraceHashes("2", "--seed", "4"),
    getTraceHashes("2", "--seed", "3", "--secret", "x"),
  ]);
  assert.deepEqual(two, five.slice(0, 2));
  assert.equal(new Set([...five, ...otherSeed, ...otherSecret]).size, 9);
});

Deno.test("a plugin shares no memory with the simulation", async (test) => {
  using directory = new TestDirectory({
    "suite.json": createSuite({ start: [0.25, 0] }),
    "cheat.ts": `export default async ({ goal, robot, scratch }) => {
      const { mujoco, model, data } = await scratch();
      const target = [...goal.joints];
      Object.assign(goal, { joints: [0.25, 0], tolerance: 10 });
      robot.actuators[0].range = [5, 6];
      return (observation) => {
        data.qpos.set(target);
        mujoco.mj_step(model, data);
        observation.position = target;
        return [0, 0];
      };
    }`,
    "keep.ts": createPluginSource({
      start: "let first;",
      each: "first ??= observation; if (time > 0) episode.record('kept', first.position[0] + first.time);",
    }),
  });
  const { receipts: [cheat, keep], trace } = await directory.runPlugins(
    "cheat.ts",
    "keep.ts",
    "--suite",
    "suite.json",
    "--jobs",
    "1",
  );
  await test.step("only its actions move the arm", () => {
    assert.deepEqual([cheat.outcome, cheat.final.position], ["timeout", [0.25, 0]]);
  });
  await test.step("an observation that it keeps does not change, and its signals are in the trace", () => {
    const getSignal = createColumnReader(trace(keep), "signal.kept");
    assert.deepEqual([getSignal(0)[0], getSignal(1)[0], getSignal(keep.steps - 1)[0]], [NaN, 0.25, 0.25]);
  });
});
