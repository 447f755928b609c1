// Recognizes the model features that release 0.1.0 simulated, measured or sampled incorrectly.
import { getReachableRange } from "../../../sandbox/sdk/actions.ts";
import type { Scene } from "../../env/build_scene.ts";
import { getModelEdits } from "../../physics/compile_model.ts";
import { getModelLayout } from "../../physics/model_layout.ts";
import type { Scenario } from "../../schema/scene_schema.ts";

/** An actuator's range that differs from its joint's by less than this is the same range, rounded [rad]. */
const RANGE_ROUNDING = 1e-3;

/** Returns the correction that explains `mismatch`, which is the result of `replayEpisode`, if there is one. */
export function describeModelChange(scene: Scene, scenario: Scenario, mismatch: string): string | undefined {
  const { model, robot } = scene;
  const { jointForceLimits, tendonForceLimits, thrusters, ballDofAddresses, hasHistory } = getModelLayout(scene);
  const keepsVisualGeoms = !getModelEdits(model).discardsVisualGeoms;
  const dampingFields = ["actuator_damping", "actuator_dampingpoly", "dof_dampingpoly", "tendon_damping"] as const;
  const changes: [applies: unknown, mismatchPattern: RegExp, description: string][] = [
    [
      jointForceLimits.length + tendonForceLimits.length,
      /metrics\.saturation/,
      "every force range counts as saturation",
    ],
    [thrusters.length + ballDofAddresses.length, /metrics\.effort/, "effort includes sites and ball joints"],
    [hasHistory, /observed\.sensors/, "sensor intervals follow MuJoCo's own clock"],
    [keepsVisualGeoms, /observed\.sensors/, "distance sensors detect visual geoms"],
    [keepsVisualGeoms && scenario.obstacles, /clearance|collision/, "obstacles can touch visual geoms"],
    [robot.base && (scenario.bias?.objects ?? scenario.noise?.objects), /observed\./, "the base has one reading"],
    [
      scenario.scale?.damping !== undefined && dampingFields.some((key) => model[key].some(Boolean)),
      /: (position|velocity|qpos|qvel)\[/,
      "scale.damping applies to every kind of damping",
    ],
  ];
  const change = changes.find(([applies, pattern]) => applies && pattern.test(mismatch));
  return change && `since Armlock 0.2.0, ${change[2]}`;
}

/** Returns whether release 0.1.0 could sample a `reachable` goal that this robot cannot reach. */
export function hadInfeasibleGoals({ model, robot }: Scene): boolean {
  const isNarrowed = robot.joints.some(({ range }, i) => {
    const [low, high] = range ?? [-Math.PI, Math.PI];
    const [reachableLow, reachableHigh] = getReachableRange(robot, i) ?? [low, high];
    return Math.max(reachableLow - low, high - reachableHigh) > RANGE_ROUNDING;
  });
  return isNarrowed || model.neq > 0 || robot.base !== undefined;
}
