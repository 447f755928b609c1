// Bare physics: loads WebAssembly MuJoCo, applies recorded controls, and prints the number of steps.
// Usage: bare.ts MODEL.mjb CONTROLS. CONTROLS is float64: for each episode, its step count, its qpos and its controls.
import loadMujoco from "mujoco-js";

const [modelPath, controlsPath] = Deno.args;
const mujoco = await loadMujoco();
mujoco.FS.writeFile("/model.mjb", Deno.readFileSync(modelPath));
const model = mujoco.MjModel.from_binary_path("/model.mjb", new mujoco.MjVFS());
const data = new mujoco.MjData(model);
const { qpos, ctrl } = data;
const values = new Float64Array(Deno.readFileSync(controlsPath).buffer);
let totalStepCount = 0;
for (let offset = 0; offset < values.length;) {
  const stepCount = values[offset++];
  mujoco.mj_resetData(model, data);
  qpos.set(values.subarray(offset, offset += qpos.length));
  for (let step = 0; step < stepCount; step++) {
    for (let i = 0; i < ctrl.length; i++) ctrl[i] = values[offset++];
    mujoco.mj_step(model, data);
  }
  totalStepCount += stepCount;
}
console.log(String(totalStepCount));
