import type { Actuator, Robot, Scratch, SpatialState } from "./contract.ts";

/** Clamps `value` to `range`. A null range is unbounded. */
export function clip(value: number, range: readonly [number, number] | null): number {
  return range ? Math.min(Math.max(value, range[0]), range[1]) : value;
}

/** Returns whether all actuators on the robot's joints are of `kind`. The gripper's actuator is ignored. */
export function isDrivenBy({ actuators, gripper }: Robot, kind: Actuator["kind"]): boolean {
  const armActuators = actuators.filter(({ joint }, i) => joint !== null && i !== gripper?.actuator);
  return armActuators.length > 0 && armActuators.every((actuator) => actuator.kind === kind);
}

/**
 * Converts `torques` [N·m], one for each joint, to an action for torque actuators, clipped to their ranges. Actuators on
 * the same joint share its torque in proportion to their limits.
 */
export function torqueAction(robot: Robot, torques: ArrayLike<number>): number[] {
  const { actuators } = robot;
  return actuators.map((actuator) => {
    const { kind, joint, gear, range } = actuator;
    if (kind !== "torque" || joint === null) return clip(0, range);
    let motorCount = 0;
    for (let i = 0; i < actuators.length; i++) {
      if (actuators[i].joint === joint && actuators[i].kind === kind) motorCount++;
    }
    if (motorCount === 1) return clip(torques[joint] / gear, range);
    const getCapacity = ({ gear, range }: Actuator): number =>
      range ? Math.max(0, ...range.map((end) => Math.sign(torques[joint]) * end * gear)) : Infinity;
    const capacities = actuators.filter((other) => other.joint === joint && other.kind === kind).map(getCapacity);
    const unlimitedCount = capacities.filter((capacity) => capacity === Infinity).length;
    const share = unlimitedCount > 0
      ? Number(!range) / unlimitedCount
      : getCapacity(actuator) / capacities.reduce((sum, capacity) => sum + capacity) || 0;
    return clip(share * torques[joint] / gear, range);
  });
}

/**
 * Returns the action with which position actuators hold the joints at `position` [rad], with gravity compensation.
 * For a robot with a floating base, pass the observation as `state`.
 */
export function holdingAction(scratch: Scratch, position: ArrayLike<number>, state?: SpatialState): number[] {
  const biasForces = scratch.biasForces(position, undefined, state);
  const { actuators } = scratch.robot;
  return actuators.map(({ kind, joint, gear, range }) => {
    if (kind !== "position" || joint === null) return clip(0, range);
    const stiffness = actuators.reduce((sum, other) => other.joint === joint ? sum + other.stiffness : sum, 0);
    return clip(gear * (position[joint] + biasForces[joint] / stiffness), range);
  });
}

/** Returns the range of the joint `index`, narrowed to the setpoints that its position actuator accepts [rad]. */
export function getReachableRange({ joints, actuators }: Robot, index: number): [number, number] | null {
  const { range } = joints[index];
  const actuator = actuators.find(({ joint }) => joint === index);
  if (actuator?.kind !== "position" || !actuator.range) return range;
  const setpoints = actuator.range.map((bound) => bound / actuator.gear);
  return [
    Math.max(range?.[0] ?? -Infinity, Math.min(...setpoints)),
    Math.min(range?.[1] ?? Infinity, Math.max(...setpoints)),
  ];
}
