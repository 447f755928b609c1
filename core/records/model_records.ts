// Locates the parts of a run directory that describe a plugin's language model.
import type { LlmRunRecord, RunRecord } from "../schema/run_record.ts";
import { toSafeFileName } from "./episode_files.ts";

/** Returns undefined if the plugin was not granted a model. */
export function getLlmRecord({ plugins, llm }: RunRecord, pluginName: string): LlmRunRecord | undefined {
  const plugin = plugins.find(({ name }) => name === pluginName);
  return plugin?.grants.llm ? plugin.llm ?? llm : undefined;
}

/** Returns a sentence for each limit on what the run shows about its model or its external agent. */
export function listModelWarnings({ llm }: RunRecord): string[] {
  const { warning, unchecked = [] } = llm ?? {};
  const uncheckedText = unchecked.length > 0 &&
    `Unchecked, because the API does not show them: ${unchecked.join(", ")}.`;
  return [warning, uncheckedText].filter((text) => typeof text === "string");
}

/** Returns the relative paths of the transcript and the return value of a `prepare` that had the model. */
export function getPreparationPaths(pluginName: string): { transcript: string; result: string } {
  const directory = `prepare/${toSafeFileName(pluginName)}`;
  return { transcript: `${directory}/transcript.json`, result: `${directory}/result.json` };
}
