import { holdingAction, type Observation, type Scratch, solveIk } from "armlock";

/** A coroutine that yields actions, receives observations, and returns the tool result for the model. */
export type Motion = Generator<number[], string, Observation>;

/** The arm has settled when every joint has been slower than SETTLED_SPEED [rad/s] for SETTLED_DURATION [s]. */
const SETTLED_SPEED = 0.05;
const SETTLED_DURATION = 0.25;
/** Noisy velocity readings may never settle, so a motion ends this long after its planned end [s]. */
const SETTLING_TIMEOUT = 1;
/** The position tolerance of the inverse kinematics [m]. */
const IK_TOLERANCE = 1e-3;
/** The largest angle from the vertical at which the gripper counts as pointing down [rad]. */
const MAX_TILT = 0.3;

export class Arm {
  /** The action that holds the last commanded pose. */
  targets: number[];
  /** An upper bound on the distance of the tool point from the origin [m]. */
  readonly maxReach: number;

  constructor(
    readonly scratch: Scratch,
    public observation: Observation,
    readonly speed: number,
    readonly pointsDown: boolean,
  ) {
    this.targets = holdingAction(scratch, observation.position);
    const { model: { body_pos, body_parentid }, robot } = scratch;
    let chainLength = Math.hypot(...robot.tool!.offset);
    for (let body = robot.tool!.body; body > 0; body = body_parentid[body]) {
      chainLength += Math.hypot(...body_pos.subarray(3 * body, 3 * body + 3));
    }
    for (const { kind, range } of robot.joints) {
      if (kind === "slide") chainLength += Math.max(...(range ?? [1]).map(Math.abs));
    }
    this.maxReach = Math.ceil(10 * chainLength) / 10;
  }

  *moveTo(point: number[]): Motion {
    const { tool, gripper } = this.scratch.robot;
    const pointing = this.pointsDown && tool!.pointing ? [0, 0, -1] : undefined;
    const options = { from: this.observation.position, tolerance: IK_TOLERANCE, pointing, angleTolerance: MAX_TILT };
    const { position, residual, solved } = solveIk(this.scratch, point, options);
    if (residual > IK_TOLERANCE) {
      return `The arm did not move: that point is ${residual.toFixed(3)} m out of its reach.`;
    }
    const status = yield* this.#interpolateTargets(
      holdingAction(this.scratch, position).map((target, i) => i === gripper?.actuator ? this.targets[i] : target),
    );
    const distance = computeDistance(this.observation.tool!, point);
    const tiltWarning = solved ? "" : " The gripper cannot point down there.";
    return `The arm ${status}, ${distance.toFixed(3)} m from that point.${tiltWarning}`;
  }

  /** `opening` is 0 for closed and 1 for open. */
  *setGripper(opening: number): Motion {
    const { actuator, open, closed } = this.scratch.robot.gripper!;
    const status = yield* this.#interpolateTargets(this.targets.with(actuator, closed + opening * (open - closed)));
    return `The gripper ${status}.`;
  }

  /** The measured opening, which is above the commanded one while the jaws hold an object. */
  get opening(): number | undefined {
    const { gripper, actuators } = this.scratch.robot;
    if (!gripper) return undefined;
    const { joint, gear } = actuators[gripper.actuator];
    if (joint === null) return undefined;
    return (gear * this.observation.position[joint] - gripper.closed) / (gripper.open - gripper.closed);
  }

  /** Moves the targets to `endTargets` with a cosine profile, then waits for the arm to settle. */
  *#interpolateTargets(endTargets: number[]): Motion {
    const startTargets = this.targets;
    const startTime = this.observation.time;
    const duration = Math.max(...endTargets.map((end, i) => Math.abs(end - startTargets[i]))) / this.speed;
    for (let elapsed; (elapsed = this.observation.time - startTime) < duration;) {
      const fraction = (1 - Math.cos(Math.PI * elapsed / duration)) / 2;
      this.observation = yield startTargets.map((start, i) => start + fraction * (endTargets[i] - start));
    }
    this.targets = endTargets;
    for (let lastMotionTime = this.observation.time; this.observation.time - lastMotionTime < SETTLED_DURATION;) {
      if (this.observation.time - startTime > duration + SETTLING_TIMEOUT) return "has not quite settled";
      this.observation = yield endTargets;
      const { velocity, time } = this.observation;
      if (velocity.some((speed) => Math.abs(speed) > SETTLED_SPEED)) lastMotionTime = time;
    }
    return "has settled";
  }
}

export function computeDistance(a: number[], b: number[]): number {
  return Math.hypot(...a.map((value, axis) => value - b[axis]));
}
