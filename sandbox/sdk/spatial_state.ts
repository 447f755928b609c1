// Maps the state of a floating base and of ball joints to MuJoCo's `qpos` and `qvel`.
import type { MjModel } from "mujoco-js";
import type { BodyState, Robot, SpatialState } from "./contract.ts";

/** One array of a `SpatialState`, and the `size` values from index `address` of `qpos` or `qvel` that hold it. */
export interface SpatialField {
  /** The name of the ball joint. It is undefined for the base. */
  jointName?: string;
  key: keyof BodyState;
  array: "qpos" | "qvel";
  address: number;
  size: number;
}

/** Returns the fields of the base and then of each ball joint, in the order of MuJoCo's coordinates. */
export function listSpatialFields(model: MjModel, { base, ballJoints = [] }: Robot): SpatialField[] {
  const fields: SpatialField[] = [];
  if (base) {
    const jointId = model.body_jntadr[base.body];
    const [qposAddress, dofAddress] = [model.jnt_qposadr[jointId], model.jnt_dofadr[jointId]];
    fields.push(
      { key: "position", array: "qpos", address: qposAddress, size: 3 },
      { key: "orientation", array: "qpos", address: qposAddress + 3, size: 4 },
      { key: "velocity", array: "qvel", address: dofAddress, size: 3 },
      { key: "angularVelocity", array: "qvel", address: dofAddress + 3, size: 3 },
    );
  }
  for (const { name: jointName, id } of ballJoints) {
    fields.push(
      { jointName, key: "orientation", array: "qpos", address: model.jnt_qposadr[id], size: 4 },
      { jointName, key: "angularVelocity", array: "qvel", address: model.jnt_dofadr[id], size: 3 },
    );
  }
  return fields;
}

/** Writes the arrays that `state` has to `data`, and normalizes the quaternions. */
export function writeSpatialState(
  fields: readonly SpatialField[],
  state: SpatialState,
  data: { qpos: Float64Array; qvel: Float64Array },
): void {
  for (const { jointName, key, array, address, size } of fields) {
    const source: Partial<BodyState> | undefined = jointName === undefined ? state.base : state.ballJoints?.[jointName];
    const values = source?.[key];
    if (!values) continue;
    if (values.length !== size) {
      throw new Error(`The ${key} of ${jointName ?? "the base"} must be ${size} numbers, but has ${values.length}`);
    }
    const norm = key === "orientation" ? Math.hypot(...values) : 1;
    for (let i = 0; i < size; i++) data[array][address + i] = values[i] / norm;
  }
}

/** Returns the indices in `qvel` of the velocities among `fields`. */
export function listDofAddresses(fields: readonly SpatialField[]): number[] {
  return fields.flatMap(({ array, address }) => array === "qvel" ? [address, address + 1, address + 2] : []);
}
