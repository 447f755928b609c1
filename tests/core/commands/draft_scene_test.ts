import assert from "node:assert/strict";
import { draftScene, FALLBACK_ACTIONS } from "../../../core/commands/new/draft_scene.ts";
import { listScenarios } from "../../../core/env/list_scenarios.ts";
import { compileModel } from "../../../core/physics/compile_model.ts";
import { FIXTURES } from "../../support/armlock.ts";
import { assertNear, createScene } from "../../support/simulate.ts";

/** Drafts a scene, and checks that it loads and that its ranges can be sampled. */
async function draftAndLoad(xml: string) {
  const files = { "model.xml": new TextEncoder().encode(xml) };
  using model = compileModel({ origin: "model.xml", main: "model.xml", files }, { fallbackActions: FALLBACK_ACTIONS });
  const { text, plugin } = draftScene(model, "model.xml");
  const scene = await createScene({}, { ...files, "scene.json": text });
  listScenarios(scene, { source: scene.source, sampling: { episodes: 3, seed: 0 } });
  const [{ goal }] = listScenarios(scene, { source: scene.source });
  return { ...scene.definition, plugin, goal: goal as { point: number[] } };
}

const readFixture = (path: string) => Deno.readTextFileSync(`${FIXTURES}/models/${path}`);

Deno.test("a legged robot's draft moves its trunk from the keyframe, and proposes no arm controller", async () => {
  const { tool, start, goal, plugin } = await draftAndLoad(readFixture("floating_base/model.xml"));
  assert.deepEqual([tool, start, goal.point, plugin], [
    { body: "base", offset: [0, 0, 0] },
    "home",
    [1, 0, 0.05],
    undefined,
  ]);
});

Deno.test("a drone's draft flies to a point, with geometric if it has four rotors", async () => {
  const { goal, plugin } = await draftAndLoad(readFixture("free_body/model.xml"));
  assert.deepEqual([goal.point, plugin], [[0.5, 0, 2], undefined]);
  const quadrotor = Deno.readTextFileSync(`${FIXTURES}/../../scenes/models/quadrotor.xml`);
  assert.equal((await draftAndLoad(quadrotor)).plugin, "geometric");
});

Deno.test("a two-armed robot's draft has the tool and the gripper of one arm", async () => {
  const sides = ["left", "right"];
  const createArm = (side: string, y: number) =>
    `<body name="${side}" pos="0 ${y} 0"><joint name="${side}"/><geom size="0.1"/><site name="${side}_tool" pos="0.2 0 0"/>
      <body pos="0.3 0 0"><joint name="${side}_finger" range="0 30"/><geom size="0.01"/></body></body>`;
  const createActuators = (side: string) =>
    `<position joint="${side}"/><position name="${side}_gripper" joint="${side}_finger"/>`;
  const { tool, gripper } = await draftAndLoad(`<mujoco><worldbody>${sides.map(createArm).join("")}</worldbody>
    <actuator>${sides.map(createActuators).join("")}</actuator></mujoco>`);
  assert.deepEqual([tool, gripper!.actuator], [{ site: "left_tool" }, "left_gripper"]);
});

Deno.test("a drafted goal satisfies the model's equality constraints", async () => {
  const { goal } = await draftAndLoad(readFixture("joint_equality/model.xml"));
  assertNear(goal.point, [0.3 * (Math.cos(0.3) + Math.cos(0.6)), 0.3 * (Math.sin(0.3) + Math.sin(0.6)), 0], 1e-4);
});

Deno.test("a URDF file's draft supplies position actuators", async () => {
  const { actions, plugin } = await draftAndLoad(readFixture("urdf/arm.urdf"));
  assert.deepEqual([actions, plugin], ["position", "ik"]);
});
