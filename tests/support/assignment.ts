// An assignment on a custom scene, with a hidden scenario and a hidden check.
import { createPluginSource, ROOT, TestDirectory } from "./armlock.ts";

/** Matches the hidden goal, the scene's own goal, the hidden check, the secret and the reference's source. */
export const HIDDEN_TEXT = /731942|615243|far-away|unseenSum|918273|term-secret|solutionMarker/;
export const SCALE = "export const scaleBy = (x, { sign = 1 } = {}) => sign * 2 * x; // solutionMarker\n";
export const SUM = "export const unseenSum = (a, b) => a + b;\n";

export const SUITE = {
  scene: "arm.json",
  secret: "term-secret",
  criteria: [{ metric: "success", weight: 3 }, { metric: "overshoot", full: 0.1, zero: 0.5 }],
  checks: [
    {
      function: "scale_by",
      reference: "solution",
      cases: [{ args: [3] }],
      ranges: [{ min: -1, max: 1 }],
      samples: 4,
      mistakes: [{ variant: { sign: -1 }, hint: "Check the sign." }],
      hidden: false,
    },
    { function: "unseenSum", cases: [{ args: [918273, 1], expected: 918274 }], weight: 2 },
  ],
  leaderboard: ["timeToSuccess"],
  scenarios: [
    { name: "practice", start: [0, 0], goal: { joints: [0.2, -0.2] }, hidden: false, weight: 4 },
    { name: "far-away", start: [0, 0], goal: { joints: [0.731942, 0] }, weight: 3, criteria: [{ metric: "success" }] },
  ],
};

export function createAssignment() {
  return new TestDirectory({
    "suite.json": SUITE,
    "arm.xml": Deno.readTextFileSync(`${ROOT}/scenes/models/two_link.xml`),
    "arm.json": {
      mjcf: "arm.xml",
      task: { kind: "reach-joints", tolerance: 0.03, dwell: 0.3 },
      timeLimit: 4,
      scenarios: [{ name: "own", goal: { joints: [0.615243, 0] } }],
    },
    "solution/controller.ts": createPluginSource({ top: SCALE + SUM }),
    "starter/controller.ts": createPluginSource({ top: "export const scaleBy = (x) => -2 * x;" }),
    "starter/copy.json": SUITE,
  });
}
