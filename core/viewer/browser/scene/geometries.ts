import type { BodyDescription, GeomDescription } from "../../report_data.ts";
import { readChunk } from "../data/read_chunk.ts";
import * as three from "./three.ts";

/** Faces that meet at a larger angle are shaded with a sharp edge [rad]. */
const CREASE_ANGLE = 0.7;

export type GeometryMap = Map<GeomDescription, three.BufferGeometry>;

/** Builds a geometry for each geom of `bodies`, except the planes that the floor's grid stands for. */
export async function loadGeometries(bodies: BodyDescription[]): Promise<GeometryMap> {
  const geometries: GeometryMap = new Map();
  const meshesByChunk = new Map<number, three.BufferGeometry>();
  for (const geom of bodies.flatMap((body) => body.geoms)) {
    if (geom.chunkIndex !== undefined) {
      if (!meshesByChunk.has(geom.chunkIndex)) meshesByChunk.set(geom.chunkIndex, await loadMesh(geom.chunkIndex));
      geometries.set(geom, meshesByChunk.get(geom.chunkIndex)!);
    } else if (!isFloorPlane(geom, bodies[0])) geometries.set(geom, createPrimitive(geom));
  }
  return geometries;
}

/** Returns true for an infinite plane, and for the world's first plane if it is level and has MuJoCo's default gray. */
function isFloorPlane(geom: GeomDescription, world: BodyDescription): boolean {
  const { kind, size, orientation, rgba } = geom;
  const isPlainGround = geom === world.geoms.find(({ kind }) => kind === "plane") && orientation[0] === 1 &&
    String(rgba) === "0.5,0.5,0.5,1";
  return kind === "plane" && size[0] * size[1] === 0 || isPlainGround;
}

function createPrimitive({ kind, size: [x, y, z] }: GeomDescription): three.BufferGeometry {
  // The axis of a capsule or cylinder is z in MuJoCo and y in three.js.
  if (kind === "capsule") return new three.CapsuleGeometry(x, 2 * y, 8, 24).rotateX(Math.PI / 2);
  if (kind === "cylinder") return new three.CylinderGeometry(x, x, 2 * y, 32).rotateX(Math.PI / 2);
  if (kind === "box") return new three.BoxGeometry(2 * x, 2 * y, 2 * z);
  if (kind === "plane") return new three.PlaneGeometry(2 * x, 2 * y);
  const unitSphere = new three.SphereGeometry(1, 32, 16);
  return kind === "sphere" ? unitSphere.scale(x, x, x) : unitSphere.scale(x, y, z);
}

async function loadMesh(chunkIndex: number): Promise<three.BufferGeometry> {
  const { arrays: [x, y, z, indices] } = await readChunk(chunkIndex);
  const geometry = new three.BufferGeometry().setFromPoints(
    Array.from(indices, (i) => new three.Vector3(x[i], y[i], z[i])),
  );
  // toCreasedNormals merges vertices within 0.01 units of each other, so it is called in millimetres.
  return three.toCreasedNormals(geometry.scale(1e3, 1e3, 1e3), CREASE_ANGLE).scale(1e-3, 1e-3, 1e-3);
}
