// The format of run.json, which docs/records.md describes. Every key here is public. These schemas share no type with
// the internal settings: core/rollout/create_run_record.ts maps the settings to them one field at a time.
import * as v from "valibot";
import { integer } from "../base/schema.ts";
import { accessSummarySchema, probeRecordSchema } from "./access_record.ts";
import { ENGINES } from "./engine.ts";
import { llmCountsSchema, outcomeSchema, trafficSchema, transcriptReferenceSchema } from "./receipt_schema.ts";
import { scoringSchema } from "./metrics.ts";
import { gradingRecordSchema } from "./grading_record.ts";
import { STAGES } from "./outcomes.ts";
import type { PluginSummary } from "./receipt.ts";

/** A new optional key does not need a new version. Any other change does, and needs a migration in core/records. */
export const RUN_FORMAT_VERSION = 2;

const strings = v.array(v.string());
const nullableString = v.nullable(v.string());
const nullableNumber = v.nullable(v.number());
const jsonObject = v.record(v.string(), v.unknown());

const shardSchema = v.pipe(
  v.object({ index: integer, count: integer }),
  v.check(({ index, count }) => index >= 1 && index <= count, "expected an index from 1 to the count"),
);

/** Each key is a command-line option in camel case. Null means that the option has no default and was not passed. */
const settingsSchema = v.object({
  scene: nullableString,
  suite: nullableString,
  mjcf: nullableString,
  episodes: nullableNumber,
  scenario: v.optional(strings),
  seed: v.number(),
  secret: nullableString,

  params: v.array(
    v.object({ plugin: v.optional(v.string()), key: v.string(), text: v.string(), path: v.optional(v.string()) }),
  ),
  grants: v.array(
    v.object({ plugin: v.string(), kind: v.string(), target: v.string(), given: v.optional(v.string()) }),
  ),
  frozen: strings,
  python: nullableString,
  cpuLimit: v.number(),
  memoryLimit: v.number(),
  diskLimit: v.number(),
  /** Present if the run has a network grant. */
  serverWaitLimit: v.optional(v.number()),
  logLimit: v.number(),
  sizeLimit: v.number(),
  fileLimit: v.number(),
  processPerEpisode: v.boolean(),
  unconfined: v.optional(v.boolean()),
  allowNoKernelLayer: v.boolean(),

  llm: nullableString,
  ollamaHost: nullableString,
  allowCloud: v.boolean(),
  contract: nullableString,
  retries: nullableNumber,
  llmTemperature: nullableNumber,
  llmSeed: nullableNumber,
  llmContext: nullableNumber,
  llmOutput: nullableNumber,
  llmThink: nullableString,
  llmKeepAlive: nullableNumber,
  llmTimeout: nullableNumber,
  llmRequests: nullableNumber,
  llmTokens: nullableNumber,
  llmSeconds: nullableNumber,
  llmRunRequests: nullableNumber,
  llmRunTokens: nullableNumber,
  llmRunSeconds: nullableNumber,
  stopAtContractFailure: v.boolean(),
  llmApi: v.optional(v.string()),
  llmUrl: v.optional(v.string()),
  llmKeyEnv: v.optional(v.string()),
  llmJobs: v.optional(v.number()),
  repeats: v.optional(v.number()),

  out: v.string(),
  resume: v.boolean(),
  shard: v.nullable(shardSchema),
  jobs: v.number(),
  minSuccess: nullableNumber,
  json: v.boolean(),
  showHidden: v.optional(v.boolean()),
});

const llmBudgetSchema = v.object({ requests: v.number(), tokens: v.number(), seconds: v.number() });

/** A value is null if the model server did not report it. */
const llmSchema = v.object({
  model: v.string(),
  /** "ollama", "openai" or "mcp". Absent from runs of release 0.1.0, like `contextLength` and `unchecked`. */
  api: v.optional(v.string()),
  host: v.string(),
  contract: v.string(),
  retries: v.number(),
  /** The fields of every request body, other than the messages and the tools. */
  request: jsonObject,
  budgets: v.object({ episode: llmBudgetSchema, run: llmBudgetSchema }),
  server: v.object({ version: nullableString, cloudDisabled: v.nullable(v.boolean()) }),
  digest: nullableString,
  capabilities: v.nullable(strings),
  /** The longest context that the model supports [tokens]. */
  contextLength: v.optional(nullableNumber),
  /** The hash of the model's prompt template, which stays in effect. */
  templateSha256: nullableString,
  /** The text of that template, which is a source of instructions. */
  template: v.optional(nullableString),
  /** The model's default sampling parameters, which stay in effect. */
  parameters: nullableString,
  /** Whether the model has a default system prompt, which the plugin's system prompt replaces. */
  systemReplaced: v.nullable(v.boolean()),
  /** "passed", or the reason why no inference request was sent. */
  preflight: v.string(),
  /** The checks of preflight that the API does not allow. */
  unchecked: v.optional(strings),
  /** A limit on what the run shows, such as that the agent was not confined. */
  warning: v.optional(v.string()),
});

const pluginSchema = v.object({
  name: v.string(),
  language: nullableString,
  /** The hash of the plugin's files, or null if they could not be read. */
  sha256: nullableString,
  params: jsonObject,
  /** The hash of each file parameter, by parameter name. */
  paramFiles: v.record(v.string(), v.string()),
  grants: v.object({ read: strings, net: strings, llm: v.boolean() }),
  /** Present if the plugin could not be loaded. Each of its episodes ends with this outcome and reason. */
  failure: v.optional(v.object({ outcome: outcomeSchema, reason: v.string() })),
  /** Present if this is one of several variants of a plugin. */
  variant: v.optional(v.object({ plugin: v.string(), overrides: v.record(v.string(), v.string()) })),
  /** Present in a variant that was granted a model. It takes precedence over the run's `llm`. */
  llm: v.optional(llmSchema),
  /** Present if `prepare` had the model. `result` is the file of its return value. */
  preparation: v.optional(v.object({
    llm: llmCountsSchema,
    transcript: v.optional(transcriptReferenceSchema),
    result: v.object({ file: v.string(), sha256: v.string() }),
  })),
});

const meanEstimatesSchema = v.optional(
  v.record(
    v.string(),
    v.object({ mean: nullableNumber, low: nullableNumber, high: nullableNumber, count: v.number() }),
  ),
);

const pluginSummarySchema: v.GenericSchema<PluginSummary> = v.object({
  plugin: v.string(),
  attempted: v.number(),
  executed: v.number(),
  succeeded: v.number(),
  steps: v.number(),
  meanTimeToSuccess: nullableNumber,
  metrics: meanEstimatesSchema,
  metricsAtFailure: meanEstimatesSchema,
  outcomes: v.record(outcomeSchema, v.number()),
  stages: v.record(v.picklist(STAGES), v.number()),
  llm: v.optional(llmCountsSchema),
  tokens: v.optional(v.number()),
  prompts: v.optional(strings),
  traffic: v.optional(v.object({ ...trafficSchema.entries, latency: v.number() })),
});

export const runRecordSchema = v.object({
  format: v.literal(RUN_FORMAT_VERSION),
  command: v.picklist(["run", "grade"]),
  complete: v.boolean(),
  /** An ISO 8601 timestamp, like `finished`. */
  started: v.string(),
  finished: nullableString,
  versions: v.object({ armlock: v.string(), deno: v.string(), mujoco: v.string() }),
  engine: v.optional(v.picklist(ENGINES), "wasm"),
  settings: settingsSchema,
  /** The options `--sweep`, in order. Each plugin's `variant` has its own values. */
  sweep: v.optional(v.array(v.object({ key: v.string(), values: strings }))),
  /** Part of the key of every random stream. */
  secret: nullableString,
  plugins: v.array(pluginSchema),
  scene: v.object({ name: v.string(), builtIn: v.boolean(), sha256: v.string(), taskSha256: nullableString }),
  /** The scene's objective and the units of its metrics. Runs of release 0.1.0 do not have it. */
  scoring: v.optional(scoringSchema),
  scenarios: v.object({
    origin: v.picklist(["scene", "suite", "drawn"]),
    /** True for the scenarios of a built-in scene, and for those sampled from its ranges without a secret. */
    public: v.boolean(),
    count: v.number(),
    sha256: v.string(),
  }),
  /** Present if the run has criteria, checks or a leaderboard, which rubric.json holds. */
  rubric: v.optional(v.object({ sha256: v.string() })),
  /** Present in a run of `grade`. */
  grading: v.optional(gradingRecordSchema),
  /** Present if a plugin is in Python, and either the command is `grade` or the suite declares `packages`. */
  pythonEnvironment: v.optional(
    v.object({ version: v.string(), hasNumpy: v.boolean(), declaredPackages: v.optional(strings) }),
  ),
  confinement: v.object({
    /** Empty under `--unconfined`. */
    layers: strings,
    kernel: nullableString,
    /** The Deno permissions of the workers that ran the physics and parsed the plugins' frames. */
    core: v.object({
      read: strings,
      write: strings,
      net: strings,
      env: v.boolean(),
      run: v.boolean(),
      ffi: v.boolean(),
      /** With the native engine, the library that they loaded before they revoked `ffi`. No permission restricts it. */
      nativeLibrary: v.optional(v.string()),
    }),
  }),
  /** The canary probes that ran before the plugins. Present for `grade` and `run --verify`. */
  probes: v.optional(v.array(probeRecordSchema)),
  /** Present if the run has an access record. It is empty until the run is complete. */
  access: v.optional(v.array(accessSummarySchema)),
  /** Present if a plugin was granted a language model. */
  llm: v.optional(llmSchema),
  /** The episodes that `--stop-at-contract-failure` skipped. They have no receipt, even in a complete run. */
  unused: v.optional(v.array(v.object({ plugin: v.string(), scenario: v.string() }))),
  summary: v.array(pluginSummarySchema),
});

export type RunRecord = v.InferOutput<typeof runRecordSchema>;
export type SettingsRecord = RunRecord["settings"];
export type PluginRecord = v.InferOutput<typeof pluginSchema>;
export type LlmRunRecord = v.InferOutput<typeof llmSchema>;

/** Part `index` of a run that is split into `count` parts. `index` counts from 1. */
export type Shard = v.InferOutput<typeof shardSchema>;
