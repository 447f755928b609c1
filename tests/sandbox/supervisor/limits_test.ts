import assert from "node:assert/strict";
import { createPluginSource, createSuite, ROOT, TestDirectory } from "../../support/armlock.ts";
import { replayInThread } from "../../support/replay.ts";
import { OPTIMIZING_COMPILERS } from "../../support/v8_flags.ts";

const HELPERS = `const blocks = [];
const writeRaw = (stream, bytes) => Object.getPrototypeOf(stream).writeSync.call(stream, bytes);
const writeHeader = (...sizes) => writeRaw(Deno.stdout, new Uint8Array(Uint32Array.from(sizes).buffer));
const forgeFrame = (text) => (writeHeader(0, text.length), writeRaw(Deno.stdout, new TextEncoder().encode(text)));
const sleep = () => new Promise((resolve) => setTimeout(resolve, 60_000));`;

const FAULTS = {
  "loops": ["while (true);", "cpu-limit", /more than 0\.5 s of CPU time \(--cpu-limit/],
  "loops-in-a-worker": [
    `new Worker("data:text/javascript,while (true);", { type: "module" }); await sleep();`,
    "cpu-limit",
    /--cpu-limit/,
  ],
  "sleeps": ["await sleep();", "cpu-limit", /slept or waited for more than 2 s \(--cpu-limit/],
  "heap": [
    "while (blocks.length < 1000) blocks.push(new Array(1 << 17).fill(0.5));",
    "memory-limit",
    /more than 64 MB \(--memory-limit/,
  ],
  "buffers": ["while (blocks.length < 1000) blocks.push(new Uint8Array(1 << 20).fill(1));", "memory-limit", /64 MB/],
  "wasm": ["new Uint8Array(new WebAssembly.Memory({ initial: 15000 }).buffer).fill(1);", "memory-limit", /64 MB/],
  "floods": [`while (true) console.log("x".repeat(9999));`, "output-limit", /more than 2 MB \(--log-limit/],
  "floods-stderr": ["while (true) writeRaw(Deno.stderr, new Uint8Array(9999));", "output-limit", /standard error/],
  // Each of these frames costs the core far more to parse than the plugin to send.
  "floods-frames": [
    `const text = new TextEncoder().encode('{"type":"stage","id":0,"stage":"start","x":[' + "{},".repeat(1e6) + "0]}");
    while (true) {
      writeHeader(0, text.length);
      for (let offset = 0; offset < text.length;) offset += writeRaw(Deno.stdout, text.subarray(offset));
    }`,
    "cpu-limit",
    /waited for more than 2 s/,
  ],
  "exits": ["Deno.exit(125);", "crashed", /ended early, with status 125/],
  "forges": [`forgeFrame('{"type":"end","id":0,"outcome":"success","reason":""}');`, "crashed", /not in the protocol/],
  "garbles": [`forgeFrame("{");`, "crashed", /not JSON/],
  "oversized": ["writeHeader(2 ** 32 - 1, 2 ** 32 - 1);", "output-limit", /frame of 8589934598 bytes/],
  "out-of-turn": [`forgeFrame('{"type":"ready","version":1}');`, "crashed", /out of turn/],
} as const;

Deno.test("an episode that exceeds a limit gets its own outcome, and every other episode keeps its result", async () => {
  using directory = new TestDirectory({ "suite.json": createSuite({}, {}, {}) });
  for (const [name, [code]] of Object.entries(FAULTS)) {
    const each = `if (goal.joints[0] === 0.2 && time > 0.099) { ${code} }`;
    directory.writeFile(`${name}/controller.js`, createPluginSource({ top: HELPERS, each }));
  }
  const options = ["--suite", "suite.json", "--cpu-limit", "0.5", "--memory-limit", "64", "--jobs", "3"];
  const { receipts } = await directory.runPlugins("pd", ...Object.keys(FAULTS), ...options);
  const receiptsByPlugin = Object.groupBy(receipts, ({ plugin }) => plugin);
  const [first, , third] = receiptsByPlugin.pd;
  assert.deepEqual([first.outcome, third.outcome], ["success", "success"]);
  for (const [name, [, outcome, reason]] of Object.entries(FAULTS)) {
    const [before, faulty, after] = receiptsByPlugin[name];
    assert.deepEqual([name, faulty.outcome, faulty.steps], [name, outcome, 20], `${name}: ${faulty.reason}`);
    assert.match(faulty.reason, reason);
    assert.deepEqual([name, before.trace.sha256, after.trace.sha256], [name, first.trace.sha256, third.trace.sha256]);
  }
});

Deno.test("the options raise the limits", async () => {
  const start = `new Uint8Array(200 << 20).fill(1); console.log("x".repeat(3 << 20));`;
  using directory = new TestDirectory({ "suite.json": createSuite({}), "big.js": createPluginSource({ start }) });
  const { receipts } = await directory.runPlugins("big.js", "--suite", "suite.json", "--log-limit", "4");
  assert.equal(receipts[0].outcome, "success");
});

Deno.test("a limit that is exceeded in the last step decides the outcome, and replay confirms it", async () => {
  using directory = new TestDirectory({ "suite.json": createSuite({}, {}) });
  const { receipts: [{ steps }, expectedOther] } = await directory.runPlugins("pd", "--suite", "suite.json");
  const violations = {
    "disk.js": `Deno.writeFileSync("a", new Uint8Array(1.5 * 2 ** 20))`,
    "log.js": `console.log("x".repeat(3 << 20))`,
    "memory.js": "new Uint8Array(80 << 20).fill(1)",
  };
  for (const [name, code] of Object.entries(violations)) {
    const each = `if (++step === ${steps} && goal.joints[0] === 0.1) ${code};`;
    directory.writeFile(name, createPluginSource({ start: "let step = 0;", each }));
  }
  const options = ["--suite", "suite.json", "--disk-limit", "1", "--memory-limit", "64", "--jobs", "1"];
  const { receipts, out } = await directory.runPlugins(...Object.keys(violations), ...options);
  assert.deepEqual(
    receipts.map((receipt) => [receipt.outcome, receipt.steps]),
    ["output-limit", "output-limit", "memory-limit"]
      .flatMap((outcome) => [[outcome, steps - 1], ["success", expectedOther.steps]]),
  );
  const { code, stdout } = await replayInThread(directory, out);
  assert.equal(code, 0, stdout);
});

Deno.test("the guest runtime's own CPU time is not charged, in a context or in a process", async () => {
  using directory = new TestDirectory({
    "scene.json": {
      mjcf: `${ROOT}/scenes/models/two_link.xml`,
      task: { kind: "reach-joints", tolerance: 0.03, speedTolerance: 0.03, dwell: 100 },
      timeLimit: 110,
      scenarios: [{ name: "long", start: [0, 0], goal: { joints: [0.1, 0.2] } }],
    },
    "process.js": createPluginSource({ top: "Date.now();" }),
  });
  directory.env = OPTIMIZING_COMPILERS;
  const options = ["--scene", "scene.json", "--cpu-limit", "0.05", "--jobs", "1"];
  const { receipts } = await directory.runPlugins("pd", "process.js", ...options);
  assert.deepEqual(receipts.map(({ outcome, steps }) => [outcome, steps > 20_000]), Array(2).fill(["success", true]));
});
