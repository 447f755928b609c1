// Behaviour cloning: supervised learning of a teacher controller's torques. Training uses no simulation and no reward.
import { backward, forward, PARAMETER_COUNT, type Sample } from "./network.ts";

/** The hyperparameters. Every policy file stores them under these keys. */
export const RECIPE = {
  /** The gains and the torque limit of the built-in pd [N·m/rad, N·m·s/rad, N·m]. */
  teacher: { kp: 8, kd: 3, limit: 8 },
  /** Each of the four inputs takes these values, which gives 625 samples. */
  grid: [-1, -0.5, 0, 0.5, 1],
  /** The normalization of the network's inputs and outputs [rad, rad/s, N·m]. */
  scale: { error: 1, speed: 2, torque: 8 },
  /** The initial weights are uniform in ± this value. */
  spread: 0.5,
  updates: 800,
  /** Kingma and Ba's Adam: `momentum` is β₁ and `memory` is β₂. The learning rate decays linearly to zero. */
  adam: { rate: 0.05, momentum: 0.9, memory: 0.99, epsilon: 1e-8 },
};

const { teacher, grid, scale, spread, updates, adam } = RECIPE;

export type ProgressCallback = (update: number, loss: number) => void;

/** Returns the network's torques [N·m] for two angle errors [rad] and two velocities [rad/s]. */
export function computeTorques(weights: number[], errors: number[], velocities: number[]): number[] {
  const input = [...errors.map((error) => error / scale.error), ...velocities.map((value) => value / scale.speed)];
  return forward(weights, input).output.map((value) => value * scale.torque);
}

export function buildDataset(): Sample[] {
  const computeTarget = (error: number, velocity: number): number => {
    const torque = teacher.kp * error * scale.error - teacher.kd * velocity * scale.speed;
    return Math.max(-teacher.limit, Math.min(teacher.limit, torque)) / scale.torque;
  };
  const pairs = grid.flatMap((first) => grid.map((second) => [first, second]));
  return pairs.flatMap((errors) =>
    pairs.map((velocities) => ({
      input: [...errors, ...velocities],
      target: errors.map((error, i) => computeTarget(error, velocities[i])),
    }))
  );
}

export function fitWeights(seed: number, onProgress?: ProgressCallback): { loss: number; weights: number[] } {
  const samples = buildDataset();
  const { momentum: beta1, memory: beta2, epsilon } = adam;
  let weights = initializeWeights(seed);
  let firstMoment = weights.map(() => 0);
  let secondMoment = weights.map(() => 0);
  // Adam's bias correction uses β₁ᵗ and β₂ᵗ.
  let beta1Power = 1;
  let beta2Power = 1;
  for (let update = 0;; update++) {
    const { loss, gradient } = backward(weights, samples);
    onProgress?.(update, loss);
    if (update === updates) return { loss, weights };
    firstMoment = firstMoment.map((moment, i) => beta1 * moment + (1 - beta1) * gradient[i]);
    secondMoment = secondMoment.map((moment, i) => beta2 * moment + (1 - beta2) * gradient[i] * gradient[i]);
    beta1Power *= beta1;
    beta2Power *= beta2;
    const rate = adam.rate * (1 - update / updates);
    weights = weights.map((weight, i) =>
      weight - rate * (firstMoment[i] / (1 - beta1Power)) / (Math.sqrt(secondMoment[i] / (1 - beta2Power)) + epsilon)
    );
  }
}

/** Uses a 32-bit linear congruential generator, so that the weights depend only on this file and `seed`. */
function initializeWeights(seed: number): number[] {
  let state = seed;
  return Array.from({ length: PARAMETER_COUNT }, () => {
    state = (Math.imul(state, 1664525) + 1013904223) >>> 0;
    return spread * (state / 0x80000000 - 1);
  });
}
