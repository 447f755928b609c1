// Reads a model's meshes and height fields as triangle meshes, and simplifies them for a report.
import { MeshoptSimplifier } from "meshoptimizer/simplifier";
import type { MjModel } from "mujoco-js";

await MeshoptSimplifier.ready;

/** The largest deviation of a simplified surface, as a fraction of the mesh's extent. */
const MAX_RELATIVE_ERROR = 0.002;

interface TriangleMesh {
  /** The x, y and z of each vertex, interleaved. */
  vertices: Float32Array;
  /** Three vertex indices for each triangle. */
  indices: Uint32Array;
}

export function readMesh(model: MjModel, meshId: number): TriangleMesh {
  const [firstVertex, firstFace] = [model.mesh_vertadr[meshId], model.mesh_faceadr[meshId]];
  return {
    vertices: model.mesh_vert.slice(3 * firstVertex, 3 * (firstVertex + model.mesh_vertnum[meshId])),
    indices: new Uint32Array(model.mesh_face.subarray(3 * firstFace, 3 * (firstFace + model.mesh_facenum[meshId]))),
  };
}

export function triangulateHeightField(model: MjModel, heightFieldId: number): TriangleMesh {
  const [rowCount, columnCount] = [model.hfield_nrow[heightFieldId], model.hfield_ncol[heightFieldId]];
  const address = model.hfield_adr[heightFieldId];
  const [x, y, z] = model.hfield_size.subarray(4 * heightFieldId);
  const vertices: number[] = [];
  const indices: number[] = [];
  model.hfield_data.subarray(address, address + rowCount * columnCount).forEach((height: number, i: number) => {
    const [row, column] = [Math.floor(i / columnCount), i % columnCount];
    vertices.push(x * (2 * column / (columnCount - 1) - 1), y * (2 * row / (rowCount - 1) - 1), z * height);
    if (row > 0 && column > 0) indices.push(i, i - 1, i - columnCount, i - 1, i - columnCount - 1, i - columnCount);
  });
  return { vertices: new Float32Array(vertices), indices: new Uint32Array(indices) };
}

/** Returns the arrays of a mesh's chunk: the remaining vertices' x, y and z, and the triangles' vertex indices. */
export function simplifyMesh({ vertices, indices }: TriangleMesh): Float32Array[] {
  const [simplifiedIndices] = MeshoptSimplifier.simplify(indices, vertices, 3, 0, MAX_RELATIVE_ERROR);
  const usedVertices = [...new Set(simplifiedIndices)];
  const newIndexByVertex = new Map(usedVertices.map((vertex, i) => [vertex, i]));
  return [
    ...[0, 1, 2].map((axis) => Float32Array.from(usedVertices, (vertex) => vertices[3 * vertex + axis])),
    Float32Array.from(simplifiedIndices, (vertex) => newIndexByVertex.get(vertex)!),
  ];
}
