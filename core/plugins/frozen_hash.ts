import { InputError } from "../base/errors.ts";
import { sha256 } from "../base/hash.ts";
import type { Manifest } from "../schema/manifest.ts";

/** The members of a Plugin that identify it. */
export interface PluginIdentity {
  name: string;
  manifest: Manifest;
  /** The hash of the plugin's files, or null if they could not be read. */
  sha256: string | null;
  params: Record<string, unknown>;
  /** The hash of each file parameter. */
  paramFiles: Record<string, string>;
}

/**
 * Returns the hash that an author commits to before seeing the scenarios. It covers the parameters, because a gain or a
 * weights file could otherwise be tuned afterwards. With default parameters, it equals the hash of the plugin's files.
 */
export function computeFrozenHash({ manifest, sha256: filesHash, params, paramFiles }: PluginIdentity): string {
  const changedParams = Object.keys(params).sort().flatMap((key) => {
    if (Object.hasOwn(paramFiles, key)) return [[key, "file", paramFiles[key]]];
    const value = JSON.stringify(params[key]);
    return value === JSON.stringify(manifest.params?.[key].default) ? [] : [[key, "value", value]];
  });
  return changedParams.length === 0 ? filesHash! : sha256(JSON.stringify([filesHash, changedParams]));
}

/** Throws an InputError unless `frozenHashes` is empty or contains the plugin's hash. */
export function checkFrozenHash(plugin: PluginIdentity, frozenHashes: string[] = []): void {
  if (frozenHashes.length === 0 || frozenHashes.includes(computeFrozenHash(plugin))) return;
  throw new InputError(
    `${plugin.name} is not what was frozen: its files and parameters have the hash ${computeFrozenHash(plugin)}. ` +
      "Each plugin needs its own --frozen, and the same --param options as for `freeze`",
  );
}
