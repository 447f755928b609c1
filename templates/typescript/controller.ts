import type { Controller, Episode, JointGoal } from "armlock";

// Armlock calls `start` once per episode. Declare any state that persists between steps in this function.
export default function start({ goal, params }: Episode<JointGoal>): Controller {
  const { kp, kd } = params as { kp: number; kd: number };

  // The controller maps the observation of each control step [rad, rad/s] to one torque for each joint [N·m].
  return ({ position, velocity }) => goal.joints.map((target, i) => kp * (target - position[i]) - kd * velocity[i]);
}
