import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { sha256 } from "../../../core/base/hash.ts";
import { createColumnReader, encodeNpy } from "../../../core/base/npy.ts";
import { findNativeLibrary } from "../../../core/physics/native/find_library.ts";
import { writeEpisodeFile } from "../../../core/records/episode_files.ts";
import { runRestrictedCommand } from "../../../core/runtime/run_restricted_command.ts";
import { createPluginSource, createSuite, TestDirectory } from "../../support/armlock.ts";
import { hashRunDirectory } from "../../support/run_directories.ts";

const NATIVE = ["--engine", "native"];
const LIBRARY_PATH = findNativeLibrary("python3");

async function assertCommand(directory: TestDirectory, args: string[], expectedCode: number, pattern: RegExp) {
  const { code, stdout, stderr } = await directory.runCommand(...args);
  assert.equal(code, expectedCode, stdout + stderr);
  assert.match(stdout + stderr, pattern);
}

Deno.test("a worker has revoked ffi before its command runs, and the main thread has not", async () => {
  let report;
  await runRestrictedCommand({
    workerUrl: new URL("permissions_worker.ts", import.meta.url),
    permissions: { nativeLibrary: LIBRARY_PATH },
    readInput: () => LIBRARY_PATH,
    handleRequest: (request) => report = request,
  });
  assert.deepEqual(report, { engine: "native", errors: ["NotCapable", "NotCapable"] });
  assert.equal(Deno.permissions.querySync({ name: "ffi" }).state, "granted");
});

Deno.test("a native run is recorded as that, does not depend on --jobs, and is replayed without the library", async () => {
  using directory = new TestDirectory();
  const args = ["pd", "--scene", "two-link", "--episodes", "8", ...NATIVE];
  const run = await directory.runPlugins(...args, "--jobs", "1");
  const parallelRun = await directory.runPlugins(...args, "--jobs", "2");
  const [serial, parallel] = [run, parallelRun].map(({ out }) => hashRunDirectory(directory.resolvePath(out)));
  assert.deepEqual(parallel, serial);
  assert.equal(run.record.engine, "native");
  assert.equal(run.record.confinement.core.nativeLibrary, LIBRARY_PATH);

  const replay = ["replay", run.out];
  await assertCommand(directory, [...replay, "--python", "missing"], 0, /the wasm engine with a tolerance of 1e-9/);
  await assertCommand(directory, [...replay, "--plugin", "pd"], 2, /add --engine native/);
  await assertCommand(directory, [...replay, "--plugin", "pd", ...NATIVE], 0, /Every number is the same[^]*gives the/);

  const [receipt] = run.receipts;
  const editTrace = (column: string, increment: number) => {
    const table = run.trace(receipt);
    createColumnReader(table, column)(7)[0] += increment;
    writeEpisodeFile(directory.resolvePath(run.out), receipt.trace.file, ...encodeNpy(table));
    receipt.trace.sha256 = sha256(...encodeNpy(table));
    directory.writeFile(`${run.out}/episodes.jsonl`, run.receipts.map((each) => `${JSON.stringify(each)}\n`).join(""));
  };
  editTrace("position", 1e-8);
  await assertCommand(directory, replay, 1, /step 8: position\[0\][^]*Not confirmed/);
  editTrace("contacts", 1);
  await assertCommand(directory, replay, 3, /different contacts \(1 recorded, 0 replayed\)[^]*nor evidence of forgery/);
});

Deno.test("resume, merge, report and replay do not mix engines", async () => {
  using directory = new TestDirectory({ "suite.json": createSuite({}, {}) });
  const args = ["pd", "--suite", "suite.json", "--shard"];
  const native = await directory.runPlugins(...args, "1/2", ...NATIVE);
  const wasm = await directory.runPlugins(...args, "2/2");
  assert.equal(wasm.record.engine, "wasm");
  assert.equal(wasm.record.confinement.core.nativeLibrary, undefined);
  const mismatch = /--engine is wasm, not native/;
  await assertCommand(directory, ["run", ...args, "1/2", "--out", native.out, "--resume"], 3, mismatch);
  await assertCommand(directory, ["merge", native.out, wasm.out, "--out", "merged"], 2, mismatch);
  await assertCommand(directory, ["report", native.out, wasm.out, "--out", "page.html"], 0, /2 sets of conditions/);
  await assertCommand(directory, ["replay", wasm.out, ...NATIVE], 2, /omit --engine/);
});

Deno.test("grade and check run natively, and --from reuses no episode of another engine", async () => {
  using directory = new TestDirectory({
    "suite.json": { ...createSuite({}), secret: "s" },
    "class/ada.ts": createPluginSource(),
  });
  const grade = ["grade", "class", "--suite", "suite.json", "--out"];
  await assertCommand(directory, [...grade, "native", ...NATIVE], 0, /ada/);
  assert.equal(directory.openRun("native").record.engine, "native");
  await assertCommand(directory, [...grade, "wasm", "--from", "native"], 0, /can be reused: --engine is wasm, not/);
  await assertCommand(directory, ["check", "class/ada.ts", "--suite", "suite.json", ...NATIVE], 0, /ada/);
});

Deno.test("an action that diverges ends only its episode, and MuJoCo prints and writes no warning", async () => {
  using directory = new TestDirectory({
    "model.xml": '<mujoco><worldbody><body><joint name="j" type="slide"/><geom size="0.01"/></body></worldbody>' +
      '<actuator><motor joint="j"/></actuator></mujoco>',
    "scene.json": { mjcf: "model.xml", task: { kind: "reach-joints", tolerance: 0.01, dwell: 0.1 }, timeLimit: 1 },
    "suite.json": { scene: "scene.json", scenarios: [{ name: "a", goal: { joints: [1] } }] },
    "huge.ts": "export default () => () => [9e9];",
  });
  const { receipts, stdout, stderr } = await directory.runPlugins("huge.ts", "--suite", "suite.json", ...NATIVE);
  assert.equal(receipts[0].outcome, "unstable");
  assert.doesNotMatch(stdout + stderr, /warning/i);
  assert.ok(!existsSync(directory.resolvePath("MUJOCO_LOG.TXT")));
});

Deno.test("a library that is missing, of another version or damaged gets the command that installs it", async () => {
  using directory = new TestDirectory();
  const venv = directory.resolvePath("venv");
  assert.ok((await new Deno.Command("python3", { args: ["-m", "venv", "--without-pip", venv] }).output()).success);
  const [{ name: pythonName }] = Deno.readDirSync(`${venv}/lib`);
  const packagePath = `venv/lib/${pythonName}/site-packages/mujoco`;
  const args = ["run", "pd", "--scene", "two-link", ...NATIVE, "--python", venv];
  await assertCommand(directory, args, 3, /has none\..*python3' -m pip install mujoco==4\.2\.0/);
  directory.writeFile(`${packagePath}/libmujoco.so.3.3.7`, "");
  await assertCommand(directory, args, 3, /has 3\.3\.7\..*pip install mujoco==4\.2\.0/);
  directory.writeFile(`${packagePath}/libmujoco.so.4.2.0`, "");
  await assertCommand(directory, args, 3, /^error: Cannot load .*pip install --force-reinstall mujoco==4\.2\.0\n$/s);
});
