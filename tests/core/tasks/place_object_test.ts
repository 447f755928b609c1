import assert from "node:assert/strict";
import { holdingAction, solveIk } from "armlock";
import { createScratch, openScene, type Policy, simulate, startEpisode } from "../../support/simulate.ts";

const scene = { ...await openScene("so101-cube-to-tray"), maxSteps: 1400 };
const scratch = createScratch(scene);
const [OPEN, CLOSED] = [0.8, -0.17];
const objects = { cube: { position: [0.22, 0, 0.0125] } };
/** A goal region on the table without walls, so that the cube can slide into it. */
const tableGoal = { region: { center: [0.22, -0.08, 0.011], halfSize: [0.03, 0.03, 0.011] } };

type Waypoint = [x: number, y: number, z: number, grip: number];

/** Moves the tool through waypoints, fingers down: 1 s to the first and 0.4 s to each other one. It holds the last. */
function followWaypoints(...waypoints: Waypoint[]): Policy {
  let from = [0, 0, 0, 0, 0, 0];
  const actions = [
    from,
    ...waypoints.map(([x, y, z, grip]) => {
      const solution = solveIk(scratch, [x, y, z], {
        from,
        pointing: [0, 0, -1],
        opening: [1, 0, 0],
        angleTolerance: 0.1,
      });
      assert.ok(solution.solved);
      return holdingAction(scratch, from = solution.position).with(5, grip);
    }),
  ];
  return ({ time }) => {
    const segment = Math.min(time < 1 ? time : 1 + (time - 1) / 0.4, waypoints.length);
    const [a, b = a] = actions.slice(Math.floor(segment));
    return a.map((value, i) => value + (b[i] - value) * (segment % 1));
  };
}

const pickWaypoints: Waypoint[] = [[0.22, 0, 0.05, OPEN], [0.22, 0, 0.0125, OPEN], [0.22, 0, 0.0125, CLOSED], [
  0.22,
  0,
  0.06,
  CLOSED,
]];
const lowerAt = (x: number, y: number): Waypoint[] => [[x, y, 0.06, CLOSED], [x, y, 0.015, CLOSED]];
const releaseAt = (x: number, y: number): Waypoint[] => [[x, y, 0.015, OPEN], [x, y, 0.06, OPEN]];
const pushAlong = (x: number): Waypoint[] =>
  [[0.04, 0.05], [0.04, 0.008], [0, 0.008], [-0.03, 0.008], [-0.06, 0.008], [-0.06, 0.06]].map((
    [y, z],
  ) => [x, y, z, CLOSED]);

Deno.test("a cube that is carried into the region and released succeeds after 100 steps", () => {
  for (const [goal, x, y] of [[{}, 0.18, -0.13], [tableGoal, 0.22, -0.08]] as const) {
    const { outcome, getColumn } = simulate(
      scene,
      { objects, goal },
      followWaypoints(...pickWaypoints, ...lowerAt(x, y), ...releaseAt(x, y)),
    );
    assert.deepEqual([outcome, getColumn("accepted").slice(-101).indexOf(1)], ["success", 1]);
  }
});

Deno.test("pushing the cube in fails", () => {
  const { outcome, reason } = simulate(scene, { objects, goal: tableGoal }, followWaypoints(...pushAlong(0.24)));
  assert.equal(outcome, "timeout");
  assert.match(reason, /in the region, but the gripper did not lift it/);
});

Deno.test("lifting the cube, putting it back and then pushing it in fails", () => {
  const policy = followWaypoints(...pickWaypoints, lowerAt(0.22, 0)[1], ...releaseAt(0.22, 0), ...pushAlong(0.23));
  assert.match(simulate({ ...scene, maxSteps: 1600 }, { objects, goal: tableGoal }, policy).reason, /did not lift it/);
});

Deno.test("a cube that something else throws into the tray fails", () => {
  const push = { body: "cube", force: [0, -0.8, 2], at: 0.1, duration: 0.01 };
  const { reason, getColumn } = simulate(
    scene,
    { objects: { cube: { position: [0.18, -0.05, 0.0125] } }, push },
    () => Array(6).fill(0),
  );
  assert.ok(Math.max(...getColumn("qpos", 8)) > 0.04);
  assert.match(reason, /did not lift it/);
});

Deno.test("dropping the cube through the region fails", () => {
  const goal = { region: { center: [0.21, -0.06, 0.035], halfSize: [0.03, 0.03, 0.01] } };
  const policy = followWaypoints(...pickWaypoints, [0.22, -0.06, 0.06, CLOSED], [0.22, -0.06, 0.06, OPEN]);
  const { outcome, reason, getColumn } = simulate(scene, { objects, goal }, policy);
  assert.ok(getColumn("error").includes(0));
  assert.equal(outcome, "timeout");
  assert.match(reason, /^Never reached the goal; ended with "cube" [\d.]+ mm from the region/);
});

Deno.test("holding the cube in the tray fails", () => {
  const { outcome, reason } = simulate(scene, { objects }, followWaypoints(...pickWaypoints, ...lowerAt(0.18, -0.13)));
  assert.equal(outcome, "timeout");
  assert.match(reason, /^Never reached the goal; .* the robot still touches it/);
});

Deno.test("doing nothing fails, even when the cube starts in the tray or falls into it", () => {
  for (const position of [[0.22, 0, 0.0125], [0.18, -0.13, 0.0145], [0.18, -0.13, 0.06]]) {
    const { outcome, reason } = simulate(scene, { objects: { cube: { position } } }, () => Array(6).fill(0));
    assert.equal(outcome, "timeout");
    assert.match(reason, position[1] === 0 ? /80.0 mm from the region/ : /did not lift it/);
  }
});

Deno.test("a cube that is still moving is not at rest", () => {
  const push = { body: "cube", force: [0, -0.2, 0], at: 2.9, duration: 9 };
  const goal = { region: { center: [0, -50, 0], halfSize: [50, 49.95, 50] } };
  const { reason } = simulate(
    scene,
    { objects, goal, push },
    followWaypoints(...pickWaypoints, ...lowerAt(0.22, -0.08), ...releaseAt(0.22, -0.08)),
  );
  assert.match(reason, /still moving/);
});

Deno.test("collision detection at every step leaks no memory", () => {
  const policy = followWaypoints(...pickWaypoints, ...lowerAt(0.18, -0.13));
  const episode = startEpisode({ ...scene, maxSteps: 1e6 }, { objects });
  // The allocator returns the same address again only if nothing has leaked in between.
  const getFreeAddress = () => {
    using probe = new scratch.mujoco.DoubleBuffer(4096);
    return probe.GetView().byteOffset;
  };
  const getFreeAddressAfter = (steps: number) => {
    while (episode.handle.stepCount < steps) assert.equal(episode.stepPolicy(policy), undefined);
    return getFreeAddress();
  };
  assert.equal(getFreeAddressAfter(1000), getFreeAddressAfter(5000));
});
