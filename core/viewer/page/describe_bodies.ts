import type { MjModel } from "mujoco-js";
import { getElementNames } from "../../physics/names.ts";
import { type ChunkSink, createChunkElement } from "./page_writer.ts";
import type { BodyDescription, GeomDescription } from "../report_data.ts";

/** These are indexed by MuJoCo's `mjtJoint` and `mjtGeom`. A signed distance field is rendered as its mesh. */
const JOINT_KINDS = ["free", "ball", "slide", "hinge"] as const;
const SHAPE_KINDS = ["plane", "hfield", "sphere", "capsule", "ellipsoid", "cylinder", "box", "mesh", "mesh"] as const;
/** By default, MuJoCo's viewer hides the geoms of this group and higher. */
const FIRST_HIDDEN_GROUP = 3;
const DEFAULT_RGBA = "0.5,0.5,0.5,1";

/** Returns the model's kinematic tree and visible shapes, and embeds each mesh in `page` once. */
export async function describeBodies(model: MjModel, page: ChunkSink): Promise<BodyDescription[]> {
  const getRow = (values: Float64Array | Float32Array, id: number, size: number): number[] => [
    ...values.subarray(size * id, size * (id + 1)),
  ];
  const createRange = (first: number, count: number): number[] => Array.from({ length: count }, (_, i) => first + i);
  const partIndices = new Map<string, number>();

  async function describeShape(geom: number): Promise<GeomDescription> {
    const kind = SHAPE_KINDS[model.geom_type[geom]];
    const [assetId, materialId, geomRgba] = [
      model.geom_dataid[geom],
      model.geom_matid[geom],
      getRow(model.geom_rgba, geom, 4),
    ];
    const key = `${kind} ${assetId}`;
    if ((kind === "mesh" || kind === "hfield") && !partIndices.has(key)) {
      const { readMesh, triangulateHeightField, simplifyMesh } = await import("./simplify_mesh.ts");
      partIndices.set(
        key,
        page.addChunk(
          createChunkElement(null, simplifyMesh((kind === "mesh" ? readMesh : triangulateHeightField)(model, assetId))),
        ),
      );
    }
    return {
      kind: kind === "hfield" ? "mesh" : kind,
      size: getRow(model.geom_size, geom, 3),
      position: getRow(model.geom_pos, geom, 3),
      orientation: getRow(model.geom_quat, geom, 4),
      rgba: materialId >= 0 && String(geomRgba) === DEFAULT_RGBA ? getRow(model.mat_rgba, materialId, 4) : geomRgba,
      chunkIndex: partIndices.get(key),
    };
  }

  const bodies: BodyDescription[] = [];
  for (const [id, name] of getElementNames(model, "body").entries()) {
    const geoms = createRange(model.body_geomadr[id], model.body_geomnum[id]);
    const visibleGeoms = geoms.filter((geom) => model.geom_group[geom] < FIRST_HIDDEN_GROUP);
    const shapes: GeomDescription[] = [];
    // A body that has no visible geoms is rendered with its collision geoms.
    for (const geom of visibleGeoms.length > 0 ? visibleGeoms : geoms) shapes.push(await describeShape(geom));
    bodies.push({
      name,
      parent: model.body_parentid[id],
      position: getRow(model.body_pos, id, 3),
      orientation: getRow(model.body_quat, id, 4),
      joints: createRange(model.body_jntadr[id], model.body_jntnum[id]).map((joint) => ({
        kind: JOINT_KINDS[model.jnt_type[joint]],
        qposAddress: model.jnt_qposadr[joint],
        referencePosition: model.qpos0[model.jnt_qposadr[joint]],
        anchor: getRow(model.jnt_pos, joint, 3),
        axis: getRow(model.jnt_axis, joint, 3),
      })),
      geoms: shapes.filter(({ rgba }) => rgba[3] > 0),
    });
  }
  return bodies;
}
