import type { SupervisorClient } from "../../../sandbox/client/supervisor_client.ts";
import { RefusedError } from "../../base/errors.ts";
import type { Plugin } from "../../plugins/load_plugin.ts";
import { callPlugin } from "../../rollout/call_plugin.ts";
import { callInEitherCase } from "../../rollout/call_reference.ts";
import type { ResourceLimits } from "../../rollout/settings.ts";
import { isOutcomeInCategory } from "../../schema/outcomes.ts";
import type { CheckDefinition } from "../../schema/rubric_schema.ts";
import type { Finding } from "./finding.ts";

/** Checks that the plugin loads, and returns whether it exports the function of each of `checks`. */
export async function checkLoading(
  supervisor: SupervisorClient,
  plugin: Plugin,
  limits: ResourceLimits,
  checks: CheckDefinition[],
): Promise<{ finding: Finding; hasExports: boolean }> {
  let finding: Finding | undefined;
  const result = await callPlugin(supervisor, plugin, limits, (call) => {
    // No export has an empty name, so this call can fail only while it loads the plugin.
    const { error } = call("");
    finding = { name: "loads", status: error ? "fail" : "ok", summary: error ?? plugin.code!.program.entry };
    return !error && checks.every((check) => !callInEitherCase(call, check.function, check.cases[0].args).missing);
  });
  if ("value" in result) return { finding: finding!, hasExports: result.value };
  const { outcome, reason } = result.failure;
  if (isOutcomeInCategory("harness", outcome)) throw new RefusedError(`Cannot check ${plugin.name}: ${reason}`);
  // If one of the functions ended the process, its check will report that.
  if (finding?.status === "ok" && checks.length > 0) return { finding, hasExports: true };
  return { finding: { name: "loads", status: "fail", summary: `${outcome}: ${reason}` }, hasExports: false };
}
