import assert from "node:assert/strict";
import { dirname, join } from "node:path";
import { VectorEnvironment } from "../../../core/env/vector_environment.ts";
import { CONTACT_LAYOUT } from "../../../core/physics/contact_list.ts";
import { mujoco } from "../../../core/physics/mujoco.ts";
import { DATA_OFFSETS, LOG_CONFIG_SIZE, MODEL_OFFSETS } from "../../../core/physics/native/abi.ts";
import { NATIVE_MUJOCO_VERSION } from "../../../core/physics/native/abi.ts";
import { TestDirectory } from "../../support/armlock.ts";
import { createScenario, createScene, createSliderModel } from "../../support/simulate.ts";
import { LIBRARY_PATH } from "./open_library.ts";

Deno.test("the struct layouts are those of the library's headers, and both engines have one version", async () => {
  assert.equal(mujoco.mj_versionString(), NATIVE_MUJOCO_VERSION);
  const { size: contactSize, ...contactOffsets } = CONTACT_LAYOUT;
  const structs = { mjData: DATA_OFFSETS, mjModel: MODEL_OFFSETS, mjContact: contactOffsets };
  const conditions = [
    ...Object.entries(structs).flatMap(([struct, offsets]) =>
      Object.entries(offsets).map(([member, offset]) => `offsetof(${struct}, ${member}) == ${offset}`)
    ),
    `sizeof(mjContact) == ${contactSize}`,
    `sizeof(mjLogConfig) == ${LOG_CONFIG_SIZE}`,
    "sizeof(mjBatchConfig) == 8 && offsetof(mjBatchConfig, persistent) == 4",
  ];
  using directory = new TestDirectory({
    "abi.c": ["#include <stddef.h>", "#include <mujoco/mujoco.h>", "#include <mujoco/mjbatch.h>"]
      .concat(conditions.map((condition) => `static_assert(${condition});`)).join("\n"),
  });
  const args = ["-fsyntax-only", `-I${join(dirname(LIBRARY_PATH), "include")}`, directory.resolvePath("abi.c")];
  const { success, stderr } = await new Deno.Command("gcc", { args }).output();
  assert.ok(success, new TextDecoder().decode(stderr));
});

Deno.test("scaled models and disposed environments leak no native memory", async () => {
  const scene = await createScene({}, {
    "model.xml": createSliderModel({
      world: '<geom type="hfield" hfield="h" pos="0 0 -9"/>',
      rest: '<asset><hfield name="h" nrow="1000" ncol="1000" size="1 1 1 1"/></asset>',
    }),
  });
  const scenario = createScenario(scene, { goal: { point: [0.2, 0, 0.2] }, scale: { mass: 2 } });
  const runEnvironments = (count: number) => {
    for (let i = 0; i < count; i++) {
      using environment = new VectorEnvironment(scene, { slotCount: 1, secret: "" });
      for (let episode = 0; episode < 2; episode++) environment.reset(0, scenario);
      environment.step([0], new Float64Array(scene.robot.actuators.length));
    }
    return Deno.memoryUsage().rss;
  };
  const before = runEnvironments(20);
  // One leaked copy of the model for each environment would add 240 MB.
  assert.ok(scene.model.nbuffer > 4e6);
  const growth = runEnvironments(60) - before;
  assert.ok(growth < 120e6, `${growth} bytes`);
});
