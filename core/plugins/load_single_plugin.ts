import { printDiagnostic } from "../base/print.ts";
import { loadPlugin, type Plugin, type PluginOptions } from "./load_plugin.ts";
import type { PluginLocation } from "./locate_plugin.ts";
import { checkParamsAreAccepted } from "./params.ts";

/** Loads a command's only plugin, which must therefore accept every parameter. */
export async function loadSinglePlugin(
  location: PluginLocation,
  options: PluginOptions,
  temporaryDirectory: string,
): Promise<Plugin> {
  const plugin = await loadPlugin(location, options, temporaryDirectory);
  checkParamsAreAccepted(options.params, [plugin]);
  plugin.diagnostics.forEach(printDiagnostic);
  return plugin;
}
