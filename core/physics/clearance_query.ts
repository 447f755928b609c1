import type { Obstacle } from "../../sandbox/sdk/contract.ts";
import { findRobotBodies } from "../../sandbox/sdk/mujoco.ts";
import { getElementNames } from "./names.ts";
import type { RobotModel, StateView } from "./physics_batch.ts";
import { isObstacleTarget } from "./visual_geoms.ts";

/** The robot's closest approach to any obstacle. */
export interface ClosestApproach {
  /** The distance between their surfaces [m]. They touch at 0 or less. */
  clearance: number;
  obstacleIndex: number;
  bodyName: string;
}

/** Measures distances from the robot's moving geoms to obstacles, which are spheres that exert no force. */
export class ClearanceQuery {
  readonly #geoms: { geomId: number; boundingRadius: number; bodyName: string }[];
  readonly #position = new Float64Array(3);

  constructor({ model, robot }: RobotModel) {
    const robotBodyIds = findRobotBodies(model, robot);
    const bodyNames = getElementNames(model, "body");
    this.#geoms = [...model.geom_bodyid as Int32Array].flatMap((bodyId, geomId) =>
      robotBodyIds.has(bodyId) && isObstacleTarget(model, geomId)
        ? [{ geomId, boundingRadius: model.geom_rbound[geomId], bodyName: bodyNames[bodyId] || `body ${bodyId}` }]
        : []
    );
  }

  /** Overwrites `closest` if the robot is closer to an obstacle in `state`. */
  updateClosestApproach(state: StateView, obstacles: readonly Obstacle[], closest: ClosestApproach): void {
    const position = this.#position;
    for (let obstacleIndex = 0; obstacleIndex < obstacles.length; obstacleIndex++) {
      const { center, radius } = obstacles[obstacleIndex];
      for (const { geomId, boundingRadius, bodyName } of this.#geoms) {
        state.readGeomPosition(geomId, position);
        const x = position[0] - center[0], y = position[1] - center[1], z = position[2] - center[2];
        const centerDistance = Math.sqrt(x * x + y * y + z * z);
        // The bounding sphere gives a lower bound on the clearance, which avoids most exact queries.
        if (centerDistance - boundingRadius - radius >= closest.clearance) continue;
        const clearance = state.computeSphereDistance(geomId, center, radius, centerDistance + boundingRadius);
        if (!(clearance < closest.clearance)) continue;
        closest.clearance = clearance;
        closest.obstacleIndex = obstacleIndex;
        closest.bodyName = bodyName;
      }
    }
  }
}
