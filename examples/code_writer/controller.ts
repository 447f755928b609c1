// armlock run examples/code_writer --scene two-link --episodes 50 --llm NAME
import type { Controller, Episode, JointGoal, Preparation } from "armlock";

const TASK =
  `Write a JavaScript function control(goal, position, velocity) for a planar arm with two links of about 1 kg.
Each argument is an array of two numbers: the target joint angles [rad], the joint angles [rad] and the joint speeds
[rad/s]. It returns an array of two joint torques [N·m], which must bring the arm to rest at the target.`;

/** Makes the run's only request. The run directory keeps the result. */
export function prepare({ llm }: Preparation): string | null {
  if (!llm) return null;
  const reply = llm.ask({ system: "You write robot controllers. Reply with one block of code.", message: TASK });
  return /```\w*\n(.*?)```/s.exec(reply)?.[1] ?? reply;
}

export default function start({ goal, prepared, giveUp }: Episode<JointGoal>): Controller {
  if (prepared === null) return giveUp("code_writer needs a language model: name one with --llm");
  // The model's code runs in this episode's sandbox, under the same limits as the rest of the plugin.
  const control = new Function(`${prepared}\nreturn control;`)();
  return ({ position, velocity }) => control(goal.joints, position, velocity);
}
