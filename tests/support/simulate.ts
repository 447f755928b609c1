// Runs episodes in the test's thread, without a guest process, for tests of the physics, tasks and environment.
import assert from "node:assert/strict";
import { runInThisContext } from "node:vm";
import { TraceFormat, TraceRecorder } from "../../core/env/trace.ts";
import { VectorEnvironment } from "../../core/env/vector_environment.ts";
import { WasmBatch } from "../../core/physics/wasm/wasm_batch.ts";
import { getThreadEngine } from "../../core/physics/native/library.ts";
import { NativeData } from "../../core/physics/native/native_data.ts";
import { SimulationBatch } from "../../core/physics/simulation_batch.ts";
import { InputError } from "../../core/base/errors.ts";
import { getRootLocation, parseJson } from "../../core/base/json_document.ts";
import { mujoco } from "../../core/physics/mujoco.ts";
import { Random } from "../../core/base/random.ts";
import { createColumnReader, getRowCount } from "../../core/base/npy.ts";
import { buildScene, type Scene } from "../../core/env/build_scene.ts";
import { readScene } from "../../core/env/read_scene.ts";
import { resolveScenario } from "../../core/env/resolve_scenario.ts";
import type { Observation } from "../../sandbox/sdk/contract.ts";
import { createScratch as createGuestScratch } from "../../sandbox/guests/typescript/scratch.ts";
import { generateObservationReader } from "../../sandbox/guests/typescript/observation_reader.ts";
import { TestDirectory } from "./armlock.ts";

export type Policy = (observation: Observation, step: number) => ArrayLike<number>;

export async function openScene(reference: string, mjcf?: string) {
  return await buildScene(await readScene(reference, ".", mjcf));
}

/** A 1 kg mass on a rail, without gravity, whose motion has a closed form. The arguments are MJCF fragments. */
export function createSliderModel({ option = "", joint = "", body = "", world = "", actuator = "", rest = "" } = {}) {
  return `<mujoco>
  <option timestep="0.01" gravity="0 0 0" ${option}/>
  <worldbody>
    <body name="cart">
      <joint name="rail" type="slide" axis="1 0 0" ${joint}/>
      <geom size="0.1" mass="1"/>
      <site name="centre"/>
      ${body}
    </body>
    ${world}
  </worldbody>
  <actuator>${actuator || '<motor name="drive" joint="rail"/>'}</actuator>
  ${rest}
</mujoco>`;
}

/** Returns a scene file for `model.xml`, with `overrides` replacing its keys. */
export function createSceneFile(overrides: object = {}) {
  const task = { kind: "reach-point", tolerance: 0.05, dwell: 0.1 };
  return { mjcf: "model.xml", tool: { site: "centre" }, task, timeLimit: 1, ...overrides };
}

/** Builds a scene on the slider model. `files` adds or replaces files in the scene's directory. */
export async function createScene(overrides: object = {}, files: Record<string, unknown> = {}) {
  using directory = new TestDirectory({
    "model.xml": createSliderModel(),
    "scene.json": createSceneFile(overrides),
    ...files,
  });
  return await openScene(directory.path);
}

/** Returns what a plugin's `scratch()` returns. */
export function createScratch({ model, robot }: Scene) {
  return createGuestScratch(mujoco, model, new mujoco.MjData(model), robot);
}

/** Returns a batch on the thread's engine, which is the native one in tests/system/native. */
export function createPhysicsBatch(scene: Scene) {
  return getThreadEngine() === "native"
    ? new SimulationBatch(scene, new NativeData(scene.model))
    : new WasmBatch(scene);
}

export function createScenario(scene: Scene, keys: object) {
  const document = parseJson("suite.json", new TextEncoder().encode(JSON.stringify({ name: "test", ...keys })));
  using physics = new WasmBatch(scene);
  return resolveScenario(scene, physics, document.value, getRootLocation(document), new Random("test"));
}

/** Starts an episode that records a trace. It has its own environment, unless `sharedEnvironment` is passed. */
export function startEpisode(scene: Scene, scenarioKeys: object, sharedEnvironment?: VectorEnvironment) {
  const scenario = createScenario(scene, scenarioKeys);
  const environment = sharedEnvironment ?? new VectorEnvironment(scene, { slotCount: 1, secret: "" });
  const trace = new TraceRecorder(new TraceFormat(scene));
  const handle = environment.reset(environment.findFreeSlot(), scenario, [trace]);
  const readObservation = runInThisContext(generateObservationReader(scene.observation.fields));
  function step(action: ArrayLike<number>) {
    environment.step([handle.slot], Float64Array.from(action));
    return handle.termination;
  }
  return {
    handle,
    trace,
    step,
    stepPolicy: (policy: Policy) => step(policy(readObservation(handle.getObservation()), handle.stepCount)),
    [Symbol.dispose]: () => void (sharedEnvironment || environment[Symbol.dispose]()),
  };
}

/** Runs an episode to its end. */
export function simulate(scene: Scene, scenarioKeys: object, policy: Policy) {
  using episode = startEpisode(scene, scenarioKeys);
  while (!episode.stepPolicy(policy));
  const { handle: { termination, result }, trace: { table } } = episode;
  /** Returns element `index` of a trace column at every step. */
  function getColumn(name: string, index = 0) {
    const readRow = createColumnReader(table, name);
    return Array.from({ length: getRowCount(table) }, (_, row) => readRow(row)[index]);
  }
  return { ...termination!, ...result!, table, getColumn };
}

export function assertNear(actual: unknown, expected: number | number[], tolerance = 1e-9) {
  const [actualValues, expectedValues] = [[actual].flat() as number[], [expected].flat()];
  const isNear = actualValues.length === expectedValues.length &&
    actualValues.every((value, i) => Math.abs(value - expectedValues[i]) <= tolerance);
  assert.ok(
    isNear && !actualValues.includes(null!),
    `${JSON.stringify(actual)} is not within ${tolerance} of ${expected}`,
  );
}

/** Asserts that `action` throws an `InputError` (exit status 2) whose message matches `message`. */
export async function assertInputError(action: () => unknown, message: RegExp) {
  await assert.rejects(async () => await action(), (error: Error) => {
    assert.ok(error instanceof InputError, `expected ${message}, but got ${error.stack}`);
    assert.match(error.message, message);
    return true;
  }, `expected ${message}`);
}
