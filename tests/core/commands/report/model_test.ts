import assert from "node:assert/strict";
import * as fc from "fast-check";
import { compileDisplayModel, compileModel } from "../../../../core/physics/compile_model.ts";
import { mujoco } from "../../../../core/physics/mujoco.ts";
import { KinematicTree, toQuaternion, toVector } from "../../../../core/viewer/browser/scene/kinematic_tree.ts";
import type { PageWriter } from "../../../../core/viewer/page/page_writer.ts";
import { describeBodies } from "../../../../core/viewer/page/describe_bodies.ts";
import { readMesh, simplifyMesh, triangulateHeightField } from "../../../../core/viewer/page/simplify_mesh.ts";
import { readScene } from "../../../../core/env/read_scene.ts";

const XML = `<mujoco>
  <asset>
    <mesh name="ball" builtin="sphere" params="4"/>
    <hfield name="hill" nrow="2" ncol="3" size="3 2 0.5 0.1" elevation="0 0 1 0 0 0"/>
    <material name="red" rgba="1 0 0 1"/>
  </asset>
  <worldbody>
    <geom type="hfield" hfield="hill"/>
    <body name="a" pos="0.1 0.2 0.3" euler="10 20 30">
      <joint axis="1 2 3" pos="0.1 0 0.2" ref="20"/><joint type="slide" axis="0 1 1" ref="0.1"/>
      <geom type="mesh" mesh="ball" material="red"/><geom size="1" group="3"/><geom size="1" rgba="1 1 1 0"/>
      <body name="b" pos="0.4 0 0" euler="40 0 70">
        <joint type="ball" pos="0 0.3 0"/><geom type="box" size="1 2 3" group="3"/>
        <body name="fixed" pos="0 0.5 0" euler="0 90 0"><geom type="mesh" mesh="ball"/></body>
      </body>
    </body>
    <body name="free" pos="1 1 1"><freejoint/><geom type="capsule" size="1 2"/></body>
  </worldbody>
</mujoco>`;
const model = compileDisplayModel({
  origin: "m.xml",
  main: "m.xml",
  files: { "m.xml": new TextEncoder().encode(XML) },
});
const chunkElements: string[] = [];
const bodies = await describeBodies(model, { addChunk: (element) => chunkElements.push(element) - 1 } as PageWriter);

Deno.test("the viewer's forward kinematics matches MuJoCo's for each joint type", async () => {
  const tree = new KinematicTree(bodies);
  using data = new mujoco.MjData(model);
  const coordinate = fc.integer({ min: -3000, max: 3000 }).map((n) => (n + 0.5) / 1000);
  await fc.assert(
    fc.property(fc.array(coordinate, { minLength: model.nq, maxLength: model.nq }), (qpos) => {
      data.qpos.set(qpos);
      mujoco.mj_kinematics(model, data);
      tree.setQpos(qpos);
      tree.frames.forEach((frame, body) => {
        assert.ok(tree.getWorldPoint({ body, offset: [0, 0, 0] }).distanceTo(toVector(data.xpos, 3 * body)) < 1e-9);
        assert.ok(
          frame.getWorldQuaternion(frame.quaternion.clone()).angleTo(toQuaternion(data.xquat, 4 * body)) < 1e-6,
        );
      });
    }),
    { seed: 1 },
  );
});

Deno.test("a body has its visual geoms, or else its collision geoms, and a shared mesh is embedded once", () => {
  assert.deepEqual(
    bodies.map(({ geoms: shapes }) => shapes.map(({ kind, chunkIndex: part }) => `${kind} ${part ?? ""}`.trim())),
    [["mesh 0"], ["mesh 1"], ["box"], ["mesh 1"], ["capsule"]],
  );
  assert.deepEqual(bodies[1].geoms[0].rgba, [1, 0, 0, 1]);
});

Deno.test("a simplified mesh has fewer triangles and the same volume", () => {
  const mesh = readMesh(model, 0);
  const [x, y, z, indices] = simplifyMesh(mesh);
  assert.ok(indices.length < 0.8 * mesh.indices.length);
  let volume = 0;
  for (let i = 0; i < indices.length; i += 3) {
    const [a, b, c] = [...indices.subarray(i, i + 3)].map((index) => toVector([x[index], y[index], z[index]]));
    volume += a.dot(b.cross(c)) / 6;
  }
  assert.ok(Math.abs(volume / (4 / 3 * Math.PI) - 1) < 0.02);
});

Deno.test("a height field's mesh has its peak at the model's coordinates", () => {
  const { vertices, indices } = triangulateHeightField(model, 0);
  assert.deepEqual([...vertices.subarray(-3)], [3, 2, 0.5]);
  assert.equal(indices.length, 4 * 3);
});

Deno.test("the SO-101's visual geoms are not in the simulated model", async () => {
  const source = (await readScene("so101-reach", ".")).model;
  using fullModel = compileDisplayModel(source);
  using simulatedModel = compileModel(source);
  assert.ok(fullModel.geom_group.includes(2) && !simulatedModel.geom_group.includes(2));
  assert.deepEqual([...fullModel.body_mass], [...simulatedModel.body_mass]);
});

Deno.test("a visual mesh whose file is missing is omitted from the displayed model", () => {
  const xml = `<mujoco><asset><mesh name="cover" file="missing.stl"/></asset><worldbody><body><joint name="j"/>
    <geom size="0.1"/></body></worldbody><actuator><motor joint="j"/></actuator></mujoco>`;
  using fullModel = compileDisplayModel({
    origin: "m.xml",
    main: "m.xml",
    files: { "m.xml": new TextEncoder().encode(xml) },
  });
  assert.deepEqual([fullModel.nmesh, fullModel.body_geomnum[1]], [0, 1]);
});
