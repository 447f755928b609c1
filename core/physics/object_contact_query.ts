import type { MjModel } from "mujoco-js";
import { findRobotBodies } from "../../sandbox/sdk/mujoco.ts";
import type { RobotModel, StateView } from "./physics_batch.ts";

/** Determines which bodies are in contact with one free object. */
export class ObjectContactQuery {
  readonly #objectBodyIds: Set<number>;
  readonly #robotBodyIds: Set<number>;
  /** The link that has the tool point, and its descendants. */
  readonly #gripperBodyIds: Set<number>;
  /** Each pair cannot be in contact when its centres are more than `maxDistance` apart [m]. */
  readonly #geomPairs: { robotGeomId: number; objectGeomId: number; maxDistance: number }[];
  readonly #robotGeomPosition = new Float64Array(3);
  readonly #objectGeomPosition = new Float64Array(3);

  constructor({ model, robot }: RobotModel, objectBodyId: number) {
    const getGeomIds = (bodyIds: Set<number>): number[] =>
      [...model.geom_bodyid as Int32Array].flatMap((bodyId, geomId) => bodyIds.has(bodyId) ? [geomId] : []);
    const getRadius = (geomId: number): number => model.geom_rbound[geomId] + model.geom_margin[geomId];
    this.#objectBodyIds = getSubtree(model, objectBodyId);
    this.#robotBodyIds = findRobotBodies(model, robot).difference(this.#objectBodyIds);
    this.#gripperBodyIds = getSubtree(model, model.body_weldid[robot.tool!.body]).intersection(this.#robotBodyIds);
    this.#geomPairs = getGeomIds(this.#robotBodyIds).flatMap((robotGeomId) =>
      getGeomIds(this.#objectBodyIds).map((objectGeomId) => ({
        robotGeomId,
        objectGeomId,
        maxDistance: getRadius(robotGeomId) + getRadius(objectGeomId),
      }))
    );
  }

  touchesRobot(state: StateView): boolean {
    return this.#isNearRobot(state) && this.#findTouchingBodies(state).some((id) => this.#robotBodyIds.has(id));
  }

  touchesOnlyGripper(state: StateView): boolean {
    if (!this.#isNearRobot(state)) return false;
    const bodyIds = this.#findTouchingBodies(state);
    return bodyIds.length > 0 && bodyIds.every((id) => this.#gripperBodyIds.has(id));
  }

  /** Returns whether the object touches any body that is not part of the robot. */
  touchesSurroundings(state: StateView): boolean {
    return this.#findTouchingBodies(state).some((id) => !this.#robotBodyIds.has(id));
  }

  #findTouchingBodies(state: StateView): number[] {
    const objectIds = this.#objectBodyIds;
    return state.findContacts().flatMap(([first, second]) =>
      objectIds.has(first) === objectIds.has(second) ? [] : [objectIds.has(first) ? second : first]
    );
  }

  /** A broad-phase test on bounding spheres, which is much cheaper than collision detection. */
  #isNearRobot(state: StateView): boolean {
    const a = this.#robotGeomPosition, b = this.#objectGeomPosition;
    for (const { robotGeomId, objectGeomId, maxDistance } of this.#geomPairs) {
      state.readGeomPosition(robotGeomId, a);
      state.readGeomPosition(objectGeomId, b);
      if ((a[0] - b[0]) ** 2 + (a[1] - b[1]) ** 2 + (a[2] - b[2]) ** 2 <= maxDistance ** 2) return true;
    }
    return false;
  }
}

/** Returns the ids of a body and its descendants. MuJoCo numbers every body after its parent. */
function getSubtree(model: MjModel, rootId: number): Set<number> {
  const bodyIds = new Set([rootId]);
  for (let id = rootId + 1; id < model.nbody; id++) if (bodyIds.has(model.body_parentid[id])) bodyIds.add(id);
  return bodyIds;
}
