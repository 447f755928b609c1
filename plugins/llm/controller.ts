import type { Controller, Episode, Observation } from "armlock";
import { Arm, type Motion } from "./arm.ts";
import { buildTools, describeGoal, describeState } from "./prompt.ts";

export default async function start(episode: Episode): Promise<Controller> {
  const { goal, instruction, instructionOnly, robot, params, llm, giveUp, scratch } = episode;
  if (!llm) return giveUp("llm needs a language model: name one with --llm");
  const visibleGoal = instructionOnly ? undefined : goal;
  const taskText = [instruction && `Task: ${instruction}`, visibleGoal && describeGoal(visibleGoal)].filter(Boolean);
  if (taskText.length === 0 || robot.actions !== "position" || !robot.tool) {
    return giveUp(
      `llm needs a point, an object or an instruction as its goal, a tool point and position actuators, but this is ${goal.kind} with ` +
        `${robot.actions} actuators`,
    );
  }
  const scratchModel = await scratch();

  // Each `yield` is one control step: it returns an action and receives the next observation.
  function* runConversation(initialObservation: Observation): Motion {
    const arm = new Arm(scratchModel, initialObservation, params.speed as number, goal.kind === "place-object");
    const message = [...taskText, describeState(arm, visibleGoal)].join("\n");
    let call = llm!.begin({ system: params.system as string, tools: buildTools(arm), message });
    while (call.tool !== "done") {
      const { x, y, z, opening, reason } = call.arguments;
      if (call.tool === "give_up") giveUp(`The model gave up: ${reason}`);
      const motion = call.tool === "move_to" ? arm.moveTo([x, y, z] as number[]) : arm.setGripper(opening as number);
      call = llm!.reply(`${yield* motion}\n${describeState(arm, visibleGoal)}`);
    }
    while (true) yield arm.targets;
  }

  let coroutine: Motion | undefined;
  return (observation) => (coroutine ??= runConversation(observation)).next(observation).value as number[];
}
