// The reference of the built-in exercise. Each function's last parameter selects one of the mistakes in suite.json.
import type { Controller, Episode } from "armlock";

/** The control period [s]. */
const DT = 0.005;
const OUTPUT_LAYER_OFFSET = 80;

export function torque(error: number, speed: number, {
  kp = 8,
  kd = 3,
  errorSign = 1,
  speedSign = 1,
  errorScale = 1,
  speedScale = 1,
  clipsLow = true,
  clipsHigh = true,
  clipsBeforeDamping = false,
} = {}): number {
  const clip = (value: number): number =>
    Math.min(Math.max(value, clipsLow ? -8 : -Infinity), clipsHigh ? 8 : Infinity);
  const proportionalTerm = kp * errorSign * errorScale * error;
  const derivativeTerm = -kd * speedSign * speedScale * speed;
  return clipsBeforeDamping ? clip(proportionalTerm) + derivativeTerm : clip(proportionalTerm + derivativeTerm);
}

export function tipPosition(shoulder: number, elbow: number, {
  upperLength = 1,
  forearmLength = 0.8,
  angleScale = 1,
  shoulderFactor = 1,
  elbowSign = 1,
  xSign = 1,
  ySign = 1,
  isSwapped = false,
} = {}): number[] {
  const upperAngle = angleScale * shoulder;
  const forearmAngle = angleScale * (shoulderFactor * shoulder + elbowSign * elbow);
  const [x, y] = [Math.cos, Math.sin].map((project) =>
    upperLength * project(upperAngle) + forearmLength * project(forearmAngle)
  );
  return isSwapped ? [y, x] : [xSign * x, ySign * y];
}

/** Solves the exercise's equations of motion, whose coefficients are rounded from scenes/models/two_link.xml. */
function computeAccelerations(
  [, q2, v1, v2]: number[],
  torques: number[],
  { inertia = "coupled", coriolis = 1, damping = 0.1 },
): number[] {
  const coriolisFactor = coriolis * 0.16 * Math.sin(q2);
  const netTorques = [
    torques[0] - damping * v1 + coriolisFactor * (2 * v1 * v2 + v2 * v2),
    torques[1] - damping * v2 - coriolisFactor * v1 * v1,
  ];
  if (inertia === "none") return netTorques;
  const [m11, m22] = [0.6942 + 0.32 * Math.cos(q2), 0.0885];
  const m12 = inertia === "coupled" ? 0.0885 + 0.16 * Math.cos(q2) : 0;
  return [m22 * netTorques[0] - m12 * netTorques[1], m11 * netTorques[1] - m12 * netTorques[0]].map((value) =>
    value / (m11 * m22 - m12 * m12)
  );
}

/** An integration factor is 1 if that part of the state is integrated, and 0 if it is held constant. */
export function estimate(previous: number[], torques: number[], reading: number[], gain: number, {
  angleIntegration = 1,
  velocityIntegration = 1,
  torqueIntoAngle = 0,
  readingWeight = gain,
  isGainReversed = false,
  ...dynamics
} = {}): number[] {
  const velocityDeltas = computeAccelerations(previous, torques, dynamics).map((value) =>
    velocityIntegration * value * DT
  );
  const angles = velocityDeltas.map((delta, i) =>
    previous[i] + (angleIntegration * (previous[2 + i] + delta / 2) + torqueIntoAngle * torques[i]) * DT
  );
  const predicted = [...angles, ...velocityDeltas.map((delta, i) => previous[2 + i] + delta)];
  const weight = isGainReversed ? 1 - gain : readingWeight;
  return predicted.map((value, i) => value + weight * (reading[i] - value));
}

/** Integrators evaluate the velocity and the acceleration at different times in the step. The tolerances admit all. */
export function computeEstimateTolerances(
  previous: number[],
  torques: number[],
  _reading: number[],
  _gain: number,
  dynamics = {},
): number[] {
  const initialAcceleration = computeAccelerations(previous, torques, dynamics);
  const derivatives = [...previous.slice(2), ...initialAcceleration];
  const finalState = previous.map((value, i) => value + derivatives[i] * DT);
  const finalAcceleration = computeAccelerations(finalState, torques, dynamics);
  const accelerationChange = Math.hypot(...finalAcceleration.map((value, i) => value - initialAcceleration[i]));
  const magnitude = Math.hypot(...initialAcceleration) + 0.2;
  const angleTolerance = 0.6 * magnitude * DT * DT;
  const velocityTolerance = (accelerationChange + magnitude / 100) * DT;
  return [angleTolerance, angleTolerance, velocityTolerance, velocityTolerance];
}

const ACTIVATIONS: Record<string, (sum: number) => number> = {
  algebraic: (sum) => sum / Math.sqrt(1 + sum * sum),
  linear: (sum) => sum,
  tanh: Math.tanh,
  relu: (sum) => Math.max(0, sum),
};

/** The derivative of an activation function, in terms of its output. */
const DERIVATIVES: Record<string, (output: number) => number> = {
  algebraic: (output) => (1 - output * output) ** 1.5,
  linear: () => 1,
  tanh: (output) => 1 - output * output,
};

function evaluateLayers(
  weights: number[],
  input: number[],
  { hiddenActivation = "algebraic", outputActivation = "linear", bias = 1 },
): number[][] {
  const computeUnit = (offset: number, values: number[]): number =>
    values.reduce((sum, value, i) => sum + weights[offset + i] * value, bias * weights[offset + values.length]);
  const hidden = Array.from({ length: 16 }, (_, j) => ACTIVATIONS[hiddenActivation](computeUnit(5 * j, input)));
  return [hidden, [0, 1].map((k) => ACTIVATIONS[outputActivation](computeUnit(OUTPUT_LAYER_OFFSET + 17 * k, hidden)))];
}

export function forward(weights: number[], input: number[], variant = {}): number[] {
  return evaluateLayers(weights, input, variant)[1];
}

export function gradient(
  weights: number[],
  input: number[],
  target: number[],
  { factor = 1, bias = 1, derivative = "algebraic" } = {},
): number[] {
  const [hidden, output] = evaluateLayers(weights, input, {});
  const outputGradients = output.map((value, k) => factor * (value - target[k]));
  const hiddenGradients = hidden.map((value, j) =>
    DERIVATIVES[derivative](value) *
    outputGradients.reduce(
      (sum, outputGradient, k) => sum + outputGradient * weights[OUTPUT_LAYER_OFFSET + 17 * k + j],
      0,
    )
  );
  const computeLayerGradient = (sumGradients: number[], values: number[]): number[] =>
    sumGradients.flatMap((sumGradient) => [...values, bias].map((value) => sumGradient * value));
  return [...computeLayerGradient(hiddenGradients, input), ...computeLayerGradient(outputGradients, hidden)];
}

export default function start({ goal, giveUp }: Episode): Controller {
  if (goal.kind !== "reach-joints") return giveUp("The exercise needs a goal of joint angles");
  return ({ position, velocity }) => goal.joints.map((target, i) => torque(target - position[i], velocity[i]));
}
