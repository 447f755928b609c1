import { type Controller, type Episode, torqueAction } from "armlock";
import { type Policy, readPolicy, trainPolicy } from "./policy.ts";
import { computeTorques, RECIPE } from "./recipe.ts";

const DEFAULT_SEED = 7;

/** `armlock train` calls this function, prints its log, and writes its result to the policy file. */
export function train(seed: number): Policy {
  console.log("update      loss");
  return trainPolicy(seed, (update, loss) => {
    if (update % (RECIPE.updates / 8) === 0) console.log(`${String(update).padStart(6)}  ${loss.toFixed(6)}`);
  });
}

/** Armlock calls this function once per run, and passes a copy of its result to each episode as `prepared`. */
export function prepare({ params }: { params: { weights?: string } }): number[] {
  return (params.weights === undefined ? trainPolicy(DEFAULT_SEED) : readPolicy(params.weights)).weights;
}

export default function start({ goal, robot, prepared, giveUp }: Episode): Controller {
  if (goal.kind !== "reach-joints" || robot.actions !== "torque" || robot.joints.length !== 2) {
    return giveUp("imitation needs joint goals, and two joints with torque actuators");
  }
  return ({ position, velocity }) => {
    const errors = goal.joints.map((target, i) => target - position[i]);
    return torqueAction(robot, computeTorques(prepared as number[], errors, velocity));
  };
}
