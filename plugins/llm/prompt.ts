// The tools, and the descriptions of the goal and the state. The system prompt is a parameter in plugin.json.
import type { Goal, Tool, ToolParameter } from "armlock";
import { type Arm, computeDistance } from "./arm.ts";

export function buildTools({ maxReach, scratch: { robot } }: Arm): Tool[] {
  const coordinate: ToolParameter = {
    type: "number",
    description: "In metres.",
    minimum: -maxReach,
    maximum: maxReach,
  };
  const setGripper: Tool = {
    name: "set_gripper",
    description: "Open or close the gripper.",
    parameters: { opening: { type: "number", description: "0 is closed, 1 is open.", minimum: 0, maximum: 1 } },
  };
  return [
    {
      name: "move_to",
      description: "Move the tip of the gripper to a point.",
      parameters: { x: coordinate, y: coordinate, z: coordinate },
      metadata: { schema_version: 1 },
    },
    ...robot.gripper ? [setGripper] : [],
    { name: "done", description: "Say that the task is complete. The arm then holds still." },
    { name: "give_up", description: "Say that the task is impossible.", parameters: { reason: { type: "string" } } },
  ];
}

/** Returns undefined for a goal that only the scenario's instruction can describe. */
export function describeGoal(goal: Goal): string | undefined {
  if (goal.kind === "reach-point") {
    return `Task: move the tip of the gripper to ${formatPoint(goal.point)}, within ${goal.tolerance} m.`;
  }
  if (goal.kind !== "place-object") return;
  const { object, region, lift } = goal;
  return `Task: pick up the ${object}, lift it at least ${lift} m, and release it in the box with centre ` +
    `${formatPoint(region.center)} and half-sizes ${
      formatPoint(region.halfSize)
    }. The gripper points down. To grasp, open it, ` +
    `move 0.04 m above the ${object}, move down to its centre and close. After releasing, move up and call done.`;
}

export function describeState({ observation: { tool, objects = {} }, opening }: Arm, goal?: Goal): string {
  const distanceText = goal?.kind === "reach-point"
    ? `, ${computeDistance(tool!, goal.point).toFixed(3)} m from the goal`
    : "";
  return [
    `The tip is at ${formatPoint(tool!)}${distanceText}.`,
    ...opening === undefined ? [] : [`The gripper's opening is ${opening.toFixed(2)}.`],
    ...Object.entries(objects).map(([name, { position }]) => `The ${name} is at ${formatPoint(position)}.`),
  ].join(" ");
}

/** Rounds each coordinate to the millimetre. */
function formatPoint(values: number[]): string {
  return values.map((value, axis) => `${"xyz"[axis]}=${Number(value.toFixed(3))}`).join(", ");
}
