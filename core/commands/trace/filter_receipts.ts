import { InputError } from "../../base/errors.ts";
import { formatSuggestion } from "../../base/suggest.ts";
import { matchesPluginName } from "../../plugins/params.ts";
import type { StoredRun } from "../../records/stored_run.ts";
import type { Receipt } from "../../schema/receipt.ts";

/** Returns the receipts that match `--plugin` and `--scenario`, at least one, sorted by plugin and then by scenario. */
export function filterReceipts(run: StoredRun, pluginOption?: string, scenarioName?: string): Receipt[] {
  const pluginNames = run.record.plugins.map(({ name }) => name);
  const scenarioNames = run.readScenarios().map(({ name }) => name);
  const pluginName = pluginOption &&
    (pluginNames.find((name) => name === pluginOption) ??
      pluginNames.find((name) => matchesPluginName(name, pluginOption)));
  if (pluginOption !== undefined && !pluginName) {
    throw new InputError(`The run has no plugin "${pluginOption}". ${formatSuggestion(pluginOption, pluginNames)}`);
  }
  if (scenarioName !== undefined && !scenarioNames.includes(scenarioName)) {
    throw new InputError(`The run has no scenario "${scenarioName}". ${formatSuggestion(scenarioName, scenarioNames)}`);
  }
  const scenarioIndices = new Map(scenarioNames.map((name, index) => [name, index]));
  const receipts = Iterator.from(run.readReceipts()).filter(({ plugin, scenario }) =>
    plugin === (pluginName ?? plugin) && scenario === (scenarioName ?? scenario) && scenarioIndices.has(scenario)
  ).toArray();
  if (receipts.length === 0) {
    throw new InputError("The run has no matching episode: it is incomplete, or is one of several shards");
  }
  // The order of the receipts in the file depends on scheduling.
  const getSortKey = ({ plugin, scenario }: Receipt): number =>
    pluginNames.indexOf(plugin) * scenarioIndices.size + scenarioIndices.get(scenario)!;
  return receipts.sort((a, b) => getSortKey(a) - getSortKey(b));
}
