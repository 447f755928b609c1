import { type Controller, type Episode, holdingAction, isDrivenBy, type Observation, solveIk } from "armlock";

export default async function start({ goal, robot, params, giveUp, scratch }: Episode): Promise<Controller> {
  if ((goal.kind !== "reach-point" && goal.kind !== "reach-pose") || !isDrivenBy(robot, "position")) {
    return giveUp(
      `ik needs a point goal and position actuators, but this is ${goal.kind} with ${robot.actions} actuators`,
    );
  }
  const model = await scratch();
  const orientation = goal.kind === "reach-pose" ? goal.orientation : undefined;

  function planMove(state: Observation, target: number[]): Controller {
    const from = state.position;
    const { position, residual, misalignment, solved } = solveIk(model, target, { from, orientation, state });
    const miss = `${(1000 * residual).toFixed(1)} mm${orientation ? ` and ${misalignment.toFixed(2)} rad` : ""}`;
    if (!solved) giveUp(`The target is out of reach: the nearest pose misses it by ${miss}`);
    const startAction = holdingAction(model, from, state);
    const endAction = holdingAction(model, position, state);
    const duration = Math.max(...position.map((angle, i) => Math.abs(angle - from[i]))) / (params.speed as number);
    return ({ time }) => {
      const progress = time < duration ? (1 - Math.cos(Math.PI * time / duration)) / 2 : 1;
      return startAction.map((value, i) => value + progress * (endAction[i] - value));
    };
  }

  // The move is planned at the first step, when the initial joint positions are observed.
  let trajectory: Controller | undefined;
  return (observation) => (trajectory ??= planMove(observation, goal.point))(observation);
}
