// `episode.scratch()`: MuJoCo with a copy of the nominal model.
import type { MainModule, MjData, MjModel } from "mujoco-js";
import type { Robot, Scratch, SpatialState } from "../../sdk/contract.ts";
import {
  findContactBodyPairs,
  findRobotBodies,
  loadCompiledModel,
  loadMujoco,
  transformPointToWorld,
} from "../../sdk/mujoco.ts";
import { listDofAddresses, listSpatialFields, writeSpatialState } from "../../sdk/spatial_state.ts";
import { askCore } from "./connection.ts";

const ARENA_BYTES = 1 << 20;
const RESERVED_HEAP_BYTES = 256 << 20;

let nominalModel: Promise<{ mujoco: MainModule; model: MjModel }> | undefined;

async function loadNominalModel(id: number): Promise<{ mujoco: MainModule; model: MjModel }> {
  // The request comes first, because it makes the core exempt the loading of MuJoCo from the episode's limits.
  const modelBytes = askCore(id, "model").payload.slice();
  // The supervisor passes the URL of the bindings, because a guest resolves no packages.
  const mujoco = await loadMujoco(Deno.args[0]);
  const model = loadCompiledModel(mujoco, modelBytes);
  // Growing the heap detaches every typed array that views it. Growing it now costs no resident memory.
  model.narena = RESERVED_HEAP_BYTES;
  new mujoco.MjData(model).delete();
  model.narena = ARENA_BYTES;
  return { mujoco, model };
}

/** Returns a new model and state for episode `id`. They last until the process exits. */
export async function openScratch(id: number, robot: Robot): Promise<Scratch> {
  const { mujoco, model: original } = await (nominalModel ??= loadNominalModel(id));
  const model = new mujoco.MjModel(original);
  return createScratch(mujoco, model, new mujoco.MjData(model), robot);
}

/** Returns whether the methods of a scratch depend only on their arguments, so that episodes can share it. */
export function hasStatelessKinematics({ mujoco, model }: Scratch): boolean {
  using options = model.opt;
  const canSleep = (options.enableflags & mujoco.mjtEnableBit.mjENBL_SLEEP.value) !== 0;
  return !canSleep && model.nplugin === 0 && model.nflex === 0;
}

export function createScratch(mujoco: MainModule, model: MjModel, data: MjData, robot: Robot): Scratch {
  const jointIds = robot.joints.map((joint) => joint.id);
  const qposAddresses: number[] = jointIds.map((joint) => model.jnt_qposadr[joint]);
  const dofAddresses: number[] = jointIds.map((joint) => model.jnt_dofadr[joint]);
  const robotBodies = findRobotBodies(model, robot);

  const spatialFields = listSpatialFields(model, robot);
  const fullDofAddresses = listDofAddresses(spatialFields).toSpliced(robot.base ? 6 : 0, 0, ...dofAddresses);
  // With `actuatorgravcomp`, MuJoCo adds gravity compensation to the actuator force instead of the passive force.
  const compensatedDofs = new Set(fullDofAddresses.filter((dof) => model.jnt_actgravcomp[model.dof_jntid[dof]]));

  /** Calls `compute` with `state` in `data`, and then removes it, so that it cannot affect a later call. */
  function computeInPose<T>(position: ArrayLike<number>, state: SpatialState | undefined, compute: () => T): T {
    const { qpos } = data;
    qposAddresses.forEach((address, i) => qpos[address] = position[i]);
    if (!state || spatialFields.length === 0) return compute();
    const savedValues = spatialFields.map(({ array, address, size }) => data[array].slice(address, address + size));
    try {
      writeSpatialState(spatialFields, state, data);
      return compute();
    } finally {
      spatialFields.forEach(({ array, address }, i) => data[array].set(savedValues[i], address));
    }
  }

  function updateKinematics(position: ArrayLike<number>, state: SpatialState | undefined): void {
    computeInPose(position, state, () => mujoco.mj_kinematics(model, data));
  }

  const createMassMatrixMethod = (dofs: number[]): Scratch["massMatrix"] => (position, state) => {
    updateKinematics(position, state);
    mujoco.mj_comPos(model, data);
    mujoco.mj_makeM(model, data);
    const { nv } = model;
    using buffer = new mujoco.DoubleBuffer(nv * nv);
    mujoco.mj_fullM(model, data, buffer);
    const fullMatrix: Float64Array = buffer.GetView();
    return dofs.map((row) => dofs.map((column) => fullMatrix[row * nv + column]));
  };

  const createBiasForcesMethod = (dofs: number[]): Scratch["biasForces"] => (position, velocity, state) => {
    const { qvel } = data;
    dofAddresses.forEach((dof, i) => qvel[dof] = velocity?.[i] ?? 0);
    computeInPose(position, state, () => {
      mujoco.mj_fwdPosition(model, data);
      mujoco.mj_fwdVelocity(model, data);
    });
    const { qfrc_bias, qfrc_passive } = data;
    return dofs.map((dof) =>
      qfrc_bias[dof] - qfrc_passive[dof] - (compensatedDofs.has(dof) ? data.qfrc_gravcomp[dof] : 0)
    );
  };

  return {
    mujoco,
    model,
    data,
    robot,
    toolAt(position, state) {
      if (!robot.tool) throw new Error("This scene has no tool point");
      updateKinematics(position, state);
      return transformPointToWorld(data, robot.tool.body, robot.tool.offset, [0, 0, 0]);
    },
    jointAnchors(position, state) {
      updateKinematics(position, state);
      const { xanchor } = data;
      return jointIds.map((id) => [...xanchor.subarray(3 * id, 3 * id + 3)]);
    },
    collides(position, state) {
      updateKinematics(position, state);
      return findContactBodyPairs(mujoco, model, data).some((pair) =>
        pair.some((body) => robotBodies.has(body)) &&
        pair.every((body) => robotBodies.has(body) || model.body_weldid[body] === 0)
      );
    },
    massMatrix: createMassMatrixMethod(dofAddresses),
    biasForces: createBiasForcesMethod(dofAddresses),
    fullMassMatrix: createMassMatrixMethod(fullDofAddresses),
    fullBiasForces: createBiasForcesMethod(fullDofAddresses),
  };
}
