import assert from "node:assert/strict";
import { holdingAction, solveIk } from "armlock";
import * as fc from "fast-check";
import { assertNear, createScratch, openScene, simulate } from "../../support/simulate.ts";

const so101 = await openScene("so101-reach");
const scratch = createScratch(so101);
const from = [0, 0, 0, 0, 0, 0];
const arbitraryBetween = (low: number, high: number) =>
  fc.integer({ min: 0, max: 1e6 }).map((n) => low + (high - low) * n / 1e6);

Deno.test("the mass matrix and the bias forces are those of the textbook's two-link arm", async () => {
  const arm = createScratch(await openScene("two-link"));
  // Each link is a capsule along its own long axis, with its mass at its middle.
  const [upper, fore] = [1, 2].map((body) => arm.model.body_inertia[3 * body]);
  await fc.assert(
    fc.property(fc.array(arbitraryBetween(-2.5, 2.5), { minLength: 4, maxLength: 4 }), ([a, b, va, vb]) => {
      const [outer, cross] = [fore + 0.4 * 0.4 ** 2, 0.4 * 1 * 0.4];
      const first = upper + 0.6 * 0.5 ** 2 + 0.4 + outer + 2 * cross * Math.cos(b);
      assertNear(arm.massMatrix([a, b]).flat(), [
        first,
        outer + cross * Math.cos(b),
        outer + cross * Math.cos(b),
        outer,
      ]);
      const h = cross * Math.sin(b);
      assertNear(arm.biasForces([a, b], [va, vb]), [-h * (2 * va * vb + vb ** 2) + 0.1 * va, h * va ** 2 + 0.1 * vb]);
    }),
    { seed: 1 },
  );
});

Deno.test("solveIk points the fingers down and turns them, as the site's frame confirms", async () => {
  await fc.assert(
    fc.property(
      arbitraryBetween(0.15, 0.25),
      arbitraryBetween(-0.12, 0.12),
      arbitraryBetween(0.01, 0.05),
      arbitraryBetween(-1, 1),
      (x, y, z, yaw) => {
        const opening = [Math.cos(yaw), Math.sin(yaw), 0];
        const { position, solved } = solveIk(scratch, [x, y, z], { from, pointing: [0, 0, -2], opening });
        assert.ok(solved);
        scratch.toolAt(position);
        const { xpos, xmat } = scratch.data.site("gripperframe");
        assertNear([...xpos], [x, y, z], 5e-4);
        assertNear([0, 3, 6, 2, 5, 8].map((i) => xmat[i]), [0, 0, -1, ...opening], 0.02);
      },
    ),
    { seed: 1, numRuns: 50 },
  );
});

Deno.test("if five joints cannot satisfy point and direction, solveIk keeps the point and reports the misalignment", () => {
  const { solved, residual, misalignment } = solveIk(scratch, [0.3, 0, 0.2], { from, pointing: [0, 1, 0] });
  assert.ok(!solved && residual < 5e-4 && misalignment > 1);
  assert.throws(() => solveIk(scratch, [0.3, 0, 0.2], { from, pointing: [0, 0, 0] }), /not all zero/);
});

Deno.test("collides counts the table and not a free object", async () => {
  const withCube = createScratch(await openScene("so101-cube-to-tray"));
  const solveAtHeight = (z: number) =>
    solveIk(withCube, [0.235, 0.06, z], { from, pointing: [0, 0, -1], opening: [1, 0, 0] }).position;
  assert.deepEqual([withCube.collides(solveAtHeight(-0.01)), withCube.collides(solveAtHeight(0.015))], [true, false]);
  assert.ok(withCube.data.ncon > 4);
});

Deno.test("holdingAction compensates for the deflection under gravity", () => {
  const pose = [0, 0.3, -0.3, 0, 0, 0];
  const measureSag = (action: number[]) =>
    Math.abs(simulate(so101, { start: pose, goal: { point: [1, 1, 1] } }, () => action).final.position[1]! - pose[1]);
  assert.ok(measureSag(holdingAction(scratch, pose)) < measureSag(pose) / 100);
});

Deno.test("solveIk reaches a full pose of the tool's site", () => {
  const { position, solved } = solveIk(scratch, [0.2, 0.05, 0.03], { from, orientation: [1, 0, 1, 0] });
  assert.ok(solved);
  assertNear(scratch.toolAt(position), [0.2, 0.05, 0.03], 5e-4);
  assertNear([...scratch.data.site("gripperframe").xmat], [0, 0, 1, 0, 1, 0, -1, 0, 0], 0.02);
  const options = { from, orientation: [1, 0, 0, 0], pointing: [0, 0, 1] };
  assert.throws(() => solveIk(scratch, [0.2, 0, 0], options), /pass only one/);
});
