import type { MjModel } from "mujoco-js";
import { mujoco } from "./mujoco.ts";

/**
 * Returns the model's parameters to which an actuator's force is proportional, each as an array and an index. Returns
 * undefined for an actuator that has no such parameters, such as a DC motor.
 */
export function listGainParameters(model: MjModel, id: number): [Float64Array, number][] | undefined {
  const { mjtBias, mjtGain } = mujoco;
  const [affine, muscle] = [[0, 1, 2], [2, 3]];
  const gainIndices = {
    [mjtGain.mjGAIN_FIXED.value]: affine,
    [mjtGain.mjGAIN_AFFINE.value]: affine,
    [mjtGain.mjGAIN_MUSCLE.value]: muscle,
  }[model.actuator_gaintype[id] as number];
  const biasIndices = {
    [mjtBias.mjBIAS_NONE.value]: affine,
    [mjtBias.mjBIAS_AFFINE.value]: affine,
    // A muscle's passive force does not depend on its activation.
    [mjtBias.mjBIAS_MUSCLE.value]: [],
  }[model.actuator_biastype[id] as number];
  return gainIndices && biasIndices && [
    ...gainIndices.map((i): [Float64Array, number] => [model.actuator_gainprm, mujoco.mjNGAIN * id + i]),
    ...biasIndices.map((i): [Float64Array, number] => [model.actuator_biasprm, mujoco.mjNBIAS * id + i]),
  ];
}
