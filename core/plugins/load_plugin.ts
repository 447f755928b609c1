import { basename, join } from "node:path";
import type { GuestAccess } from "../../sandbox/supervisor/access_log.ts";
import type { Language, Preload } from "../../sandbox/supervisor/requests.ts";
import type { Program } from "../../sandbox/protocol/messages.ts";
import type { Outcome, Termination } from "../schema/outcomes.ts";
import { InputError } from "../base/errors.ts";
import { hashFiles } from "../base/hash.ts";
import { createEncodingError, isUtf16 } from "../base/text_encoding.ts";
import { findPythonImports } from "../compiler/python_imports.ts";
import { type FileInventory, listFileInventory } from "./file_inventory.ts";
import { ENTRY_FILE_NAMES, type EntryChoice } from "./find_entry.ts";
import { checkFrozenHash, computeFrozenHash, type PluginIdentity } from "./frozen_hash.ts";
import { type Grant, type Grants, matchGrants } from "./grants.ts";
import type { PluginLocation } from "./locate_plugin.ts";
import { MANIFEST_FILE, parseManifest } from "../schema/manifest.ts";
import { bindParams, type Param } from "./params.ts";
import { findPlugin, type PluginFiles, type SubmissionOptions } from "./read_submission.ts";
import { type FileMap, type OmittedFile, SizeLimitError, writeFiles } from "./snapshot.ts";
import type { Variant } from "./variants.ts";

export { ENTRY_FILE_NAMES };

const SOURCE_FILE_PATTERN = /\.(py|[cm]?[jt]s)$/i;

/** How a plugin's files were selected from those that its author supplied. */
type PluginOrigin = Partial<Omit<PluginFiles, "files" | "entry">>;

/** The command-line options that apply to every plugin of a command. */
export interface PluginOptions extends SubmissionOptions {
  params: Param[];
  grants: Grant[];
  /** The language model's name. */
  llm?: string;
  /** The interpreter for Python plugins: a name on PATH, or an absolute path. */
  python?: string;
  /** Hashes from `freeze`. If the list is not empty, every plugin must have one of them. */
  frozen?: string[];
}

/** A plugin that is ready to launch, as plain data. */
export interface Plugin extends PluginIdentity {
  grants: Grants;
  /** Warnings to print for the operator. */
  diagnostics: string[];
  language?: Language;
  /** The file that runs, and the others that could have been meant. */
  choice?: EntryChoice;
  /** What is in the plugin's directory but not in its copy. */
  omittedFiles?: OmittedFile[];
  /** Absent until the plugin is installed, and when it has a `failure`. */
  code?: { language: Language; directory: string; program: Program; preload?: Preload };
  /** The return value of the plugin's `prepare` function. */
  prepared?: unknown;
  /** What `prepare` has tried to access. */
  callAccess?: GuestAccess;
  inventory?: FileInventory;
  variant?: Variant;
  /** The plugin's own hash, if `--frozen` lacks it. With its model, which preflight identifies, it may still match. */
  unmatchedFrozenHash?: string;
  /** The termination of every episode, if the plugin cannot run at all. */
  failure?: Termination;
}

/**
 * Copies a plugin into a new directory below `temporaryDirectory`, and compiles it.
 *
 * @throws {InputError} If `location` is unreadable or is not a plugin.
 */
export async function loadPlugin(
  location: PluginLocation,
  options: PluginOptions,
  temporaryDirectory: string,
): Promise<Plugin> {
  let pluginFiles: PluginFiles;
  try {
    pluginFiles = findPlugin(location, options);
  } catch (error) {
    if (error instanceof SizeLimitError) return createFailedPlugin(location.name, error.message);
    if (!(error instanceof InputError || error instanceof Deno.errors.PermissionDenied)) throw error;
    throw new InputError(`Cannot read the plugin ${location.path}: ${error.message}`);
  }
  const { files, entry, choice } = pluginFiles;
  const plugin = await installPlugin(location, files, entry, options, temporaryDirectory, pluginFiles);
  if (![...ENTRY_FILE_NAMES, basename(location.path).normalize()].includes(choice.entry)) {
    plugin.diagnostics.push(`The entry file of ${location.name} is ${choice.entry}`);
  }
  return plugin;
}

/** Like `loadPlugin`, for files that are already in memory. */
export async function installPlugin(
  location: PluginLocation,
  files: FileMap,
  entry: string,
  options: PluginOptions,
  temporaryDirectory: string,
  origin?: PluginOrigin,
): Promise<Plugin> {
  const { plugin, parameterFiles } = describePlugin(location, files, entry, options, origin);
  for (const [path, bytes] of files) {
    if (!SOURCE_FILE_PATTERN.test(path) || !isUtf16(bytes)) continue;
    const { message } = createEncodingError(path);
    if (path === entry) return { ...plugin, failure: { outcome: "load-failed", reason: message } };
    plugin.diagnostics.push(`In ${location.name}, ${message}`);
  }
  const directory = Deno.makeTempDirSync({ dir: temporaryDirectory, prefix: "plugin-" });
  writeFiles(directory, files);
  writeFiles(directory, parameterFiles);
  const language = plugin.language!;
  const program = language === "deno"
    ? await (await import("../compiler/compile_program.ts")).compileProgram(files, entry)
    : { entry, modules: {} };
  const preload = language === "python" ? findPythonImports(files, entry) : undefined;
  return { ...plugin, code: { language, directory, program, preload } };
}

/** Returns the plugin without `code`, and the files of its parameters. Nothing is copied or compiled. */
export function describePlugin(
  { name, path }: PluginLocation,
  files: FileMap,
  entry: string,
  options: PluginOptions,
  { choice, omittedFiles, withheldFiles, starterParams }: PluginOrigin = {},
): { plugin: Plugin; parameterFiles: FileMap } {
  const manifest = parseManifest(join(path, MANIFEST_FILE), files.get(MANIFEST_FILE));
  const params = bindParams(name, manifest, options.params, options.sizeLimit * 2 ** 20);
  const values = { ...starterParams, ...params.values };
  const identity = { name, manifest, sha256: hashFiles(files), params: values, paramFiles: params.hashes };
  // `freeze` knows no suite, so its hash covers a copy of the suite that was in the plugin's directory at that time.
  const isFrozenWithSuite = options.frozen?.length && withheldFiles?.size &&
    options.frozen.includes(computeFrozenHash({ ...identity, sha256: hashFiles([...files, ...withheldFiles]) }));
  const access = matchGrants(name, path, manifest, options.grants, options.llm !== undefined);
  const isUnmatched = options.frozen?.length && !isFrozenWithSuite &&
    !options.frozen.includes(computeFrozenHash(identity));
  if (isUnmatched && !access.grants.llm) checkFrozenHash(identity, options.frozen);
  const starterKeys = Object.keys(values).filter((key) => !Object.hasOwn(params.values, key));
  if (starterKeys.length > 0) {
    access.diagnostics.push(`${name} has no ${MANIFEST_FILE}, so it gets the starter's ${starterKeys.join(", ")}`);
  }
  return {
    plugin: {
      ...identity,
      ...access,
      unmatchedFrozenHash: isUnmatched ? computeFrozenHash(identity) : undefined,
      choice,
      omittedFiles,
      inventory: listFileInventory(files),
      language: /\.py$/i.test(entry) ? "python" : "deno",
    },
    parameterFiles: params.files,
  };
}

/** Creates a plugin whose every episode ends with `outcome` and `reason`. */
export function createFailedPlugin(name: string, reason: string, outcome: Outcome = "load-failed"): Plugin {
  return {
    name,
    manifest: parseManifest(MANIFEST_FILE),
    sha256: null,
    params: {},
    paramFiles: {},
    grants: { read: [], net: [], llm: false },
    diagnostics: [],
    failure: { outcome, reason },
  };
}
