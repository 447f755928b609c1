// Maps internal objects to run.json. Every field is copied by name, and no internal object is spread or serialized
// whole. Renaming an internal field therefore cannot change the file, and a new field, such as an API key, is not
// recorded unless it is added here.
import { sha256 } from "../base/hash.ts";
import { VERSION } from "../base/installation.ts";
import { hashScene } from "../env/read_scene.ts";
import type { ScenarioSelection } from "../env/read_selection.ts";
import type { LlmRecord, ModelUsage } from "../schema/llm_settings.ts";
import { mujoco } from "../physics/mujoco.ts";
import { getThreadEngine } from "../physics/native/library.ts";
import type { Plugin } from "../plugins/load_plugin.ts";
import type { CommandContext } from "../runtime/context.ts";
import {
  type LlmRunRecord,
  type PluginRecord,
  RUN_FORMAT_VERSION,
  type RunRecord,
  type SettingsRecord,
} from "../schema/run_record.ts";
import type { Scoring } from "../schema/metrics.ts";
import type { RunPlan } from "./plan.ts";
import { DEFAULT_DISK_LIMIT, DEFAULT_SERVER_WAIT_LIMIT, type RunSettings } from "./settings.ts";

/** Creates the record of a run that has not started. `getLlm` describes the model that a plugin was granted, if any. */
export function createRunRecord(
  command: RunRecord["command"],
  { settings, source, scenarios, secret }: RunPlan,
  scoring: Scoring,
  { suite, sampling }: ScenarioSelection,
  plugins: Plugin[],
  { permissions, sandbox: { backend } }: CommandContext,
  getLlm: (pluginName: string) => LlmRecord | undefined = () => undefined,
): RunRecord {
  const llm = plugins.map(({ name }) => getLlm(name)).find(Boolean);
  const kernelLayers = backend ? [backend, "seccomp", "rlimits"] : [];
  return {
    format: RUN_FORMAT_VERSION,
    command,
    complete: false,
    started: new Date().toISOString(),
    finished: null,
    versions: { armlock: VERSION, deno: Deno.version.deno, mujoco: mujoco.mj_versionString() },
    engine: getThreadEngine(),
    settings: toSettingsRecord(settings),
    sweep: settings.sweep?.map(({ key, values }) => ({ key, values })),
    secret: secret || null,
    plugins: plugins.map((plugin) => toPluginRecord(plugin, getLlm(plugin.name))),
    scene: {
      name: source.name,
      builtIn: source.builtIn,
      sha256: hashScene(source),
      taskSha256: source.taskCode === undefined ? null : sha256(source.taskCode),
    },
    scoring: {
      objective: scoring.objective && { metric: scoring.objective.metric, direction: scoring.objective.direction },
      units: scoring.units,
    },
    scenarios: {
      origin: sampling ? "drawn" : suite ? "suite" : "scene",
      public: source.builtIn && !suite && !(sampling && secret),
      count: scenarios.length,
      sha256: sha256(JSON.stringify(scenarios)),
    },
    confinement: {
      layers: settings.unconfined ? [] : ["runtime", ...kernelLayers],
      kernel: backend ?? null,
      core: {
        read: permissions.read,
        write: permissions.write,
        net: permissions.net,
        env: false,
        run: false,
        ffi: false,
        nativeLibrary: permissions.nativeLibrary,
      },
    },
    access: [],
    llm: llm && toLlmRunRecord(llm),
    summary: [],
  };
}

function toSettingsRecord(settings: RunSettings): SettingsRecord {
  return {
    scene: settings.scene ?? null,
    suite: settings.suite ?? null,
    mjcf: settings.mjcf ?? null,
    episodes: settings.episodes ?? null,
    scenario: settings.scenario,
    seed: settings.seed,
    secret: settings.secret ?? null,

    params: settings.params.map((param) => ({
      plugin: param.plugin,
      key: param.key,
      text: param.rawValue,
      path: param.path,
    })),
    grants: settings.grants.map((grant) => ({
      plugin: grant.plugin,
      kind: grant.kind,
      target: grant.target,
      given: grant.unresolvedPath,
    })),
    frozen: settings.frozen ?? [],
    python: settings.python ?? null,
    cpuLimit: settings.cpuLimit,
    memoryLimit: settings.memoryLimit,
    diskLimit: settings.diskLimit ?? DEFAULT_DISK_LIMIT,
    ...settings.grants.some(({ kind }) => kind === "net") &&
      { serverWaitLimit: settings.serverWaitLimit ?? DEFAULT_SERVER_WAIT_LIMIT },
    logLimit: settings.logLimit,
    sizeLimit: settings.sizeLimit,
    fileLimit: settings.fileLimit,
    processPerEpisode: settings.processPerEpisode,
    unconfined: settings.unconfined,
    allowNoKernelLayer: settings.allowNoKernelLayer ?? false,

    llm: settings.llm ?? null,
    ollamaHost: settings.ollamaHost ?? null,
    allowCloud: settings.allowCloud ?? false,
    contract: settings.contract ?? null,
    retries: settings.retries ?? null,
    llmTemperature: settings.llmTemperature ?? null,
    llmSeed: settings.llmSeed ?? null,
    llmContext: settings.llmContext ?? null,
    llmOutput: settings.llmOutput ?? null,
    llmThink: settings.llmThink ?? null,
    llmKeepAlive: settings.llmKeepAlive ?? null,
    llmTimeout: settings.llmTimeout ?? null,
    llmRequests: settings.llmRequests ?? null,
    llmTokens: settings.llmTokens ?? null,
    llmSeconds: settings.llmSeconds ?? null,
    llmRunRequests: settings.llmRunRequests ?? null,
    llmRunTokens: settings.llmRunTokens ?? null,
    llmRunSeconds: settings.llmRunSeconds ?? null,
    stopAtContractFailure: settings.stopAtContractFailure ?? false,
    ...settings.llm !== undefined && {
      llmApi: settings.llmApi,
      llmUrl: settings.llmUrl,
      llmKeyEnv: settings.llmKeyEnv,
      llmJobs: settings.llmJobs,
      repeats: settings.repeats ?? 1,
    },

    out: settings.out,
    resume: settings.resume ?? false,
    shard: settings.shard ? { index: settings.shard.index, count: settings.shard.count } : null,
    jobs: settings.jobs,
    minSuccess: settings.minSuccess ?? null,
    json: settings.json,
    showHidden: settings.showHidden ?? false,
  };
}

function toPluginRecord(plugin: Plugin, llm: LlmRecord | undefined): PluginRecord {
  const { grants, failure, variant } = plugin;
  return {
    name: plugin.name,
    language: plugin.language ?? null,
    sha256: plugin.sha256,
    params: plugin.params,
    paramFiles: plugin.paramFiles,
    grants: { read: grants.read, net: grants.net, llm: grants.llm },
    failure: failure && { outcome: failure.outcome, reason: failure.reason },
    variant: variant && { plugin: variant.plugin, overrides: variant.overrides },
    llm: variant && llm && toLlmRunRecord(llm),
  };
}

function toLlmRunRecord(llm: LlmRecord): LlmRunRecord {
  const toBudgetRecord = (budget: ModelUsage): LlmRunRecord["budgets"]["run"] => ({
    requests: budget.requests,
    tokens: budget.tokens,
    seconds: budget.seconds,
  });
  return {
    model: llm.model,
    api: llm.api,
    host: llm.host,
    contract: llm.contract,
    retries: llm.retries,
    request: llm.request,
    budgets: { episode: toBudgetRecord(llm.budgets.episode), run: toBudgetRecord(llm.budgets.run) },
    server: { version: llm.server.version, cloudDisabled: llm.server.cloudDisabled },
    digest: llm.digest,
    capabilities: llm.capabilities,
    contextLength: llm.contextLength,
    templateSha256: llm.templateSha256,
    template: llm.template,
    parameters: llm.parameters,
    systemReplaced: llm.systemReplaced,
    preflight: llm.preflight,
    unchecked: llm.unchecked,
    warning: llm.warning,
  };
}
