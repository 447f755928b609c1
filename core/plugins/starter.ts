// Describes the code that students start from: the templates of `armlock new`, and an assignment's own starter.
import { join } from "node:path";
import { sha256 } from "../base/hash.ts";
import { INSTALLATION_DIRECTORY } from "../base/installation.ts";
import { MANIFEST_FILE, parseManifest } from "../schema/manifest.ts";
import { readSourceText } from "./notebook.ts";
import { type FileMap, readPluginFiles } from "./snapshot.ts";

export interface Starter {
  /** The `hashSourceText` of each source file and manifest. */
  hashes: Set<string>;
  /** The default parameters of each manifest, with the assignment's first. */
  defaultParams: Record<string, unknown>[];
}

const STARTER_LIMITS = { sizeLimit: 4096, fileLimit: 1_000_000 };
/** `params["kp"]` or `params.kp`, unless it is a method call or has a fallback value. */
const PARAM_ACCESS = /\bparams(?:\[["']([\w-]+)["']\]|\.(\w+)\b)(?!\s*(?:\(|\?\?|\|\|))/g;
const PARAM_DESTRUCTURING = /\{([\w\s,]{1,500})\}\s*=\s*(?:\w+\.)?params\b/g;

let templateStarter: Starter | undefined;

/** Describes the templates, and the assignment's starter if there is a `directory`. */
export function readStarter(directory?: string): Starter {
  templateStarter ??= describeFiles(readPluginFiles(join(INSTALLATION_DIRECTORY, "templates"), STARTER_LIMITS));
  if (directory === undefined) return templateStarter;
  const { hashes, defaultParams } = describeFiles(readPluginFiles(directory, STARTER_LIMITS));
  return {
    hashes: hashes.union(templateStarter.hashes),
    defaultParams: [...defaultParams, ...templateStarter.defaultParams],
  };
}

/** The hash ignores line endings and trailing whitespace, which an editor may change when it saves a file. */
export function hashSourceText(text: string): string {
  return sha256(text.split("\n").map((line) => line.trimEnd()).join("\n").trim());
}

/**
 * Returns the starter's defaults of the parameters that `source` cannot run without, for a controller that was submitted
 * without its manifest. The result is empty unless one manifest has all of them.
 */
export function findStarterParams(source: string, getStarter: () => Starter): Record<string, unknown> {
  const requiredKeys = [
    ...source.matchAll(PARAM_ACCESS).map(([, subscript, attribute]) => subscript ?? attribute),
    ...source.matchAll(PARAM_DESTRUCTURING).flatMap(([, list]) => list.match(/\w+/g) ?? []),
  ];
  if (requiredKeys.length === 0 || /["'] in (\w+\.)?params\b/.test(source)) return {};
  const defaults = getStarter().defaultParams.find((params) => requiredKeys.every((key) => Object.hasOwn(params, key)));
  return defaults ? Object.fromEntries(requiredKeys.map((key) => [key, defaults[key]])) : {};
}

function describeFiles(files: FileMap): Starter {
  const sourceFiles = [...files].filter(([path]) => /\.([cm]?[jt]s|py|ipynb|json)$/i.test(path));
  return {
    hashes: new Set(sourceFiles.map(([path, bytes]) => hashSourceText(readSourceText(path, bytes)))),
    defaultParams: sourceFiles.filter(([path]) => `/${path}`.endsWith(`/${MANIFEST_FILE}`)).map(([path, bytes]) =>
      Object.fromEntries(
        Object.entries(parseManifest(path, bytes).params ?? {})
          .filter(([, param]) => param.default !== undefined && param.type !== "file")
          .map(([key, param]) => [key, param.default]),
      )
    ),
  };
}
