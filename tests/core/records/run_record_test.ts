// The keys of run.json are public. Adding one means adding it here and to docs/records.md. Renaming or removing one
// also needs a new format version and a migration.
import assert from "node:assert/strict";
import { Command } from "commander";
import * as v from "valibot";
import { toPluginSettings } from "../../../core/cli/plugin_options.ts";
import { addRunOptions } from "../../../core/cli/run_options.ts";
import { createFailedPlugin } from "../../../core/plugins/load_plugin.ts";
import { findIncompatibilities } from "../../../core/records/compatibility.ts";
import { StoredRun } from "../../../core/records/stored_run.ts";
import { createRunRecord } from "../../../core/rollout/create_run_record.ts";
import { runRecordSchema } from "../../../core/schema/run_record.ts";
import { FIXTURES } from "../../support/armlock.ts";

const API_KEY = "sk-must-not-be-recorded";
const storedRun = new StoredRun(`${FIXTURES}/released/1-grade`);

/** Adds a field that the mapping does not know to `value` and to every object in it. */
function addApiKey(value) {
  if (typeof value !== "object" || value === null) return value;
  if (Array.isArray(value)) return value.map(addApiKey);
  return { ...Object.fromEntries(Object.entries(value).map(([key, item]) => [key, addApiKey(item)])), apiKey: API_KEY };
}

/** Returns the content of run.json for these options. Every internal object has an additional `apiKey` field. */
function createRecord(...options: string[]) {
  const flags = addRunOptions(new Command()).parse(["--out", "/out", ...options], { from: "user" }).opts();
  const settings = addApiKey(toPluginSettings(flags));
  const source = storedRun.readScene();
  const plugin = { ...addApiKey(createFailedPlugin("a.ts", "It is empty")), params: {}, paramFiles: {} };
  const context = addApiKey({ permissions: { read: [], write: [], net: [] }, sandbox: { backend: "landlock" } });
  const budget = { requests: 1, tokens: 2, seconds: 3 };
  const llm = addApiKey({
    model: "model",
    host: "http://127.0.0.1:1",
    contract: "strict",
    retries: 0,
    budgets: { episode: budget, run: budget },
    server: { version: null, cloudDisabled: null },
    digest: null,
    capabilities: null,
    templateSha256: null,
    template: null,
    parameters: null,
    systemReplaced: null,
    preflight: "passed",
  });
  const plan = { settings, source, scenarios: storedRun.readScenarios(), secret: "" };
  const scoring = { objective: { metric: "effort", direction: "minimize" as const, unnamed: 1 }, units: {} };
  return JSON.parse(
    JSON.stringify(
      createRunRecord("run", plan, scoring, { source }, [plugin], context, () => ({ ...llm, request: {} })),
    ),
  );
}

/** Maps the path of each non-empty object in `value` to its keys, separated by spaces. */
function listKeys(value: unknown, path = "$"): Record<string, string> {
  if (typeof value !== "object" || value === null || Object.keys(value).length === 0) return {};
  if (Array.isArray(value)) return listKeys(value[0], `${path}[]`);
  const childKeys = Object.entries(value).map(([key, item]) => listKeys(item, `${path}.${key}`));
  return Object.assign({ [path]: Object.keys(value).join(" ") }, ...childKeys);
}

Deno.test("run.json has exactly the keys of format 2, and no field that the mapping does not name", () => {
  const record = createRecord("--param", `a:k=${import.meta.filename}`, "--grant", `a:read=${FIXTURES}`, "--shard=1/2");
  assert.equal(record.format, 2);
  assert.deepEqual(listKeys(record), {
    "$": "format command complete started finished versions engine settings secret plugins scene scoring scenarios " +
      "confinement access llm summary",
    "$.versions": "armlock deno mujoco",
    "$.settings": "scene suite mjcf episodes seed secret params grants frozen python cpuLimit memoryLimit diskLimit " +
      "logLimit sizeLimit fileLimit processPerEpisode allowNoKernelLayer llm ollamaHost allowCloud contract retries " +
      "llmTemperature llmSeed llmContext llmOutput llmThink llmKeepAlive llmTimeout llmRequests llmTokens llmSeconds " +
      "llmRunRequests llmRunTokens llmRunSeconds stopAtContractFailure out resume shard jobs minSuccess json showHidden",
    "$.settings.params[]": "plugin key text path",
    "$.settings.grants[]": "plugin kind target given",
    "$.settings.shard": "index count",
    "$.plugins[]": "name language sha256 params paramFiles grants failure",
    "$.plugins[].grants": "read net llm",
    "$.plugins[].failure": "outcome reason",
    "$.scene": "name builtIn sha256 taskSha256",
    "$.scoring": "objective units",
    "$.scoring.objective": "metric direction",
    "$.scenarios": "origin public count sha256",
    "$.confinement": "layers kernel core",
    "$.confinement.core": "read write net env run ffi",
    "$.llm":
      "model host contract retries request budgets server digest capabilities templateSha256 template parameters " +
      "systemReplaced preflight",
    "$.llm.budgets": "episode run",
    "$.llm.budgets.episode": "requests tokens seconds",
    "$.llm.budgets.run": "requests tokens seconds",
    "$.llm.server": "version cloudDisabled",
  });
  assert.ok(!JSON.stringify(record).includes(API_KEY));
  assert.deepEqual(v.parse(runRecordSchema, record), record);
});

Deno.test("each numeric option is recorded under its own name", () => {
  const numericKeys = ("episodes seed cpuLimit memoryLimit diskLimit logLimit sizeLimit fileLimit retries llmSeed " +
    "llmContext llmOutput llmKeepAlive llmTimeout llmRequests llmTokens llmSeconds llmRunRequests llmRunTokens " +
    "llmRunSeconds jobs").split(" ");
  const expected = numericKeys.map((key, index) => [key, 70 + index] as const);
  const { settings } = createRecord(
    ...expected.map(([key, value]) => `--${key.replace(/[A-Z]/g, "-$&").toLowerCase()}=${value}`),
  );
  assert.deepEqual(numericKeys.map((key) => [key, settings[key]]), expected);
});

Deno.test("a different limit makes two runs incompatible, and an option that changes no result does not", () => {
  const defaults = createRecord();
  assert.deepEqual(findIncompatibilities(defaults, createRecord("--disk-limit=0", "--memory-limit=100")), [
    "--memory-limit is 100, not 512",
    "--disk-limit is 0, not 64",
  ]);
  assert.deepEqual(findIncompatibilities(defaults, createRecord("--process-per-episode", "--jobs=7", "--json")), []);
});
