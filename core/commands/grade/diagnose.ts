// An error raised in a hidden scenario could leak its goal through the message, or even the line number. The error that
// a student sees therefore comes from a separate process, which receives no hidden scenario.
import type { Outcome } from "../../schema/outcomes.ts";
import type { Sandbox } from "../../runtime/context.ts";
import { callPlugin } from "../../rollout/call_plugin.ts";
import { acquirePlugin, type LazyPlugin } from "../../plugins/lazy_plugin.ts";
import type { RunPlan } from "../../rollout/plan.ts";
import { runEpisodes } from "../../rollout/schedule.ts";
import type { Scene } from "../../env/build_scene.ts";
import { listScenarios } from "../../env/list_scenarios.ts";
import type { Grade } from "../../grading/grades.ts";

/** The outcomes whose reason identifies an error in the plugin's code. */
const ERROR_OUTCOMES: Outcome[] = ["load-failed", "crashed", "invalid-action"];
const MAX_REASON_LENGTH = 2400;

/** Returns a message that is safe to show the student, for an error that occurred only in hidden scenarios. */
export async function diagnoseSubmission(
  { attempts }: Grade,
  lazyPlugin: LazyPlugin,
  plan: RunPlan,
  scene: Scene,
  sandbox: Sandbox,
): Promise<string | undefined> {
  const { failure, grants } = lazyPlugin.plugin;
  if (failure) return failure.outcome === "blocked" ? undefined : `It could not be loaded. ${failure.reason}`;
  const visibleOutcomes = attempts.filter(({ scenario }) => !scenario.hidden).map(({ receipt }) => receipt.outcome);
  if (
    !attempts.some(({ receipt: { outcome } }) => ERROR_OUTCOMES.includes(outcome) && !visibleOutcomes.includes(outcome))
  ) return;

  // Only a built-in scene's ranges are known to be public, and side effects through a grant must not be repeated.
  if (!plan.source.builtIn || !scene.definition.ranges || grants.llm || grants.net.length > 0) {
    using acquired = await acquirePlugin(lazyPlugin);
    // Calling any export loads the plugin, even if the export does not exist.
    const result = await callPlugin(sandbox.supervisor, acquired.plugin, plan.settings, (call) => call(""));
    const reason = "failure" in result ? result.failure.reason : result.value.error;
    return reason && `It could not be loaded. ${reason.slice(0, MAX_REASON_LENGTH).toWellFormed()}`;
  }
  const scenarios = listScenarios(scene, { source: plan.source, sampling: { episodes: 1, seed: 0 } });
  const practicePlan = {
    ...plan,
    scenarios,
    secret: "",
    settings: { ...plan.settings, out: sandbox.temporaryDirectory },
  };
  let diagnosis: string | undefined;
  await runEpisodes(practicePlan, scene, [{ ...lazyPlugin, indices: [0] }], sandbox, ({ outcome, reason }) => {
    if (ERROR_OUTCOMES.includes(outcome)) {
      diagnosis = `A practice scenario, which does not count, ended in ${outcome}. ${reason}`;
    }
  });
  return diagnosis;
}
