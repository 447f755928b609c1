// Compares the simulation and the Python guest with native MuJoCo and with the TypeScript SDK.
import assert from "node:assert/strict";
import { WasmBatch } from "../../../core/physics/wasm/wasm_batch.ts";
import { FIXTURES, TestDirectory } from "../../support/armlock.ts";
import { assertNear, createScene, createSceneFile, createSliderModel, openScene } from "../../support/simulate.ts";
import { simulate } from "../../support/simulate.ts";
import { runPython } from "./plugin_source.ts";

Deno.test("every MuJoCo model of Gymnasium loads unedited, and agrees with native MuJoCo after 100 steps", async () => {
  const script = `
import gymnasium, json, mujoco, numpy, pathlib, sys
# By default, MuJoCo writes its warnings to a file in the working directory.
mujoco.set_mju_user_warning(lambda message: None)
results = []
for path in [*sorted(pathlib.Path(gymnasium.__file__).parent.glob("envs/mujoco/assets/*.xml")), sys.argv[1]]:
    model = mujoco.MjModel.from_xml_path(str(path))
    data = mujoco.MjData(model)
    data.ctrl = 0.2 * numpy.cos(numpy.arange(model.nu))
    mujoco.mj_step(model, data, 100)
    results.append([str(path), data.ctrl.tolist(), [*data.qpos, *data.qvel]])
print(json.dumps(results))`;
  const results = JSON.parse(await runPython("-c", script, `${FIXTURES}/models/inertia_from_geom/model.xml`));
  assert.ok(results.length > 12);
  for (const [mjcf, controls, expected] of results) {
    using physics = new WasmBatch(await createScene({ mjcf, tool: { body: "world" } }));
    const state = physics.reset(0, {});
    const actual = new Float64Array(expected.length);
    physics.step(Int32Array.of(0), 1, Float64Array.from(controls), {
      afterPhysicsStep: () => state.stepCount < 100,
      afterControlStep: () => state.readGeneralizedState(actual, 0),
    });
    const error = Math.max(...expected.map((value: number, i: number) => Math.abs(value - actual[i])));
    assert.ok(error <= 1e-9, `${mjcf} differs by ${error}`);
  }
});

Deno.test("a sensor with an interval samples in the same steps as in native MuJoCo", async () => {
  const script = `
import mujoco, sys
model = mujoco.MjModel.from_xml_path(sys.argv[1])
data, readings = mujoco.MjData(model), []
for _ in range(500):
    mujoco.mj_forward(model, data)
    readings.append(float(data.sensordata[0]))
    data.ctrl = 1
    mujoco.mj_step(model, data)
print(readings)`;
  const directory = `${FIXTURES}/models/sensor_interval`;
  const { getColumn } = simulate(await openScene(directory), { goal: { joints: [-1] } }, () => [1]);
  assertNear(getColumn("observed.sensors.slow"), JSON.parse(await runPython("-c", script, `${directory}/model.xml`)));
});

Deno.test("scratch() in Python loads meshes that differ only in their directories", async () => {
  using directory = new TestDirectory({
    "a.py": "def start(episode):\n    episode.give_up(str(episode.scratch().model.mesh_pos[:, 0].round(4).tolist()))",
  });
  const { receipts } = await directory.runPlugins("a.py", "--scene", `${FIXTURES}/models/same_mesh_name`);
  assert.equal(receipts[0].reason, "[0.005, 0.0075]");
});

Deno.test("both languages agree on a floating robot with replaced actuators, and share no state between episodes", async () => {
  const base = { position: [1, 2, 3], orientation: [1, 2, 3, 4], velocity: [1, 0, 2], angularVelocity: [3, 1, 0] };
  const ballJoints = { wristBall: { orientation: [4, 1, 0, 2], angularVelocity: [0, 1, 2] } };
  using directory = new TestDirectory({
    "model.xml": `<mujoco><compiler inertiafromgeom="true"/><worldbody><body name="trunk"><freejoint/><geom size="0.1"/>
      <body pos="0.3 0 0" gravcomp="1"><joint name="hip" axis="0 1 0" actuatorgravcomp="true"/><geom size="0.05"/>
        <body pos="0.3 0 0"><joint name="wristBall" type="ball"/><geom size="0.05" contype="0" conaffinity="0"/>
          <site name="centre" pos="0.1 0 0"/></body></body></body></worldbody>
      <actuator><motor joint="hip"/><motor joint="hip"/></actuator>
      <keyframe><key name="home" ctrl="1 1"/></keyframe></mujoco>`,
    "scene.json": createSceneFile({
      actions: "position",
      observe: { objects: ["trunk"] },
      scenarios: ["a", "b"].map((name) => ({ name, start: [0.5], base, ballJoints, goal: { point: [0, 0, 0] } })),
    }),
    "a.py": `import json
def start(episode):
    s = episode.scratch()
    assert s.model.actuator_gainprm[:, 0].tolist() == [episode.robot.actuators[0].stiffness]
    def act(o):
        q = o.position
        print(json.dumps([*s.tool_at(q), *s.tool_at(q, o), *s.full_mass_matrix(q, o).flat, *s.full_bias_forces(q, [1], o),
            *o.base.angular_velocity, *o.ball_joints["wristBall"].angular_velocity, *o.objects["trunk"].velocity]))
        episode.give_up("done")
    return act`,
    "b.ts": `export default async ({ scratch, giveUp }) => {
      const s = await scratch();
      return (o) => {
        const q = o.position;
        console.log(JSON.stringify([s.toolAt(q), s.toolAt(q, o), s.fullMassMatrix(q, o), s.fullBiasForces(q, [1], o),
          o.base.angularVelocity, o.ballJoints.wristBall.angularVelocity, o.objects.trunk.velocity].flat(2)));
        giveUp("done");
      };
    };`,
  });
  const { receipts, log } = await directory.runPlugins("a.py", "b.ts", "--scene", "scene.json", "--jobs", "1");
  assert.deepEqual(receipts.map(({ reason }) => reason), Array(4).fill("done"));
  const [expected, ...others] = receipts.map((receipt) => JSON.parse(log(receipt)));
  for (const actual of others) assertNear(actual, expected);
});

Deno.test("a trace with 300 sensors and every signal opens with one np.load, and replays", async () => {
  const sensors = Array.from({ length: 300 }, (_, i) => `position_sensor_${i}`);
  using directory = new TestDirectory({
    "model.xml": createSliderModel({
      rest: `<sensor>${sensors.map((name) => `<jointpos name="${name}" joint="rail"/>`).join("")}</sensor>`,
    }),
    "scene.json": createSceneFile({ observe: { sensors }, scenarios: [{ name: "a", goal: { point: [9, 0, 0] } }] }),
    "a.js": `export default ({ record }) => () => {
      for (let i = 0; i < 32; i++) record(String(i).padStart(40, "s"), i);
      return [1];
    };`,
  });
  assert.equal((await directory.runCommand("run", "a.js", "--scene", "scene.json", "--out", "wide")).code, 0);
  const script = "import numpy, sys; print(numpy.load(sys.argv[1])['observed.sensors'].shape)";
  const { trace } = JSON.parse(directory.readFile("wide", "episodes.jsonl"));
  assert.equal(await runPython("-c", script, directory.resolvePath("wide", trace.file)), "(100, 300)\n");
  assert.equal((await directory.runCommand("replay", "wide")).code, 0);
});
