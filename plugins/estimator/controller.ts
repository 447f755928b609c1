// PD control on a state estimate. The estimate combines pd's observations with the applied torques and the dynamics
// model. A constant bias on an angle is unobservable: see docs/tutorial.md.
import { type Controller, type Episode, solveLinear, torqueAction } from "armlock";
import { JointFilter } from "./joint_filter.ts";

export default async function start({ goal, robot, dt, params, giveUp, scratch }: Episode): Promise<Controller> {
  if (goal.kind !== "reach-joints" || robot.actions !== "torque") {
    return giveUp(
      `estimator needs joint goals and torque actuators, but this is ${goal.kind} with ${robot.actions} actuators`,
    );
  }
  const { kp, kd } = params as { kp: number; kd: number };
  const model = await scratch();
  let filters: JointFilter[] | undefined;

  return (observation) => {
    filters?.forEach((filter, i) => filter.correct(observation.position[i], observation.velocity[i]));
    filters ??= observation.position.map((angle, i) => new JointFilter(angle, observation.velocity[i], dt));
    const position = filters.map(({ state }) => state[0]);
    const velocity = filters.map(({ state }) => state[1]);
    const action = torqueAction(robot, goal.joints.map((target, i) => kp * (target - position[i]) - kd * velocity[i]));

    // Forward dynamics: solve M(q) a = τ − bias(q, v), where τ is the torque after clipping.
    const netTorques = model.biasForces(position, velocity).map((force) => -force);
    robot.actuators.forEach(({ joint, gear }, i) => netTorques[joint!] += action[i] * gear);
    const acceleration = solveLinear(model.massMatrix(position), netTorques);
    filters.forEach((filter, i) => filter.predict(acceleration[i]));
    return action;
  };
}
