// Decides which of a submission's files is the entry file. docs/grading.md states these rules.
import { basename, dirname, extname, join } from "node:path/posix";
import { InputError } from "../base/errors.ts";
import { MANIFEST_FILE } from "../schema/manifest.ts";
import { NOTEBOOK_FILE, readSourceText } from "./notebook.ts";
import type { FileMap } from "./snapshot.ts";
import { hashSourceText, type Starter } from "./starter.ts";

export const ENTRY_FILE_NAMES = ["controller.ts", "controller.js", "controller.py"];
export const CODE_FILE = /(?<!\.d)\.([cm]?[jt]s|py|ipynb)$/i;

const START_FUNCTION = /^(export default|(async )?def start)\b/m;
/** A custom task's module also has a default export, and a handout may include one. */
const TASK_MODULE = /\bjudge\s*[(:,]/;
/** Paths that by convention hold a test, a tool's configuration, build output or a superseded version. */
const AUXILIARY_PATH = /(^|[/_. -])(tests?|config|examples?|build|dist|old|backup|bak|starter|template)([/_. -])/i;
const IMPORT_LINE = /^[ \t]{0,200}(?:import|from|export|\}) .{0,500}/gm;
const UNSUPPORTED_ARCHIVE = /\.(rar|7z|bz2|xz|zst|gz)$/i;

/** The submission may hold working code, so `grade` gives it no score and asks the instructor. */
export class UnclearSubmissionError extends InputError {}

export interface EntryChoice {
  entry: string;
  /** The other files that could be the student's work. */
  alternatives: string[];
}

/** Lists the paths that are in neither an installed package nor a hidden directory. */
export function listAuthoredPaths(files: FileMap): string[] {
  return [...files.keys()].filter((path) => !/(^|\/)(node_modules|site-packages|\.[^/]*)\//.test(path)).sort();
}

/** Lists the files that could be the student's controller. An unmodified starter is not one. */
export function listCandidates(files: FileMap, starter: Starter): string[] {
  return listControllers(files).filter((path) => !isUnmodifiedStarter(files, path, starter));
}

/**
 * @param preferredPaths Files that take precedence over other candidates, such as those of a resubmission.
 * @throws {UnclearSubmissionError} If several files could be the entry file.
 * @throws {InputError} If the submission has no code.
 */
export function findEntry(files: FileMap, starter: Starter, preferredPaths: string[] = []): EntryChoice {
  const paths = listAuthoredPaths(files);
  const codePaths = paths.filter((path) => CODE_FILE.test(path));
  const controllers = listControllers(files);
  const candidates = removeSecondaryFiles(files, controllers, starter);
  const entry = candidates.find((path) => preferredPaths.includes(path)) ?? selectConventionalEntry(candidates);
  if (entry) return { entry, alternatives: candidates.filter((path) => path !== entry) };
  if (candidates.length > 0) {
    throw new UnclearSubmissionError(`The submission has more than one controller: ${formatPathList(candidates)}`);
  }
  const contents = paths.length === 0
    ? "it is empty"
    : `it has only ${formatPathList(codePaths.length > 0 ? codePaths : paths)}`;
  const mayHoldCode = codePaths.length > 0 || paths.some((path) => UNSUPPORTED_ARCHIVE.test(path));
  const message = `The submission has no ${ENTRY_FILE_NAMES.join(" or ")}: ${contents}`;
  throw mayHoldCode ? new UnclearSubmissionError(message) : new InputError(message);
}

export function formatPathList(paths: string[]): string {
  return paths.slice(0, 5).join(", ") + (paths.length > 5 ? ` and ${paths.length - 5} more` : "");
}

/** Lists the files that have a conventional name or define `start`. Conventional and less deeply nested ones are first. */
function listControllers(files: FileMap): string[] {
  return listAuthoredPaths(files).filter((path) => {
    if (hasConventionalName(path)) return true;
    if (!CODE_FILE.test(path) || /\.config\.\w+$/.test(path)) return false;
    const text = readSourceText(path, files.get(path)!);
    return START_FUNCTION.test(text) && (isPythonFile(path) || !TASK_MODULE.test(text));
  }).sort((a, b) =>
    +hasConventionalName(b) - +hasConventionalName(a) || getDepth(a) - getDepth(b) || getTypeRank(a) - getTypeRank(b)
  );
}

/** Applies each filter in turn, unless it would leave no file. */
function removeSecondaryFiles(files: FileMap, controllers: string[], starter: Starter): string[] {
  if (controllers.length <= 1) return controllers;
  const texts = new Map(controllers.map((path) => [path, readSourceText(path, files.get(path)!)]));
  const importedNames = new Map([...texts].map(([path, text]) => [
    path,
    new Set(text.match(IMPORT_LINE)?.join(" ").match(/[\p{L}\w-]+/gu)),
  ]));
  // A file is a duplicate if an earlier one has its text and manifest, or is its source: x.ts for x.js.
  const seenKeys = new Set<string>();
  const isDuplicate = (path: string): boolean => {
    const manifest = new TextDecoder().decode(files.get(join(dirname(path), MANIFEST_FILE)));
    const keys = [
      hashSourceText(texts.get(path)! + manifest),
      `${dirname(path)}/${getStem(path)} ${isPythonFile(path)}`,
    ];
    const isSeen = keys.some((key) => seenKeys.has(key));
    keys.forEach((key) => seenKeys.add(key));
    return isSeen;
  };
  const isImported = (path: string): boolean =>
    !hasConventionalName(path) &&
    importedNames.entries().some(([importer, names]) => importer !== path && names.has(getStem(path)));
  const isAuxiliary = (path: string): boolean => {
    const isOutermostController = hasConventionalName(path) && path === controllers[0];
    // The directories that contain every controller, such as hw-test/, say nothing about any of them.
    let prefix = dirname(path);
    while (prefix !== "." && !controllers.every((other) => other.startsWith(`${prefix}/`))) prefix = dirname(prefix);
    return !isOutermostController && AUXILIARY_PATH.test(prefix === "." ? path : path.slice(prefix.length));
  };
  return [isImported, (path: string) => isUnmodifiedStarter(files, path, starter), isAuxiliary, isDuplicate].reduce(
    (paths, isSecondary) => {
      const remainingPaths = paths.filter((path) => !isSecondary(path));
      return remainingPaths.length > 0 ? remainingPaths : paths;
    },
    controllers,
  );
}

/** Returns the only candidate, or else the only least deeply nested one that has a conventional name. */
function selectConventionalEntry(candidates: string[]): string | undefined {
  const [first, second] = candidates;
  if (second === undefined) return first;
  const isTied = hasConventionalName(second) && getDepth(second) === getDepth(first);
  return hasConventionalName(first) && !isTied ? first : undefined;
}

/** A student who has changed only the gains in the manifest has modified a starter that reads them. */
function isUnmodifiedStarter(files: FileMap, path: string, { hashes }: Starter): boolean {
  const readsParams = /\bparams\b/.test(readSourceText(path, files.get(path)!));
  return [path, ...readsParams ? [join(dirname(path), MANIFEST_FILE)] : []].filter((each) => files.has(each))
    .every((each) => hashes.has(hashSourceText(readSourceText(each, files.get(each)!))));
}

function hasConventionalName(path: string): boolean {
  return ENTRY_FILE_NAMES.includes(basename(path).toLowerCase());
}

function isPythonFile(path: string): boolean {
  return /\.py$/i.test(path) || NOTEBOOK_FILE.test(path);
}

function getStem(path: string): string {
  return basename(path, extname(path));
}

function getDepth(path: string): number {
  return path.split("/").length;
}

/** JavaScript may be the build output of TypeScript, and a notebook may be the draft of a script. */
function getTypeRank(path: string): number {
  return /\.([cm]?js|ipynb)$/i.test(path) ? 1 : 0;
}
