import { basename } from "node:path";
import { InputError } from "../base/errors.ts";
import { sha256 } from "../base/hash.ts";
import { readInputFile } from "../base/file_system.ts";
import { formatSuggestion } from "../base/suggest.ts";
import type { Manifest } from "../schema/manifest.ts";
import type { FileMap } from "./snapshot.ts";

/** One `--param [PLUGIN:]KEY=VALUE`. */
export interface Param {
  plugin?: string;
  key: string;
  /** The value as it appears on the command line. */
  rawValue: string;
  /** The absolute path of the file that the value names, if it names one. */
  path?: string;
}

export interface BoundParams {
  values: Record<string, unknown>;
  /** The contents of the file parameters, to add to the plugin's copy. */
  files: FileMap;
  hashes: Record<string, string>;
}

/** Returns whether `reference` names the plugin `name`, with or without its file extension. */
export function matchesPluginName(name: string, reference: string): boolean {
  return [name, name.replace(/\.\w+$/, "")].includes(basename(reference));
}

export function acceptsParam(name: string, { params }: Manifest, { plugin, key }: Param): boolean {
  return (plugin === undefined || matchesPluginName(name, plugin)) &&
    (params === undefined || Object.hasOwn(params, key));
}

/** Throws an InputError for a parameter that no plugin accepts. */
export function checkParamsAreAccepted(params: Param[], plugins: { name: string; manifest: Manifest }[]): void {
  for (const param of params) {
    if (plugins.some(({ name, manifest }) => acceptsParam(name, manifest, param))) continue;
    const targetPlugins = plugins.filter(({ name }) =>
      param.plugin === undefined || matchesPluginName(name, param.plugin)
    );
    const hint = targetPlugins.length > 0
      ? formatSuggestion(param.key, [
        ...new Set(targetPlugins.flatMap(({ manifest }) => Object.keys(manifest.params ?? {}))),
      ])
      : `No plugin of this run is named "${param.plugin}"`;
    throw new InputError(`No plugin accepts the parameter "${param.key}". ${hint}`);
  }
}

/** Parses the parameters that the plugin `name` accepts, and adds its defaults. `maxBytes` limits each file. */
export function bindParams(name: string, manifest: Manifest, params: Param[], maxBytes: number): BoundParams {
  const paramsWithDefaults = Object.entries(manifest.params ?? {}).filter(([, param]) => param.default !== undefined);
  const bound: BoundParams = {
    values: Object.fromEntries(paramsWithDefaults.map(([key, param]) => [key, param.default])),
    files: new Map(),
    hashes: {},
  };
  // PLUGIN:KEY takes precedence over KEY, in either order.
  const acceptedParams = params.filter((param) => acceptsParam(name, manifest, param))
    .sort((a, b) => Number(a.plugin !== undefined) - Number(b.plugin !== undefined));
  for (const { key, rawValue: text, path } of acceptedParams) {
    const type = manifest.params?.[key].type;
    if (type === "file") {
      if (path === undefined) throw new InputError(`Cannot read the parameter ${key}: there is no file ${text}`);
      const bytes = readInputFile(path, `the parameter ${key}`, maxBytes);
      bound.files.set(bound.values[key] = `.params/${key}/${basename(text)}`, bytes);
      bound.hashes[key] = sha256(bytes);
      continue;
    }
    const value = bound.values[key] = type === "string" ? text : parseLiteral(text);
    if ((type === "number" && typeof value !== "number") || (type === "boolean" && typeof value !== "boolean")) {
      throw new InputError(`The parameter ${key} of ${name} must be a ${type}, but it is "${text}"`);
    }
    if (type === "json" && value === text) {
      throw new InputError(`The parameter ${key} of ${name} must be JSON, such as [1, 0.5], but it is ${text}`);
    }
  }
  return bound;
}

/** Parses `text` as a number or as JSON. If it is neither, returns it unchanged. */
export function parseLiteral(text: string): unknown {
  if (/^[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d+)?$/i.test(text)) return Number.isFinite(Number(text)) ? Number(text) : text;
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}
