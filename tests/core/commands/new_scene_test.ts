// Generates scenes for user-supplied robots with `new --scene`, and solves them with the suggested plugin.
import assert from "node:assert/strict";
import { findMenagerieModel, TestDirectory } from "../../support/armlock.ts";

/** Returns the files of an arm with a slide, two hinges, a passive pendulum and a tendon gripper, without sites. */
const createArmFiles = (createActuator: (joint: string, gear: number) => string, gravity: number) => ({
  "robot/scene, é.xml": '\ufeff<mujoco>\r\n<include file="parts\\arm.xml"/>\r\n</mujoco>',
  "robot/parts/arm.xml": `<mujoco>
  <compiler meshdir="my meshes" strippath="true"/>
  <option timestep="0.002" gravity="0 0 ${gravity}" integrator="implicitfast"/>
  <default><default class="link"><joint damping="0.05" armature="0.05" range="-150 150"/><geom type="capsule" size="0.02" mass="0.3"/></default></default>
  <asset><mesh name="hub" file="package://robot/hub.obj"/></asset>
  <worldbody>
    <body name="carriage" childclass="link" pos="0 0 0.3">
      <joint name="lift" type="slide" range="-0.1 0.3"/>
      <geom type="mesh" mesh="hub"/>
      <body name="bob" pos="0 0 0.1"><joint name="swing" axis="1 0 0"/><geom fromto="0 0 0 0 0 -0.03" size="0.005" mass="0.01"/></body>
      <body name="upper">
        <joint name="shoulder"/><geom fromto="0 0 0 0.3 0 0"/>
        <body name="fore" pos="0.3 0 0">
          <joint name="elbow"/><geom fromto="0 0 0 0.2 0 0"/>
          <body pos="0.2 0 0"><joint name="finger" damping="1"/><geom size="0.005" fromto="0 0 0 0.03 0 0" mass="0.01"/></body>
        </body>
      </body>
    </body>
  </worldbody>
  <tendon><fixed name="cord"><joint joint="finger" coef="1"/></fixed></tendon>
  <actuator>${createActuator("elbow", -2)}${createActuator("lift", 5)}${
    createActuator("shoulder", 3)
  }<damper tendon="cord" kv="1" ctrlrange="0 1"/></actuator>
  <keyframe><key name="home" qpos="0.1 0 0.3 1 0"/></keyframe>
</mujoco>`,
  "robot/my meshes/hub.obj": "v 0 0 0\nv .03 0 0\nv 0 .03 0\nv 0 0 .03\nf 1 3 2\nf 1 2 4\nf 1 4 3\nf 2 3 4\n",
});

async function generateAndSolveScene(directory: TestDirectory, model: string, plugin: string) {
  const created = await directory.runCommand("new", "--scene", model, "mine");
  assert.equal(created.code, 0, created.stderr);
  assert.ok(created.stdout.includes(`armlock run ${plugin} --scene mine/scene.json`), created.stdout);
  const listedRun = await directory.runPlugins(plugin, "--scene", "mine/scene.json", "--jobs", "1");
  const sampledRun = await directory.runPlugins(plugin, "--scene", "mine", "--episodes", "10", "--jobs", "1");
  assert.deepEqual([...listedRun.receipts, ...sampledRun.receipts].filter(({ outcome }) => outcome !== "success"), []);
  return listedRun;
}

Deno.test("ik solves the scene generated for an arm with geared servos, and new never overwrites it", async () => {
  using directory = new TestDirectory(
    createArmFiles((joint, gear) => `<position joint="${joint}" gear="${gear}" kp="20" kv="2"/>`, -9.81),
  );
  const { receipts: [{ metrics }] } = await generateAndSolveScene(directory, "robot/scene, é.xml", "ik");
  assert.ok(metrics.finalError! < 0.001);
  const sceneText = directory.readFile("mine/scene.json");
  assert.match(sceneText, /"tool": \{ "body": "fore", "offset": \[0\.22, 0, 0\] \},\n {2}"start": "home"/);
  directory.writeFile("mine/scene.json", "mine");
  const secondResult = await directory.runCommand("new", "--scene", "robot/scene, é.xml", "mine");
  assert.deepEqual([secondResult.code, directory.readFile("mine/scene.json")], [2, "mine"]);
});

Deno.test("pd solves the scene generated for an arm with geared motors", async () => {
  using directory = new TestDirectory(
    createArmFiles((joint, gear) => `<motor joint="${joint}" gear="${gear}" ctrlrange="-5 5"/>`, 0),
  );
  await generateAndSolveScene(directory, "robot/scene, é.xml", "pd");
});

const so100 = findMenagerieModel("so100/scene.xml");
Deno.test(
  "ik solves the scene generated for Menagerie's SO-100, which has no sites",
  { ignore: !so100 },
  async () => {
    using directory = new TestDirectory();
    await generateAndSolveScene(directory, so100!, "ik");
    assert.match(
      directory.readFile("mine/scene.json"),
      /"gripper": \{ "actuator": "Jaw", "open": 2, "closed": -0\.2 \}/,
    );
  },
);
