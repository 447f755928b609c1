// armlock run examples/computed_torque pd --scene two-link --episodes 100
import { type Controller, type Episode, type JointGoal, torqueAction } from "armlock";

export default async function start({ goal, robot, params, scratch, record }: Episode<JointGoal>): Promise<Controller> {
  const { speed, bandwidth } = params as { speed: number; bandwidth: number };
  const model = await scratch();
  let initial: number[] | undefined;

  return ({ time, position, velocity }) => {
    const displacements = goal.joints.map((target, i) => target - (initial ??= position)[i]);
    const duration = Math.max(0.5, ...displacements.map((delta) => Math.abs(delta) / speed));
    // The minimum-jerk profile goes from 0 to 1. Its first two time derivatives are the feedforward terms.
    const t = Math.min(1, time / duration);
    const progress = t ** 3 * (10 - 15 * t + 6 * t ** 2);
    const progressVelocity = 30 * t ** 2 * (1 - t) ** 2 / duration;
    const progressAcceleration = 60 * t * (1 - t) * (1 - 2 * t) / duration ** 2;

    const errors = displacements.map((delta, i) => initial![i] + progress * delta - position[i]);
    record("tracking_error", Math.hypot(...errors));
    const accelerations = displacements.map((delta, i) =>
      progressAcceleration * delta + 2 * bandwidth * (progressVelocity * delta - velocity[i]) +
      bandwidth ** 2 * errors[i]
    );
    // torque = M(q) · desired acceleration + bias(q, q̇)
    const bias = model.biasForces(position, velocity);
    const torques = model.massMatrix(position).map((row, i) =>
      row.reduce((sum, m, j) => sum + m * accelerations[j], bias[i])
    );
    return torqueAction(robot, torques);
  };
}
