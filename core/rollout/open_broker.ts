// Connects a run to its language models.
import { InputError } from "../base/errors.ts";
import { printDiagnostic } from "../base/print.ts";
import { Broker } from "../llm/broker.ts";
import { computeFrozenModelHash } from "../llm/frozen_model.ts";
import { loadProviderFactory, type ProviderFactory } from "../llm/providers/registry.ts";
import type { Scene } from "../env/build_scene.ts";
import type { Plugin } from "../plugins/load_plugin.ts";
import type { CommandContext } from "../runtime/context.ts";
import { API_KEY_REQUEST, type LlmSettings } from "../schema/llm_settings.ts";
import type { RunRecord } from "../schema/run_record.ts";
import { performDryRun } from "./dry_run.ts";
import type { RunPlan } from "./plan.ts";

/**
 * Runs preflight, and returns the broker, or undefined when none of `plugins` was granted a model.
 * @throws {InputError} If the command is `run`, and a plugin with its model does not match `--frozen`.
 */
export async function openBroker(
  request: { command: RunRecord["command"]; plan: RunPlan; scene: Scene; createProvider?: ProviderFactory },
  plugins: Plugin[],
  { sandbox, requestMainThread }: CommandContext,
): Promise<Broker | undefined> {
  const { command, plan, scene } = request;
  const settings = plan.settings as RunPlan["settings"] & LlmSettings;
  const apiKey = settings.llmKeyEnv === undefined ? undefined : await requestMainThread<string>(API_KEY_REQUEST);
  const hasPreparation = command === "run" && plugins.some(({ grants, manifest }) => grants.llm && manifest.prepare);
  const broker = await Broker.open(
    settings,
    plugins,
    plan.scenarios.length + Number(hasPreparation),
    (session) => performDryRun(session, plan, scene, sandbox.temporaryDirectory),
    request.createProvider ?? await loadProviderFactory(settings.llmApi, apiKey),
  );
  if (broker && (settings.repeats ?? 1) > 1 && settings.llmTemperature === 0) {
    printDiagnostic("At --llm-temperature 0 the seed has no effect, so repeats differ only by the server's own noise.");
  }
  for (const { name, unmatchedFrozenHash } of plugins) {
    if (!broker || !unmatchedFrozenHash || broker.getFailure(name)) continue;
    const hash = computeFrozenModelHash(unmatchedFrozenHash, broker.getRecord(name)!);
    if (settings.frozen!.includes(hash)) continue;
    const reason = `${name} is not what was frozen: its files and parameters have the hash ${unmatchedFrozenHash}, ` +
      `and with its model and options, ${hash}. Each plugin needs its own --frozen, and the options of \`freeze\``;
    if (command === "run") throw new InputError(reason);
    broker.setFailure(name, { outcome: "blocked", reason });
  }
  return broker;
}
