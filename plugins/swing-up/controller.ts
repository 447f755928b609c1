// The joints are the cart's position and the pole's angle, which is 0 when the pole is upright.
import { clip, type Controller, type Episode, torqueAction } from "armlock";

const GRAVITY = 9.81;
/** The controller balances the pole within this angle of upright [rad]. */
const CAPTURE_ANGLE = 0.5;

export default async function start({ goal, robot, params, giveUp, scratch }: Episode): Promise<Controller> {
  if (goal.kind !== "reach-joints" || robot.joints.map(({ kind }) => kind).join() !== "slide,hinge") {
    return giveUp("swing-up needs a joint goal, and a robot with a slide joint and then a hinge, as in cartpole");
  }
  const { pumping, bandwidth } = params as { pumping: number; bandwidth: number };
  const model = await scratch();
  // The pole obeys θ̈ = ω² · (sin θ − ẍ cos θ / g), where ω is its natural frequency.
  const omegaSquared = -model.biasForces([0, Math.PI / 2])[1] / model.massMatrix([0, 0])[1][1];

  // Pole placement: these gains give the linearized system the characteristic polynomial (s + bandwidth)⁴.
  const positionGain = bandwidth ** 4 / omegaSquared;
  const velocityGain = 4 * bandwidth ** 3 / omegaSquared;
  const angleGain = (6 * bandwidth ** 2 + positionGain + omegaSquared) * GRAVITY / omegaSquared;
  const spinGain = (4 * bandwidth + velocityGain) * GRAVITY / omegaSquared;

  function computeCartAcceleration(offset: number, speed: number, angle: number, spin: number): number {
    if (Math.abs(angle) < CAPTURE_ANGLE) {
      return positionGain * offset + velocityGain * speed + angleGain * angle + spinGain * spin;
    }
    // Energy shaping: the normalized energy is 0 at rest upright, and its derivative is −ẍ θ̇ cos θ / g.
    const energy = spin ** 2 / (2 * omegaSquared) + Math.cos(angle) - 1;
    const direction = spin * Math.cos(angle) < 0 ? -1 : 1;
    return pumping * clip(4 * energy, [-1, 1]) * direction - 2 * offset - 2 * speed;
  }

  return ({ position, velocity }) => {
    const angle = Math.atan2(Math.sin(position[1]), Math.cos(position[1]));
    const acceleration = computeCartAcceleration(position[0] - goal.joints[0], velocity[0], angle, velocity[1]);
    // Partial feedback linearization: solve M · q̈ + bias = (force, 0) for the force that gives this acceleration.
    const [[cartMass, coupling], [, poleInertia]] = model.massMatrix(position);
    const [cartBias, poleBias] = model.biasForces(position, velocity);
    const poleAcceleration = -(coupling * acceleration + poleBias) / poleInertia;
    return torqueAction(robot, [cartMass * acceleration + coupling * poleAcceleration + cartBias, 0]);
  };
}
