import type { RobotModel, StateView } from "../physics/physics_batch.ts";

/** Accumulates the effort and saturation of the actuators over one episode. */
export class ActuatorMetrics {
  /** The time integral of the squared actuator torques on the robot's joints, and of its other actuators' forces. */
  effort = 0;
  /** The number of physics steps in which any actuator was at a limit of its action or its force. */
  saturatedSteps = 0;

  constructor(readonly robotModel: RobotModel) {}

  addPhysicsStep(
    { jointTorques, otherActuatorForces: forces, isForceSaturated }: StateView,
    appliedAction: Float64Array,
  ): void {
    const { timestep, robot: { actuators } } = this.robotModel;
    for (let i = 0; i < jointTorques.length; i++) this.effort += jointTorques[i] * jointTorques[i] * timestep;
    for (let i = 0; i < forces.length; i++) this.effort += forces[i] * forces[i] * timestep;
    let isSaturated = isForceSaturated;
    for (let i = 0; i < actuators.length && !isSaturated; i++) {
      const { range, kind } = actuators[i];
      // A position target at the end of its range is a normal target, and does not count as saturation.
      isSaturated = kind !== "position" && range !== null &&
        (appliedAction[i] === range[0] || appliedAction[i] === range[1]);
    }
    if (isSaturated) this.saturatedSteps++;
  }
}
