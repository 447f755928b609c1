// Geometric control on SE(3): the position loop requests a force, and the attitude loop turns the thrust axis towards it.
import { clip, type Controller, type Episode, solveLinear } from "armlock";

const GRAVITY = 9.81;
/** The limit on each component of the requested acceleration, which keeps the tilt moderate [m/s²]. */
const MAX_ACCELERATION = 5;
/** The limit on the error that is integrated, which prevents windup during a long flight [m]. */
const MAX_INTEGRATED_ERROR = 0.1;

export default async function start({ goal, robot, params, dt, giveUp, scratch }: Episode): Promise<Controller> {
  if (goal.kind !== "reach-point" || robot.actuators.length < 4 || !robot.actuators.every(({ wrench }) => wrench)) {
    return giveUp("geometric needs a point goal, and a floating robot with at least four rotors, as in quadrotor");
  }
  const { bandwidth, attitudeBandwidth } = params as { bandwidth: number; attitudeBandwidth: number };
  const massMatrix = (await scratch()).fullMassMatrix(robot.joints.map(() => 0));
  const mass = massMatrix[0][0];
  const inertia = massMatrix.slice(3, 6).map((row) => row.slice(3, 6));
  // Each rotor produces a thrust along the body's z axis, and three torques.
  const effects = robot.actuators.map(({ wrench }) => wrench!.slice(2));
  const effectRows = [0, 1, 2, 3].map((row) => effects.map((effect) => effect[row]));
  const gramMatrix = effectRows.map((row) => effectRows.map((other) => dot(row, other)));
  const integrals = [0, 0, 0];

  return ({ base }) => {
    const { position, velocity, orientation, angularVelocity } = base!;
    // A PID loop on each axis. The integral compensates for an unknown mass or wind.
    const force = goal.point.map((target, axis) => {
      const error = target - position[axis];
      integrals[axis] += clip(error, [-MAX_INTEGRATED_ERROR, MAX_INTEGRATED_ERROR]) * dt;
      const acceleration = bandwidth ** 2 * (error + integrals[axis]) - 2 * bandwidth * velocity[axis];
      return mass * (clip(acceleration, [-MAX_ACCELERATION, MAX_ACCELERATION]) + (axis === 2 ? GRAVITY : 0));
    });
    // The attitude error is the cross product of the thrust axis and the force's direction. The heading is only damped.
    const bodyForce = rotateToBodyFrame(force, orientation);
    const attitudeError = cross([0, 0, 1], bodyForce).map((value) => value / Math.hypot(...force));
    const angularAcceleration = attitudeError.map((error, axis) =>
      attitudeBandwidth ** 2 * error - (axis === 2 ? 0.2 : 2) * attitudeBandwidth * angularVelocity[axis]
    );
    const gyroscopicTorque = cross(angularVelocity, inertia.map((row) => dot(row, angularVelocity)));
    const torque = inertia.map((row, axis) => dot(row, angularAcceleration) + gyroscopicTorque[axis]);
    // Control allocation: the smallest actions that produce this thrust and torque.
    const multipliers = solveLinear(gramMatrix, [bodyForce[2], ...torque]);
    return effects.map((effect) => dot(effect, multipliers));
  };
}

function dot(a: number[], b: number[]): number {
  return a.reduce((sum, value, i) => sum + value * b[i], 0);
}

function cross(a: number[], b: number[]): number[] {
  return [a[1] * b[2] - a[2] * b[1], a[2] * b[0] - a[0] * b[2], a[0] * b[1] - a[1] * b[0]];
}

/** Applies the inverse of the unit quaternion `orientation` to `vector`. */
function rotateToBodyFrame(vector: number[], [w, ...axis]: number[]): number[] {
  const product = cross(vector, axis);
  return cross(product, axis).map((value, i) => vector[i] + 2 * (w * product[i] + value));
}
