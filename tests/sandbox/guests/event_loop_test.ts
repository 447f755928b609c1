import assert from "node:assert/strict";
import { createPluginSource, createSuite, TestDirectory } from "../../support/armlock.ts";

const REJECT = `Promise.reject(new Error("lost"));`;
const IN_FIRST_SCENARIO = "if (goal.joints[0] === 0.1)";

Deno.test("an unawaited rejection ends only its own episode, with its line, in either kind of context and in a process", async () => {
  const inStep = (code: string) => ({ each: `${IN_FIRST_SCENARIO} if (Math.abs(time - 0.1) < 1e-6) ${code}` });
  const cases = {
    load: [{ top: REJECT }, { steps: 0, line: 1 }],
    start: [{ start: `${IN_FIRST_SCENARIO} ${REJECT}` }, { steps: 0, line: 4 }],
    step: [inStep(REJECT), { steps: 20, line: 7 }],
    async: [inStep(`(async () => { await null; throw new Error("lost"); })();`), { steps: 20, line: 7 }],
    subclass: [inStep(`(class extends Promise {}).reject(new Error("lost"));`), { steps: 20, line: 7 }],
  };
  using directory = new TestDirectory({ "suite.json": createSuite({}, {}) });
  const plugins = Object.entries(cases).flatMap(([name, [parts, expected]]) =>
    Object.entries({ frozen: "", mutable: "globalThis;", process: "Date.now();" }).map(([guestKind, prefix]) => {
      const file = `${name}_${guestKind}.js`;
      directory.writeFile(file, prefix + createPluginSource(parts));
      return { file, isInEveryEpisode: name === "load", ...expected };
    })
  );
  const { receipts } = await directory.runPlugins(
    ...plugins.map(({ file }) => file),
    "--suite",
    "suite.json",
    "--jobs",
    "1",
  );
  for (const { file, isInEveryEpisode, steps, line } of plugins) {
    const [first, second] = receipts.filter(({ plugin }) => plugin === file);
    assert.deepEqual(
      [first.outcome, first.reason, first.steps, second.outcome],
      ["crashed", `Error: lost (at ${file}:${line})`, steps, isInEveryEpisode ? "crashed" : "success"],
    );
  }
});

Deno.test("timers fire between synchronous steps, and an error in one ends the episode", async () => {
  // The timer is due when the step returns, because the step outlasts its delay.
  const createSource = (callback: string) =>
    createPluginSource({
      start: "let isFired = false;",
      each: `if (time === 0) { setTimeout(${callback}, 1); for (const end = Date.now() + 5; Date.now() < end;); }
        if (time > 0.1 && !isFired) episode.giveUp("The timer did not fire");`,
    });
  using directory = new TestDirectory({
    "suite.json": createSuite({}),
    "fires.js": createSource("() => isFired = true"),
    "handled.js": createPluginSource({ each: `const promise = ${REJECT} await null; promise.catch(() => {});` }),
    "interval.js": createPluginSource({ top: "setInterval(() => {}, 1);" }),
    "throws.js": createSource(`() => { throw new Error("late"); }`),
  });
  const plugins = ["fires.js", "handled.js", "interval.js", "throws.js"];
  const { receipts } = await directory.runPlugins(...plugins, "--suite", "suite.json", "--jobs", "1");
  assert.deepEqual(receipts.map(({ outcome }) => outcome), ["success", "success", "success", "crashed"]);
  assert.equal(receipts[3].reason, "Error: late (at throws.js:7)");
});
