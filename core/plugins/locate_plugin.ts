import { basename, join, resolve } from "node:path";
import { InputError } from "../base/errors.ts";
import { resolveRealPath } from "../base/file_system.ts";
import { formatSuggestion } from "../base/suggest.ts";
import { INSTALLATION_DIRECTORY } from "../base/installation.ts";

export const PLUGINS_DIRECTORY: string = join(INSTALLATION_DIRECTORY, "plugins");

export interface PluginLocation {
  /** The plugin's name, which is unique in a run. */
  name: string;
  /** The absolute path of a file or a directory, with symbolic links resolved. */
  path: string;
}

export function listBuiltInPlugins(): string[] {
  return [...Deno.readDirSync(PLUGINS_DIRECTORY)].filter((entry) => entry.isDirectory).map((entry) => entry.name)
    .sort();
}

/** Each reference is a built-in name or a path. `./pd` names the user's directory instead of the built-in `pd`. */
export function locatePlugins(references: string[]): PluginLocation[] {
  const builtInNames = listBuiltInPlugins();
  const usedNames = new Set<string>();
  return references.map((reference) => {
    const path = builtInNames.includes(reference) ? join(PLUGINS_DIRECTORY, reference) : resolve(reference);
    const realPath = resolveRealPath(path);
    if (!realPath) {
      const hint = /[./\\]/.test(reference) ? "" : `. ${formatSuggestion(reference, builtInNames)}`;
      throw new InputError(`Cannot find the plugin "${reference}": it is not built in, a file or a directory${hint}`);
    }
    let name = basename(path);
    for (let suffix = 2; usedNames.has(name); suffix++) name = `${basename(path)} (${suffix})`;
    usedNames.add(name);
    return { name, path: realPath };
  });
}
