import { loadPlugin, type PluginOptions } from "../../../core/plugins/load_plugin.ts";
import type { TestDirectory } from "../../support/armlock.ts";

/** Loads the plugin `name` of a test's directory in this process, with the command line's default limits. */
export function loadTestPlugin(directory: TestDirectory, name: string, options: Partial<PluginOptions> = {}) {
  const defaults = { params: [], grants: [], sizeLimit: 100, fileLimit: 10_000 };
  return loadPlugin({ name, path: directory.resolvePath(name) }, { ...defaults, ...options }, directory.path);
}
