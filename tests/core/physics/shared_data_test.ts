import assert from "node:assert/strict";
import { mujoco } from "../../../core/physics/mujoco.ts";
import { SharedMjData } from "../../../core/physics/wasm/shared_data.ts";

Deno.test("setTime writes the time of MjData, also after the WebAssembly heap has grown", () => {
  using model = mujoco.MjModel.from_xml_string(
    '<mujoco><worldbody><body><joint/><geom size="1"/></body></worldbody></mujoco>',
  );
  using shared = new SharedMjData(model);
  shared.setTime(1.5);
  assert.equal(shared.data.time, 1.5);

  const { qpos } = shared.views;
  using _largeBuffer = new mujoco.DoubleBuffer(qpos.buffer.byteLength / 8);
  assert.equal(qpos.length, 0);
  shared.setTime(2.5);
  assert.equal(shared.data.time, 2.5);
  assert.deepEqual([...shared.data.energy], [0, 0]);
});
