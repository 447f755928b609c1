import { type Controller, type Episode, isDrivenBy, torqueAction } from "armlock";

export default function start({ goal, robot, params, giveUp }: Episode): Controller {
  const hasJointGoal = goal.kind === "reach-joints" || (goal.kind === "track" && goal.space === "joints");
  if (!hasJointGoal || !isDrivenBy(robot, "torque")) {
    return giveUp(
      `pd needs joint goals and torque actuators, but this is ${goal.kind} with ${robot.actions} actuators`,
    );
  }
  const { kp, kd } = params as { kp: number; kd: number };
  return ({ position, velocity, task }) => {
    const targets = goal.kind === "track" ? task!.target : goal.joints;
    const computeTorque = (target: number, i: number): number =>
      kp * (target - position[i]) + kd * ((task?.targetVelocity?.[i] ?? 0) - velocity[i]);
    return torqueAction(robot, targets.map(computeTorque));
  };
}
