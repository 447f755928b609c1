import assert from "node:assert/strict";
import { buildScene } from "../../../core/env/build_scene.ts";
import { TraceFormat } from "../../../core/env/trace.ts";
import { TestDirectory } from "../../support/armlock.ts";
import {
  assertInputError,
  assertNear,
  createScene,
  createSceneFile,
  createSliderModel,
  simulate,
  startEpisode,
} from "../../support/simulate.ts";

const task = { module: "task.ts", dwell: 0.05 };
const createTaskSource = (body: string, otherMembers = "") =>
  `export default (setup: any) => ({\n  ${otherMembers}judge(state: any) {\n${body}\n} });`;
const createTaskScene = (code: string, settings = {}, model = createSliderModel()) =>
  createScene({ task: { ...task, ...settings } }, { "task.ts": code, "model.xml": model });

Deno.test("a custom task evaluates the true state, observes, and can end an episode", async () => {
  const code = createTaskSource(
    `const error = state.tool()[0] + state.body("cart").position[0] + state.sensor("encoder")[0] + state.position[0];
    const failure = state.touching("wall", "cart") ? { outcome: "collision", reason: "It hit the wall" } : undefined;
    return { accepted: state.velocity[0] < -setup.goal.speed, error, failure };`,
    "observe: ({ time }: any) => ({ clock: [time, setup.settings.gain] }),",
  );
  const model = createSliderModel({
    world: '<body name="wall" pos="0.5 0 0"><geom size="0.1"/></body>',
    rest: '<sensor><jointpos name="encoder" joint="rail"/></sensor>',
  });
  const scene = await createTaskScene(code, { observations: { clock: 2 }, settings: { gain: 7 } }, model);
  const scenario = { goal: { speed: 0.105 }, bias: { position: 5 } };
  assert.deepEqual(scene.task.describeGoal(scenario.goal), { kind: "own", dwell: 0.05, gain: 7, speed: 0.105 });
  const { outcome, steps, getColumn } = simulate(scene, scenario, () => [-1]);
  assert.deepEqual([outcome, steps, getColumn("observed.task.clock", 1)[3]], ["success", 15, 7]);
  assertNear(getColumn("error"), getColumn("position").map((x) => 4 * x));
  const crash = simulate(scene, scenario, () => [1]);
  assert.deepEqual([crash.outcome, crash.reason], ["collision", "It hit the wall"]);
});

Deno.test("a custom task keeps no state between episodes, and cannot move the arm", async () => {
  const code = `let calls = 0;\n${
    createTaskSource("state.position[0] = setup.goal.x++; return { accepted: true, error: ++calls + setup.goal.x };")
  }`;
  const scene = await createTaskScene(code);
  const [first, second] = [1, 2].map(() => simulate(scene, { goal: { x: 1 } }, () => [0]));
  assert.deepEqual([first.metrics.finalError, second.metrics.finalError, first.final.position], [13, 13, [0]]);
});

Deno.test("an error in a custom task is an input error, with its file and line", async () => {
  const validReturn = "return { accepted: false, error: 1 };";
  const observationSettings = { observations: { target: 3 } };
  const cases: [string, RegExp, object?][] = [
    ["export default function start() {\n\n  return 1 2;\n}", /Cannot load the scene's task: .* \(at .*task\.ts:3\)/],
    [createTaskSource("let a; let a;"), /already been declared \(at .*task\.ts:3\)/],
    [`\n\nawait 1;${createTaskSource(validReturn)}`, /await.*task\.ts:3/],
    [`\nthrow new Error("at the top");`, /task\.ts:2: the scene's task failed: Error: at the top/],
    [`import { x } from "./x.ts"; x;`, /task\.ts imports "\.\/x\.ts", but a task can import only types/],
    ["export const start = 1;", /must have `export default function start/],
    ["export default async () => ({ judge() {} });", /the function "judge", and not be async/],
    ['export default () => {\n throw new Error("no radius") };', /^suite\.json:1: goal: .*task\.ts:2: .*no radius/],
    [createTaskSource(`if (state.time > 0.5) null.x; ${validReturn}`), /task\.ts:3: .*TypeError/],
    [createTaskSource('throw "text";'), /task\.ts: the scene's task failed: text/],
    [createTaskSource('state.body("kart");'), /task\.ts:3: .*no body "kart". Did you mean "cart"/],
    [createTaskSource("Math.random();"), /task\.ts:3: .*cannot sample random numbers/],
    [createTaskSource("Date.now();"), /task\.ts:3: .*Date is not defined/],
    [createTaskSource("Deno.cwd();"), /task\.ts:3: .*Deno is not defined/],
    [createTaskSource("return true;"), /judge must return \{ accepted, error \}/],
    [createTaskSource("return { accepted: 1, error: 0 };"), /judge must return .* accepted/],
    [
      createTaskSource('return { accepted: true, error: 0, failure: { outcome: "success", reason: "" } };'),
      /failure\.outcome/,
    ],
    [createTaskSource("return { accepted: true, error: NaN };"), /at 0\.000 s, .* error: expected number, but got NaN/],
    [createTaskSource(validReturn, "observe: () => ({ target: [1] }),"), /it has "observe", .* "task\.observations"/],
    [createTaskSource(validReturn), /the function "observe"/, observationSettings],
    [
      createTaskSource(validReturn, "observe: () => ({ target: [1, NaN, 3] }),"),
      /"target" as 3 finite numbers/,
      observationSettings,
    ],
    [createTaskSource(validReturn), /task\.tolerance: unknown key/, { tolerance: 1 }],
    [createTaskSource(validReturn), /Cannot read the task .*other\.ts: there is no such file/, { module: "other.ts" }],
  ];
  for (const [code, message, settings] of cases) {
    await assertInputError(async () => simulate(await createTaskScene(code, settings), {}, () => [0]), message);
  }
});

Deno.test("observe is not called on the final state unless the final observation is read", async () => {
  const observe = "observe: ({ time }: any) => ({ target: [time < 0.995 ? time : NaN] }),";
  const code = createTaskSource("return { accepted: false, error: 1 };", observe);
  using episode = startEpisode(await createTaskScene(code, { observations: { target: 1 } }), {});
  while (!episode.step([0]));
  assert.equal(episode.handle.termination?.outcome, "timeout");
  await assertInputError(() => episode.handle.getObservation(), /"target" as 1 finite numbers/);
});

Deno.test("without its code, as in a run directory, a scene can be described but not simulated", async () => {
  const original = await createTaskScene(createTaskSource("return { accepted: true, error: 0 };"));
  const scene = await buildScene({ ...original.source, taskCode: undefined });
  assert.deepEqual(new TraceFormat(scene).columns, new TraceFormat(original).columns);
  await assertInputError(() => startEpisode(scene, {}), /is not available/);
});

Deno.test("a task that fails in the middle of a run stops it with status 2, and writes no receipt", async () => {
  using directory = new TestDirectory({
    "model.xml": createSliderModel(),
    "scene.json": createSceneFile({ task, scenarios: [{ name: "a" }, { name: "b" }] }),
    "task.ts": createTaskSource(
      'if (state.time > 0.5) throw new Error("late"); console.log("hi"); return { accepted: false, error: 1 };',
    ),
    "zero.js": "export default () => () => [0];",
  });
  for (const jobs of ["1", "2"]) {
    const args = ["zero.js", "--scene", ".", "--process-per-episode", "--json", "--jobs", jobs, "--out", jobs];
    const { code, stdout, stderr } = await directory.runCommand("run", ...args);
    assert.deepEqual([code, stdout, directory.readFile(jobs, "episodes.jsonl")], [2, "", ""]);
    assert.match(stderr, /task\.ts:3: the scene's task failed: Error: late\n/);
    assert.doesNotMatch(stderr, /Internal|\n +at /);
  }
});
