// Tracks the last observed target position with no prediction, so an observation delay causes a tracking error.
import { type Controller, type Episode, holdingAction, solveIk } from "armlock";

export default async function start({ scratch, record }: Episode<unknown>): Promise<Controller> {
  const model = await scratch();
  let pose: number[] | undefined;
  return ({ position, task }) => {
    const solution = solveIk(model, task!.target, { from: pose ?? position });
    record("residual", solution.residual);
    return holdingAction(model, pose = solution.position);
  };
}
