// The checks of the server and the model that need no inference.
import { sha256 } from "../base/hash.ts";
import type { LlmRecord, LlmSettings } from "../schema/llm_settings.ts";
import type { Termination } from "../schema/outcomes.ts";
import type { ModelInfo, ModelProvider } from "./providers/provider.ts";
import type { ProviderFactory } from "./providers/registry.ts";

export interface CheckedModel {
  /** The settings that apply, which differ from the operator's where the model cannot honour those. */
  settings: LlmSettings;
  record: LlmRecord;
  /** The termination of every attempt, if the model cannot be used. */
  failure?: Termination;
  /** Messages for the operator. */
  diagnostics: string[];
}

/**
 * @param scenarioCount The factor from an episode's budgets to the default budgets for the run.
 * @param runLastCheck Is called if all other checks have passed.
 */
export async function checkModel(
  requestedSettings: LlmSettings,
  createProvider: ProviderFactory,
  scenarioCount: number,
  runLastCheck?: (settings: LlmSettings) => Promise<Termination | undefined>,
): Promise<CheckedModel> {
  const info = await createProvider(requestedSettings).getModelInfo();
  const diagnostics: string[] = [];
  const settings = { ...requestedSettings };
  if (info.contextLength && info.contextLength <= settings.llmContext) {
    if (info.contextLength < settings.llmContext) {
      diagnostics.push(`${settings.llm} has a context of ${info.contextLength} tokens, which replaces --llm-context.`);
    }
    Object.assign(settings, { llmContext: info.contextLength, isContextAtModelLimit: true });
  }
  if (info.defaultThinkingLevel && (settings.llmThink === "off" || settings.llmThink === "on")) {
    diagnostics.push(`${settings.llm} always thinks, so --llm-think is ${info.defaultThinkingLevel}.`);
    settings.llmThink = info.defaultThinkingLevel;
  }
  const failure = findFailure(settings, info) ?? await runLastCheck?.(settings);
  if (failure) diagnostics.push(`${failure.outcome}: ${failure.reason}.`);
  const record = createLlmRecord(createProvider(settings), info, computeBudgets(settings, scenarioCount), failure);
  return { settings, record, failure, diagnostics };
}

function findFailure({ llm: model, allowCloud, llmThink }: LlmSettings, info: ModelInfo): Termination | undefined {
  const { remoteLocation, capabilities } = info;
  if (remoteLocation && !allowCloud) {
    const advice = "Choose a local model, or pass --allow-cloud";
    return { outcome: "blocked", reason: `${model} runs ${remoteLocation}, so prompts would be sent there. ${advice}` };
  }
  if (capabilities && !capabilities.includes("tools")) {
    const advice = 'Choose a model for which `ollama show` lists "tools"';
    return { outcome: "blocked", reason: `${model} does not support tools. ${advice}` };
  }
  if (capabilities && llmThink !== "off" && !capabilities.includes("thinking")) {
    return { outcome: "blocked", reason: `${model} does not support thinking. Leave out --llm-think` };
  }
  return info.failure;
}

function computeBudgets(settings: LlmSettings, scenarioCount: number): LlmRecord["budgets"] {
  const { llmRequests: requests, llmTokens: tokens, llmSeconds: seconds } = settings;
  return {
    episode: { requests, tokens, seconds },
    run: {
      requests: settings.llmRunRequests ?? scenarioCount * requests,
      tokens: settings.llmRunTokens ?? scenarioCount * tokens,
      seconds: settings.llmRunSeconds ?? scenarioCount * seconds,
    },
  };
}

/** Describes the model, the budgets and the result of preflight for run.json. */
function createLlmRecord(
  { settings, url, requestFields }: ModelProvider,
  info: ModelInfo,
  budgets: LlmRecord["budgets"],
  failure: Termination | undefined,
): LlmRecord {
  return {
    model: settings.llm,
    api: settings.llmApi,
    host: url,
    contract: settings.contract,
    retries: settings.retries,
    request: requestFields,
    budgets,
    server: { version: info.serverVersion ?? null, cloudDisabled: info.isCloudDisabled ?? null },
    digest: info.digest ?? null,
    capabilities: info.capabilities ?? null,
    contextLength: info.contextLength ?? null,
    templateSha256: info.chatTemplate === undefined ? null : sha256(info.chatTemplate),
    template: info.chatTemplate ?? null,
    parameters: info.parameters ?? null,
    systemReplaced: info.hasSystemPrompt ?? null,
    preflight: failure?.reason ?? "passed",
    unchecked: info.unchecked ?? [],
    warning: info.warning,
  };
}
