import assert from "node:assert/strict";
import * as fc from "fast-check";
import { TimedPath } from "../../../core/tasks/timed_path.ts";
import { assertInputError, assertNear, createScenario, createScene, simulate } from "../../support/simulate.ts";

const TASK = { kind: "track", tolerance: 0.02, dwell: 0.1 };

Deno.test("a cubic path passes through its waypoints with continuous derivatives, and rests at both ends", () => {
  const integer = fc.integer({ min: 1, max: 20 });
  fc.assert(
    fc.property(fc.array(fc.tuple(integer, integer), { minLength: 1, maxLength: 8 }), (waypoints) => {
      let time = -waypoints[0][0];
      const times = waypoints.map(([duration]) => time += duration);
      const path = new TimedPath(times, waypoints.map(([, position]) => [position]), "cubic");
      const evaluate = (time: number, order: number) => {
        const output = new Float64Array(1);
        path.evaluate(time, order, output);
        return output[0];
      };
      assertNear(times.map((time) => evaluate(time, 0)), waypoints.map(([, position]) => position));
      assertNear([evaluate(0, 1), evaluate(Math.max(0, time - 1e-9), 1), evaluate(time + 1, 1)], [0, 0, 0], 1e-6);
      for (const time of times.slice(1, -1)) {
        for (const order of [0, 1]) {
          const slope = (evaluate(time + 1e-6, order) - evaluate(time - 1e-6, order)) / 2e-6;
          assertNear(slope, evaluate(time, order + 1), 1e-3);
        }
      }
    }),
    { seed: 1 },
  );
});

Deno.test("a path of joints begins at the start state, and feedforward follows it to the time limit", async () => {
  const scene = await createScene({ task: TASK });
  const scenario = { start: [0.1], goal: { path: [{ time: 0.5, joints: [0.4] }, { time: 0.8, joints: [0.3] }] } };
  const followed = simulate(scene, scenario, ({ task, position, velocity }) => [
    task!.targetAcceleration[0] + 400 * (task!.target[0] - position[0]) + 40 * (task!.targetVelocity[0] - velocity[0]),
  ]);
  assert.deepEqual([followed.outcome, followed.simTime], ["success", 1]);
  assert.ok(followed.metrics.rmsError! < 0.005);
  assertNear([0, 50, 99].map((step) => followed.getColumn("observed.task.target")[step]), [0.1, 0.4, 0.3]);
  assert.deepEqual(scene.scoring.objective, { metric: "rmsError", direction: "minimize" });
});

Deno.test("the error of a linear tool path is the distance from the moving target", async () => {
  const scene = await createScene({ task: { ...TASK, space: "tool", interpolation: "linear" } });
  const { getColumn, reason } = simulate(scene, { goal: { path: [{ time: 1, point: [0.3, 0.4, 0] }] } }, () => [0]);
  assertNear(getColumn("error"), getColumn("time").map((time) => 0.5 * time));
  assertNear(getColumn("observed.task.targetVelocity", 1)[10], 0.4);
  assert.match(reason, /ended 0.5000 m from the target/);
});

Deno.test("an invalid path is refused", async () => {
  const scene = await createScene({ task: TASK, limits: { position: 1 } });
  const cases: [object[], RegExp][] = [
    [[], /at least one waypoint/],
    [[{ time: 1, joints: [0] }, { time: 1, joints: [0] }], /path\[1\]\.time: expected a time after/],
    [[{ time: 1, point: [0, 0, 0] }], /"space" is "joints", so a waypoint has "joints"/],
    [[{ time: 1, joints: [2] }], /outside the range of rail/],
  ];
  for (const [path, message] of cases) await assertInputError(() => createScenario(scene, { goal: { path } }), message);
  await assertInputError(() => createScene({ task: { ...TASK, space: "tool" }, tool: undefined }), /have a "tool"/);
});
