// Functions on the MuJoCo bindings that both the core's simulation and a guest's `scratch()` use.
import type { MainModule, MjData, MjModel } from "mujoco-js";
import type { Robot } from "./contract.ts";

/** Starts to compile MuJoCo's WebAssembly module. `bindingsUrl` is the URL of the package's JavaScript entry file. */
export function compileMujoco(bindingsUrl: string): Promise<WebAssembly.Module> {
  return WebAssembly.compile(Deno.readFileSync(new URL("mujoco.wasm", bindingsUrl)));
}

/** Instantiates the module that `compiling` resolves to, with the bindings at `bindingsUrl`. */
export async function loadMujoco(
  bindingsUrl: string,
  compiling: Promise<WebAssembly.Module> = compileMujoco(bindingsUrl),
): Promise<MainModule> {
  const [{ default: load }, module] = await Promise.all([import(bindingsUrl), compiling]);
  const { promise: failure, reject } = Promise.withResolvers<never>();
  const instantiateWasm = (imports: WebAssembly.Imports, onInstance: (instance: WebAssembly.Instance) => void): void =>
    void WebAssembly.instantiate(module, imports).then(onInstance).catch(reject);
  // If the bindings detect Node.js, they import its modules by specifiers that a guest cannot resolve. The globals
  // therefore imitate a browser while the bindings detect their environment.
  const processDescriptor = Object.getOwnPropertyDescriptor(globalThis, "process")!;
  Object.defineProperty(globalThis, "process", { value: undefined, configurable: true });
  Object.defineProperty(globalThis, "window", { value: {}, configurable: true });
  // MuJoCo's printed warnings are discarded. The simulation reads them from MjData's counters.
  const loading = load({ instantiateWasm, print() {}, printErr() {} });
  Object.defineProperty(globalThis, "process", processDescriptor);
  Reflect.deleteProperty(globalThis, "window");
  return await Promise.race([loading, failure]);
}

/** Loads a model in MuJoCo's binary format. */
export function loadCompiledModel(mujoco: MainModule, bytes: Uint8Array): MjModel {
  using fileSystem = new mujoco.MjVFS();
  mujoco.FS.writeFile("/model.mjb", bytes);
  const model = mujoco.MjModel.from_binary_path("/model.mjb", fileSystem);
  mujoco.FS.unlink("/model.mjb");
  return model;
}

/** Writes the world position of the point `offset` in the frame of `body` to `output` [m]. Run `mj_kinematics` first. */
export function transformPointToWorld<Output extends number[] | Float64Array>(
  { xpos, xmat }: { xpos: Float64Array; xmat: Float64Array },
  body: number,
  offset: readonly number[],
  output: Output,
): Output {
  for (let axis = 0; axis < 3; axis++) {
    const row = 9 * body + 3 * axis;
    output[axis] = xpos[3 * body + axis] + xmat[row] * offset[0] + xmat[row + 1] * offset[1] +
      xmat[row + 2] * offset[2];
  }
  return output;
}

/** Runs collision detection on the current body poses, and returns the two body ids of each contact. */
export function findContactBodyPairs(mujoco: MainModule, model: MjModel, data: MjData): [number, number][] {
  mujoco.mj_collision(model, data);
  const pairs: [number, number][] = [];
  const contactCount = data.ncon;
  if (contactCount === 0) return pairs;
  // The list and each of its items are copies, which leak unless they are deleted.
  using contacts = data.contact;
  const geomBodyIds: Int32Array = model.geom_bodyid.slice();
  for (let i = 0; i < contactCount; i++) {
    using contact = contacts.get(i)!;
    if (contact.exclude !== 1) pairs.push([geomBodyIds[contact.geom1], geomBodyIds[contact.geom2]]);
  }
  return pairs;
}

/** Returns the ids of the robot's bodies, except those that are welded to the world. */
export function findRobotBodies(model: MjModel, { joints, ballJoints = [], base }: Robot): Set<number> {
  const { body_rootid: rootIds, body_weldid: weldIds, jnt_bodyid: jointBodyIds } = model;
  const robotRootIds = [base?.body, ...[...joints, ...ballJoints].map(({ id }) => rootIds[jointBodyIds[id]])];
  return new Set(
    [...(rootIds as Int32Array).keys()].filter((body) => weldIds[body] !== 0 && robotRootIds.includes(rootIds[body])),
  );
}
