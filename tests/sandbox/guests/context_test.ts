import assert from "node:assert/strict";
import { createPluginSource, createSuite, TestDirectory } from "../../support/armlock.ts";

/** This expression does not move the episode, and does not keep it out of a frozen context. */
const GET_GUEST_KIND = `(Object.hasOwn(console, "table") ? "process" : "context")`;

/** Returns the objects that are reachable from `roots` and whose prototype chain ends in another realm. */
const FIND_FOREIGN_OBJECTS = `function findForeignObjects(roots) {
  const objects = new Set(roots);
  for (const object of objects) {
    if (Object(object) !== object) continue;
    objects.add(Object.getPrototypeOf(object));
    for (const key of Reflect.ownKeys(object)) {
      const { value, get, set } = Object.getOwnPropertyDescriptor(object, key);
      objects.add(value).add(get).add(set);
    }
  }
  const isForeignRoot = (object) => Object.getPrototypeOf(object) === null && Object.hasOwn(object, "isPrototypeOf");
  return [...objects].filter((each) => Object(each) === each && each !== Object.prototype && isForeignRoot(each));
}`;

Deno.test("no object of the host's realm is reachable from a context", async () => {
  const start = `
    const scratch = await episode.scratch();
    const pose = episode.robot.joints.map(() => 0.1);
    const roots = [
      globalThis, episode, sdk, import.meta, data, commonJs, scratch, scratch.robot, episode.scratch(),
      scratch.toolAt(pose), scratch.jointAnchors(pose), scratch.massMatrix(pose), scratch.biasForces(pose),
      sdk.holdingAction(scratch, pose), sdk.solveIk(scratch, scratch.toolAt(pose), { from: pose }),
      import("armlock"), await import("armlock"), await import("./lib/" + "common.cjs"), await commonJs.load(),
    ];
    const recurse = () => { try { recurse(); } catch (error) { roots.push(error); } };
    recurse();
    for (const action of [() => episode.record("", 0), () => import("./broken.js"), () => null.x]) {
      try { await action(); } catch (error) { roots.push(error, error.stack); }
    }
    return (observation) => episode.giveUp([findForeignObjects([...roots, observation]).length, ${GET_GUEST_KIND}]);`;
  using directory = new TestDirectory({
    "p/controller.js": `import * as sdk from "armlock";
      import data from "./data.json" with { type: "json" };
      import commonJs from "./lib/common.cjs";
      ${FIND_FOREIGN_OBJECTS}
      export default async (episode) => { ${start} };`,
    "p/data.json": { gains: [1] },
    "p/lib/common.cjs": `module.exports = { wrapper: [this, arguments, require], load: () => import("armlock") };`,
    "p/broken.js": "let a; let a;",
    // The control shows that the search finds an object of another realm.
    "control.js": `import { runInNewContext } from "node:vm";
      ${FIND_FOREIGN_OBJECTS}
      export default ({ giveUp }) => giveUp(findForeignObjects([{ foreign: runInNewContext("[]") }]).length);`,
  });
  const { receipts } = await directory.runPlugins(
    "p",
    "control.js",
    "--scene",
    "so101-reach",
    "--episodes",
    "2",
    "--jobs",
    "1",
  );
  assert.deepEqual(receipts.map(({ reason }) => reason), ["1", "1", "0,context", "0,context"]);
});

Deno.test("whatever a context lacks moves the episode to a process, with the same trace, signals and log", async () => {
  const traps = {
    clock: "Date.now()",
    timer: "await new Promise((resolve) => setTimeout(resolve))",
    typeof: `assert(typeof Deno === "object")`,
    in: `assert("WebAssembly" in globalThis)`,
    collector: "new WeakRef({})",
    caught: "try { performance.now(); } catch {}",
    eval: `assert(eval("1") === 1)`,
    constructor: `assert(episode.constructor.constructor("return 1")() === 1)`,
    async_constructor: `assert(await (async () => {}).constructor("return 1")() === 1)`,
    stack_hook: "Error.prepareStackTrace = (_, sites) => sites; assert(new Error().stack[0].getLineNumber())",
    error_class: "globalThis.Error = class extends Error {}",
    frozen_built_in: "Object.assign(Math, { gain: 1 }); assert(Math.gain === 1)",
    frozen_inherited_property: `assert(Object.assign(new Error(), { name: "Mine" }).name === "Mine")`,
    last_match: `/(a)/.test("a"); assert(RegExp.$1 === "a")`,
    import: `assert((await import("node:path")).sep === "/")`,
    console: "console.assert(true)",
    bindings: "assert((await episode.scratch()).model.nv === 2)",
    sdk_error: "try { solveIk(await episode.scratch()); } catch (error) { assert(error instanceof TypeError); }",
    replaced_method: `const scratch = await episode.scratch();
      let callCount = 0;
      scratch.biasForces = () => [callCount++, 0];
      holdingAction(scratch, [0, 0]);
      assert(callCount === 1)`,
    sdk_argument: "holdingAction(await episode.scratch(), new Int8Array(2))",
  };
  const createSource = (trap: string) =>
    createPluginSource({
      top: `import { holdingAction, solveIk } from "armlock";
        const assert = (condition) => { if (!condition) throw new Error("Assertion failed"); };`,
      start: "let step = 0; console.log(Math.random(), { gains: Float64Array.of(-0, NaN) }, [undefined]);",
      each: `episode.record("random", Math.random());
        if (++step === 10 && goal.joints[0] === 0.1) { ${trap}; }
        if (step === 20) episode.giveUp(${GET_GUEST_KIND});
        await null;`,
    });
  using directory = new TestDirectory({ "suite.json": createSuite({}, {}), "control.js": createSource("") });
  for (const [name, trap] of Object.entries(traps)) directory.writeFile(`${name}.js`, createSource(trap));
  const plugins = Object.keys(traps).map((name) => `${name}.js`);
  const { receipts, log } = await directory.runPlugins(
    "control.js",
    ...plugins,
    "--suite",
    "suite.json",
    "--jobs",
    "1",
  );
  const getResults = (name: string) =>
    receipts.filter(({ plugin }) => plugin === name).map((each) => [each.reason, each.trace.sha256, log(each)]);
  const [[firstKind, ...first], second] = getResults("control.js");
  assert.deepEqual([firstKind, second[0]], ["context", "context"]);
  for (const name of plugins) assert.deepEqual([name, ...getResults(name)], [name, ["process", ...first], second]);
});

Deno.test("an episode sees no change that another one makes to globals, prototypes, modules or arguments", async () => {
  const source = (top: string) =>
    `import * as sdk from "armlock";
    import data from "./data.json" with { type: "json" };
    ${top}
    export default async (episode) => {
      const scratch = await episode.scratch();
      const { robot, params, goal, giveUp } = episode;
      const targets = [globalThis, Array.prototype, Math, Math.random, Error, console.log, sdk.clip, sdk.solveIk, data,
        robot, robot.joints[0], params, goal, giveUp, episode.scratch, scratch, scratch.toolAt];
      const changedCount = targets.filter((target) => target.mark).length;
      const lastMatch = RegExp.$1;
      scratch.biasForces([NaN, 1], [5, 5]);
      /(.)/.test("x");
      for (const target of targets) target.mark = true;
      giveUp(JSON.stringify([changedCount, lastMatch === "x", scratch.biasForces([0, 0]).every(Number.isFinite)]));
    };`;
  using directory = new TestDirectory({
    "suite.json": createSuite({}, {}, {}),
    "context/controller.js": source(""),
    "context/data.json": {},
    "process/controller.js": source("Date.now();"),
    "process/data.json": {},
  });
  const { receipts } = await directory.runPlugins("context", "process", "--suite", "suite.json", "--jobs", "1");
  assert.deepEqual(receipts.map(({ reason }) => reason), Array(6).fill("[0,false,true]"));
});

Deno.test("nothing that is mutable in a frozen context is reachable from two episodes", async () => {
  // The words that would select a new context for each episode must not occur in this source.
  const source = `import * as sdk from "armlock";
    import data from "./data.json" with { type: "json" };
    const wrapperArguments = arguments;
    export default async (episode) => {
      const scratch = await episode.scratch();
      const captured = {};
      Error.captureStackTrace(captured);
      const objects = new Set([
        episode, sdk, data, import.meta, wrapperArguments, scratch, scratch.robot, scratch.massMatrix([0, 0]), captured,
        await import("armlock"), await import("./data.json", { with: { type: "json" } }), episode.scratch(), console,
        Math, JSON, Proxy, Symbol, BigInt, WeakMap, DataView, Float64Array, AggregateError, DisposableStack, parseInt,
        ((strings) => strings)\`a\`, /a/d.exec("a"), "a".matchAll(/a/g), new TypeError(), (function* () {})(),
        (async function* () {})(), [].keys().map(() => 0), Iterator.concat?.([]), Iterator.zip?.([]), new Map().keys(),
        Proxy.revocable({}, {}), Promise.withResolvers(), (function () { return arguments; })(),
      ]);
      return (observation) => {
        let [markedCount, mutableCount] = [0, 0];
        for (const object of objects.add(observation)) {
          if (Object(object) !== object) continue;
          objects.add(Object.getPrototypeOf(object));
          for (const key of [...Object.getOwnPropertyNames(object), ...Object.getOwnPropertySymbols(object)]) {
            const { value, get, set } = Object.getOwnPropertyDescriptor(object, key);
            objects.add(value).add(get).add(set);
          }
          if (Object.hasOwn(object, "mark")) markedCount++;
          else if (!Object.isFrozen(object)) mutableCount += Number(Object.assign(object, { mark: true }).mark);
        }
        episode.giveUp([Object.isFrozen(Math), markedCount, mutableCount > 20]);
      };
    };`;
  using directory = new TestDirectory({
    "suite.json": createSuite({}, {}),
    "p/controller.js": source,
    "p/data.json": {},
  });
  const { receipts } = await directory.runPlugins("p", "--suite", "suite.json", "--jobs", "1");
  assert.deepEqual(receipts.map(({ reason }) => reason), ["true,0,true", "true,0,true"]);
});
