import { isDeepStrictEqual } from "node:util";
import type { PluginRecord, RunRecord, SettingsRecord } from "../schema/run_record.ts";

const MAX_LISTED_DIFFERENCES = 5;

/** Every setting that is not listed here must be equal, so a new setting is compared by default. */
const IGNORED_SETTINGS = new Set<keyof SettingsRecord>([
  // These change no result.
  ...["out", "jobs", "json", "minSuccess", "resume", "shard", "processPerEpisode"] as const,
  ...["allowNoKernelLayer", "showHidden", "ollamaHost", "llmUrl", "llmKeyEnv", "llmJobs", "python"] as const,
  // These select inputs whose content is compared instead.
  ...["scene", "suite", "mjcf", "episodes", "scenario", "seed", "secret", "params", "grants", "frozen"] as const,
]);

/** Describes each difference that prevents the receipts of two runs from being combined. */
export function findIncompatibilities(expected: RunRecord, actual: RunRecord): string[] {
  const differences: string[] = [];
  const compareValues = (label: string, expectedValue: unknown, actualValue: unknown): void => {
    if (isDeepStrictEqual(expectedValue ?? null, actualValue ?? null)) return;
    differences.push(`${label} is ${formatValue(actualValue)}, not ${formatValue(expectedValue)}`);
  };
  compareValues("the command", expected.command, actual.command);
  compareValues("Armlock", expected.versions.armlock, actual.versions.armlock);
  compareValues("MuJoCo", expected.versions.mujoco, actual.versions.mujoco);
  compareValues("--engine", expected.engine, actual.engine);
  compareValues("--sweep", expected.sweep, actual.sweep);
  if (expected.llm?.digest && actual.llm?.digest) {
    compareValues("the language model", expected.llm.digest, actual.llm.digest);
  }
  if (expected.scene.sha256 !== actual.scene.sha256) differences.push("the scene differs");
  if (expected.secret !== actual.secret) differences.push("the secret differs");
  if (expected.scenarios.sha256 !== actual.scenarios.sha256) differences.push("the suite's scenarios differ");
  if (expected.rubric?.sha256 !== actual.rubric?.sha256) differences.push("the suite's criteria or checks differ");
  if (!expected.confinement.kernel !== !actual.confinement.kernel) differences.push("only one had a kernel layer");

  for (const key of Object.keys({ ...expected.settings, ...actual.settings }) as (keyof SettingsRecord)[]) {
    if (IGNORED_SETTINGS.has(key)) continue;
    compareValues(`--${key.replace(/[A-Z]/g, "-$&").toLowerCase()}`, expected.settings[key], actual.settings[key]);
  }

  differences.push(...findPluginDifferences(expected.plugins, actual.plugins));
  const omittedCount = differences.length - MAX_LISTED_DIFFERENCES;
  return omittedCount > 0 ? [...differences.slice(0, MAX_LISTED_DIFFERENCES), `${omittedCount} more`] : differences;
}

function* findPluginDifferences(expectedPlugins: PluginRecord[], actualPlugins: PluginRecord[]): Generator<string> {
  const unmatchedPlugins = new Map(expectedPlugins.map((plugin) => [plugin.name, plugin]));
  for (const actual of actualPlugins) {
    const expected = unmatchedPlugins.get(actual.name);
    unmatchedPlugins.delete(actual.name);
    if (!expected) yield `${actual.name} is new`;
    else if (expected.sha256 !== actual.sha256) yield `the files of ${actual.name} differ`;
    else if (expected.llm?.digest && actual.llm?.digest && expected.llm.digest !== actual.llm.digest) {
      yield `the language model of ${actual.name} differs`;
    } else if (serializeInputs(expected) !== serializeInputs(actual)) {
      yield `the parameters or grants of ${actual.name} differ`;
    }
  }
  for (const name of unmatchedPlugins.keys()) yield `${name} is missing`;
}

function serializeInputs({ params, paramFiles, grants }: PluginRecord): string {
  return JSON.stringify([params, paramFiles, grants]);
}

function formatValue(value: unknown): string {
  return typeof value === "string" ? value : JSON.stringify(value ?? undefined) ?? "unset";
}
