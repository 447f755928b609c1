import type { BodyDescription, GeomDescription, JointDescription } from "../../report_data.ts";
import type { GeometryMap } from "./geometries.ts";
import { KinematicTree, toQuaternion, toVector } from "./kinematic_tree.ts";
import * as three from "./three.ts";

/** A kinematic tree with a mesh for each of the model's geoms. */
export class ArticulatedModel extends KinematicTree {
  /** Indexed by body id. */
  readonly meshes: three.Mesh[][];

  /** A geom for which `getMaterial` returns undefined is omitted. */
  constructor(
    bodies: BodyDescription[],
    geometries: GeometryMap,
    getMaterial: (geom: GeomDescription, bodyId: number) => three.Material | undefined,
  ) {
    super(bodies);
    this.meshes = bodies.map((body, id) =>
      body.geoms.flatMap((geom) => {
        const material = geometries.has(geom) && getMaterial(geom, id);
        if (!material) return [];
        const mesh = new three.Mesh(geometries.get(geom), material);
        mesh.position.fromArray(geom.position);
        mesh.quaternion.copy(toQuaternion(geom.orientation));
        mesh.castShadow = mesh.receiveShadow = !material.transparent;
        this.frames[id].add(mesh);
        return [mesh];
      })
    );
  }

  /** Adds a cylinder at each hinge of a body that is a single capsule, whose geometry does not show the joint. */
  addHingeMarkers(): void {
    this.bodies.forEach((body, id) => {
      if (body.geoms.length !== 1 || body.geoms[0].kind !== "capsule") return;
      const [radius] = body.geoms[0].size;
      for (const { axis, anchor } of body.joints.filter(({ kind }) => kind === "hinge")) {
        const marker = new three.Mesh(
          new three.CylinderGeometry(0.6 * radius, 0.6 * radius, 2.3 * radius),
          new three.MeshStandardMaterial({ color: 0x39414f }),
        );
        marker.position.fromArray(anchor);
        marker.quaternion.setFromUnitVectors(toVector([0, 1, 0]), toVector(axis));
        this.frames[id].add(marker);
      }
    });
  }
}

/** Returns true if the kinematic chain from the world to `bodyId` has a joint of one of `kinds`. */
export function hasJointInChain(
  bodies: BodyDescription[],
  bodyId: number,
  kinds: JointDescription["kind"][] = ["free", "ball", "slide", "hinge"],
): boolean {
  const { joints, parent } = bodies[bodyId];
  return bodyId > 0 && (joints.some(({ kind }) => kinds.includes(kind)) || hasJointInChain(bodies, parent, kinds));
}
