import { type Controller, type Episode, holdingAction, isDrivenBy, type Observation, solveIk } from "armlock";

/** A coroutine: each `yield` outputs an action, and evaluates to the next observation. */
type Coroutine = Generator<number[], void, Observation>;

const DOWN = [0, 0, -1];
/** The minimum duration of a move [s]. */
const MIN_MOVE_DURATION = 0.25;
/** The object is released at this height above its resting position [m]. */
const RELEASE_HEIGHT = 0.004;

export default async function start({ goal, robot, dt, params, giveUp, scratch }: Episode): Promise<Controller> {
  const { gripper, tool } = robot;
  if (goal.kind !== "place-object" || !isDrivenBy(robot, "position")) {
    return giveUp(
      `pick-place needs an object to place and position actuators, but this is ${goal.kind} with ${robot.actions} actuators`,
    );
  }
  if (!gripper || !tool?.pointing || !tool.opening) {
    return giveUp('pick-place needs the scene to have a "gripper", and a tool with "pointing" and "opening"');
  }
  const { object, region: { center, halfSize } } = goal;
  const { speed, clearance } = params as { speed: number; clearance: number };
  const model = await scratch();
  let observation: Observation;
  let pose: number[];
  let action: number[];

  /** Returns the azimuth of a point about the arm's first joint [rad]. */
  function getAzimuth(x: number, y: number): number {
    const [base] = model.jointAnchors(pose);
    return Math.atan2(y - base[1], x - base[0]);
  }

  /** Returns joint angles that put the tool at `point`, with the fingers pointing down and opening along `yaw`. */
  function solvePose(point: number[], yaw: number, from: number[]): number[] {
    const opening = [Math.cos(yaw), Math.sin(yaw), 0];
    const { position, solved } = solveIk(model, point, { from, pointing: DOWN, opening, angleTolerance: 0.3 });
    return solved ? position : giveUp(`It cannot reach [${point.map((x) => x.toFixed(3)).join(", ")}] from above`);
  }

  function* moveTo(to: number[], gripperAction: number): Coroutine {
    const [startAction, endAction] = [action, holdingAction(model, to).with(gripper!.actuator, gripperAction)];
    const duration = Math.max(MIN_MOVE_DURATION, ...to.map((angle, i) => Math.abs(angle - pose[i]) / speed));
    const stepCount = Math.ceil(duration / dt);
    for (let step = 1; step <= stepCount; step++) {
      const progress = (1 - Math.cos(Math.PI * step / stepCount)) / 2;
      observation = yield action = startAction.map((value, i) => value + progress * (endAction[i] - value));
    }
    pose = to;
  }

  function* pickAndPlace(): Coroutine {
    const { open, closed } = gripper!;
    const { position: [x, y, z], orientation } = observation.objects![object];
    // Grasp the box along the side normal that is closest to the direction from the arm's base.
    const objectYaw = getYaw(orientation);
    const yaw = objectYaw + Math.round((getAzimuth(x, y) - objectYaw) / (Math.PI / 2)) * Math.PI / 2;
    const aboveObject = solvePose([x, y, z + clearance], yaw, pose);
    const atObject = solvePose([x, y, z], yaw, aboveObject);
    yield* moveTo(aboveObject, open);
    yield* moveTo(atObject, open);
    yield* moveTo(atObject, closed);
    yield* moveTo(aboveObject, closed);
    if (observation.objects![object].position[2] < z + clearance / 2) return;

    const releaseZ = Math.max(center[2], Math.min(z, center[2] + halfSize[2])) + RELEASE_HEIGHT;
    const regionYaw = getAzimuth(center[0], center[1]);
    const aboveRegion = solvePose([center[0], center[1], releaseZ + clearance], regionYaw, pose);
    const inRegion = solvePose([center[0], center[1], releaseZ], regionYaw, aboveRegion);
    yield* moveTo(aboveRegion, closed);
    yield* moveTo(inRegion, closed);
    yield* moveTo(inRegion, open);
    yield* moveTo(aboveRegion, open);
  }

  function* retryUntilPlaced(): Coroutine {
    pose = observation.position;
    action = holdingAction(model, pose);
    if (!observation.objects?.[object]) giveUp(`pick-place needs the scene to observe the object "${object}"`);
    while (true) {
      const { position } = observation.objects![object];
      if (position.every((value, i) => Math.abs(value - center[i]) <= halfSize[i])) observation = yield action;
      else yield* pickAndPlace();
    }
  }

  const coroutine = retryUntilPlaced();
  return (next) => coroutine.next(observation = next).value!;
}

/** Returns the yaw of a body's x or y axis, whichever is closer to horizontal [rad]. */
function getYaw([w, x, y, z]: number[]): number {
  const usesXAxis = Math.abs(x * z - w * y) <= Math.abs(y * z + w * x);
  return usesXAxis
    ? Math.atan2(2 * (x * y + w * z), 1 - 2 * (y * y + z * z))
    : Math.atan2(1 - 2 * (x * x + z * z), 2 * (x * y - w * z));
}
