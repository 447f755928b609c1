// Calls a plugin's `prepare` with its language model, and stores the result, which no second call would reproduce.
import * as v from "valibot";
import type { SupervisorClient } from "../../sandbox/client/supervisor_client.ts";
import { InputError, RefusedError } from "../base/errors.ts";
import { sha256 } from "../base/hash.ts";
import type { Broker } from "../llm/broker.ts";
import type { Plugin } from "../plugins/load_plugin.ts";
import { writeEpisodeFile } from "../records/episode_files.ts";
import { getPreparationPaths } from "../records/model_records.ts";
import { isOutcomeInCategory } from "../schema/outcomes.ts";
import type { PluginRecord, RunRecord } from "../schema/run_record.ts";
import { preparePlugin } from "./call_plugin.ts";
import { openExistingRun } from "./resume.ts";
import type { RunSettings } from "./settings.ts";

/**
 * Prepares each of `plugins` that has both `prepare` and a model, in place, and adds `preparation` to its part of
 * `record`. A failure of `prepare` becomes the plugin's `failure`, because the model may be its cause.
 */
export async function prepareWithModels(
  plugins: Plugin[],
  record: RunRecord,
  settings: RunSettings,
  broker: Broker,
  supervisor: SupervisorClient,
): Promise<void> {
  for (const [index, plugin] of plugins.entries()) {
    const { name, manifest, grants } = plugin;
    if (!manifest.prepare || !grants.llm || plugin.failure || broker.getFailure(name)) continue;
    if (settings.shard) {
      throw new InputError(
        `Cannot use --shard: \`prepare\` of ${name} has the model, so each shard would get its own result`,
      );
    }
    const pluginRecord = record.plugins[index];
    if (settings.resume && restorePreparation(plugin, pluginRecord, settings.out)) continue;

    const session = broker.createSession(name, "prepare")!;
    const { prepared, failure, callAccess } = await preparePlugin(supervisor, plugin, settings, session);
    Object.assign(plugin, { prepared, failure, callAccess });
    const paths = getPreparationPaths(name);
    const { llm, transcript } = session.saveTranscript(settings.out, paths.transcript);
    const bytes = new TextEncoder().encode(`${JSON.stringify(prepared ?? null, null, 2)}\n`);
    writeEpisodeFile(settings.out, paths.result, bytes);
    pluginRecord.preparation = { llm: llm!, transcript, result: { file: paths.result, sha256: sha256(bytes) } };
    pluginRecord.failure = failure && { outcome: failure.outcome, reason: failure.reason };
  }
}

/** Returns false if the run in `runDirectory` has no result to keep. */
function restorePreparation(plugin: Plugin, pluginRecord: PluginRecord, runDirectory: string): boolean {
  const run = openExistingRun(runDirectory);
  const { preparation, failure } = run?.record.plugins.find(({ name }) => name === plugin.name) ?? {};
  if (!run || !preparation || (failure && isOutcomeInCategory("harness", failure.outcome))) return false;
  const { file, sha256: expectedHash } = preparation.result;
  if (sha256(run.readFile(file)) !== expectedHash) {
    throw new RefusedError(`Cannot resume ${runDirectory}: ${file} has changed. Start again with another --out`);
  }
  Object.assign(plugin, { prepared: run.readJson(file, v.unknown()), failure });
  Object.assign(pluginRecord, { preparation, failure });
  return true;
}
