import type { ScenarioSelection } from "../../env/read_selection.ts";
import { callReference } from "../../rollout/call_reference.ts";
import { type CheckOptions, resolveChecks } from "../../rollout/resolve_rubric.ts";
import type { Sandbox } from "../../runtime/context.ts";
import type { Scenario } from "../../schema/scene_schema.ts";

/** The suite's keys that students get unchanged. Any other key is withheld unless `createStudentSuite` adds it. */
const PUBLIC_KEYS = ["description", "runToTimeLimit", "packages", "criteria", "leaderboard"];

/**
 * Returns the visible part of the suite. It names no reference plugin: each check lists its cases with their expected
 * values, and each mistake its outputs. The arguments are sampled without the secret, so grading uses other ones.
 */
export async function createStudentSuite(
  selection: ScenarioSelection,
  scenarios: Scenario[],
  scene: string,
  options: CheckOptions,
  sandbox: Sandbox,
): Promise<object> {
  const suite = Object(selection.suite!.value);
  const { checks, references } = await resolveChecks({ ...selection, secret: "" }, options, sandbox);
  const visibleChecks = [];
  for (const check of checks.filter(({ hidden }) => !hidden)) {
    const { name, parameters, instruction, weight, hidden, cases } = check;
    let { mistakes } = check;
    if (mistakes.some(({ variant }) => variant)) {
      const reference = references.get(check.reference!)!;
      mistakes = await callReference(sandbox.supervisor, reference, options, (computeCase) => {
        return check.mistakes.map(({ hint, variant, outputs }) => (
          { hint, outputs: outputs ?? cases.map((checkCase) => computeCase(check, checkCase, variant).expected) }
        ));
      });
    }
    visibleChecks.push({ name, function: check.function, parameters, instruction, weight, hidden, cases, mistakes });
  }
  return {
    scene,
    ...Object.fromEntries(PUBLIC_KEYS.map((key) => [key, suite[key]])),
    scenarios: scenarios.flatMap(({ hidden }, index) => hidden ? [] : [suite.scenarios[index]]),
    checks: visibleChecks,
  };
}
