import type { PluginInput } from "../../cli/run_with_plugin.ts";
import { InputError, RefusedError } from "../../base/errors.ts";
import type { CommandContext } from "../../runtime/context.ts";
import { printDiagnostic, printLine } from "../../base/print.ts";
import type { LlmSettings } from "../../schema/llm_settings.ts";
import { computeFrozenHash } from "../../plugins/frozen_hash.ts";
import { loadSinglePlugin } from "../../plugins/load_single_plugin.ts";

export default async function freeze(
  { location, settings, apiKey }: PluginInput & { apiKey?: string },
  { sandbox }: CommandContext,
): Promise<number> {
  const plugin = await loadSinglePlugin(location, settings, sandbox.temporaryDirectory);
  if (plugin.sha256 === null) throw new InputError(`Cannot freeze ${plugin.name}: ${plugin.failure?.reason}`);
  if (settings.llm !== undefined && !plugin.grants.llm) {
    throw new InputError(`${plugin.name} does not have "needs": { "llm": true } in its plugin.json: omit --llm`);
  }
  const hash = computeFrozenHash(plugin);
  printLine(plugin.grants.llm ? await addModelToHash(hash, settings as typeof settings & LlmSettings, apiKey) : hash);
  return 0;
}

async function addModelToHash(pluginHash: string, settings: LlmSettings, apiKey?: string): Promise<string> {
  const { loadProviderFactory } = await import("../../llm/providers/registry.ts");
  const { checkModel } = await import("../../llm/preflight.ts");
  const { record, failure } = await checkModel(settings, await loadProviderFactory(settings.llmApi, apiKey), 1);
  if (failure) throw new RefusedError(`Cannot freeze the model: ${failure.reason}`);
  if (record.digest === null) {
    printDiagnostic("The server reports no digest, so the hash covers only the model's name.");
  }
  return (await import("../../llm/frozen_model.ts")).computeFrozenModelHash(pluginHash, record);
}
