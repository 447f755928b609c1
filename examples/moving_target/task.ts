import type { TaskRules, TaskSetup } from "armlock";

/** A circle in a plane of constant x. `center` and `radius` are in metres, and `period` is in seconds. */
interface Circle {
  center: number[];
  radius: number;
  period: number;
}

export default function start({ goal, settings }: TaskSetup<Circle, { tolerance: number }>): TaskRules {
  const { center, radius, period } = goal;
  if (center?.length !== 3 || !(radius >= 0 && period > 0)) {
    throw new Error("a goal has a center, radius and period: expected 3 numbers, radius >= 0 and period > 0");
  }

  function getTarget(time: number): number[] {
    const angle = 2 * Math.PI * time / period;
    return [center[0], center[1] + radius * Math.cos(angle), center[2] + radius * Math.sin(angle)];
  }

  return {
    // The plugin's goal omits the path: the plugin only observes the current target.
    tell: { kind: "follow", tolerance: settings.tolerance },
    observe: ({ time }) => ({ target: getTarget(time) }),
    judge({ time, tool }) {
      const target = getTarget(time);
      const error = Math.hypot(...tool().map((value, axis) => value - target[axis]));
      return { accepted: error <= settings.tolerance, error };
    },
  };
}
