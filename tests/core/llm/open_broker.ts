import { mock } from "node:test";
import { readSelection } from "../../../core/env/read_selection.ts";
import { Broker } from "../../../core/llm/broker.ts";
import { loadProviderFactory } from "../../../core/llm/providers/registry.ts";
import type { LlmSettings } from "../../../core/schema/llm_settings.ts";
import { performDryRun } from "../../../core/rollout/dry_run.ts";
import { createRunPlan } from "../../../core/rollout/plan.ts";
import type { RunSettings } from "../../../core/rollout/settings.ts";
import { TestDirectory } from "../../support/armlock.ts";

const { plan, scene } = await createRunPlan(await readSelection({ scene: "two-link", seed: 0 }), {} as RunSettings);

/** Opens a broker in this process, for the plugins a and b. `stderr` is what it printed. */
export async function openBroker(settings: LlmSettings, { isGranted = true, isWritable = true } = {}) {
  using directory = new TestDirectory({ "regular-file": "" });
  const outputPath = isWritable ? directory.path : directory.resolvePath("regular-file");
  const plugins = ["a", "b"].map((name) => ({ name, grants: { llm: isGranted } }));
  let stderr = "";
  mock.method(Deno.stderr, "writeSync", (bytes: Uint8Array) => {
    stderr += new TextDecoder().decode(bytes);
    return bytes.length;
  });
  try {
    const broker = await Broker.open(
      settings,
      plugins,
      plan.scenarios.length,
      (session) => performDryRun(session, plan, scene, outputPath),
      await loadProviderFactory(settings.llmApi),
    );
    return { broker: broker!, stderr };
  } finally {
    mock.restoreAll();
  }
}
