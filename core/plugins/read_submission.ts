// Finds the plugin in a file, a directory or an archive, in the same way for every command. An invalid submission
// throws an InputError or a SizeLimitError.
import { basename, dirname, join } from "node:path/posix";
import { InputError } from "../base/errors.ts";
import { MANIFEST_FILE, parseManifest } from "../schema/manifest.ts";
import { ARCHIVE_FILE, extractArchive } from "./extract_archive.ts";
import {
  CODE_FILE,
  type EntryChoice,
  findEntry,
  formatPathList,
  listAuthoredPaths,
  listCandidates,
  UnclearSubmissionError,
} from "./find_entry.ts";
import { convertNotebook, NOTEBOOK_FILE } from "./notebook.ts";
import {
  createSizeGuard,
  type FileMap,
  findNameOmission,
  type NameFilter,
  readSnapshot,
  SizeLimitError,
  type SizeLimits,
  type Snapshot,
} from "./snapshot.ts";
import { findStarterParams, readStarter, type Starter } from "./starter.ts";
import { isWithheld, type WithheldContent } from "./withheld_content.ts";

/** A submission may be an archive that contains another archive. */
const MAX_ARCHIVE_DEPTH = 2;
const MAX_ARCHIVE_COUNT = 4;
/** An archive next to a controller is usually data, such as weights. It is searched for code only up to this size. */
const MAX_SEARCHED_ARCHIVE_BYTES = 1 << 20;
const MAX_MANIFEST_BYTES = 64 << 10;

export interface SubmissionSource {
  path: string;
  /** Replaces reading `path`, for a submission that is part of a course export. */
  read?(limits: SizeLimits, filterName: NameFilter): Snapshot;
  /** The entry file that the instructor chose. */
  chosenEntry?: string;
  /** The files of a resubmission, which take precedence over older ones. */
  preferredPaths?: string[];
}

export interface SubmissionOptions extends SizeLimits {
  /** The default describes only the templates of `armlock new`. */
  starter?: Starter;
  withheld?: WithheldContent;
}

/** The files of the entry file's directory and below, with paths relative to that directory. */
export interface PluginFiles extends Snapshot {
  /** The key in `files` of the module to run. */
  entry: string;
  /** The paths in the submission. A path inside an inner archive starts with that archive's path. */
  choice: EntryChoice;
  /** The files that were omitted as copies of the suite. */
  withheldFiles: FileMap;
  /** The defaults for a controller that was submitted without the starter's manifest. */
  starterParams: Record<string, unknown>;
}

/** If the submission exceeds a limit, it is read again without node_modules, which usually holds only tools. */
export function readSubmission(source: SubmissionSource, options: SubmissionOptions): PluginFiles {
  try {
    return findPlugin(source, options);
  } catch (error) {
    if (!(error instanceof SizeLimitError)) throw error;
    return findPlugin(source, options, (name) => name === "node_modules" ? "size-limit" : findNameOmission(name));
  }
}

export function findPlugin(
  source: SubmissionSource,
  options: SubmissionOptions,
  filterName: NameFilter = findNameOmission,
): PluginFiles {
  const getStarter = (): Starter => options.starter ?? readStarter();
  const submitted = source.read?.(options, filterName) ?? readSnapshot(source.path, options, filterName);
  const { files, omittedFiles, archivePaths } = expandArchives(submitted, options, filterName, getStarter);
  const codePaths = listAuthoredPaths(files).filter((path) => CODE_FILE.test(path));
  const choice = source.chosenEntry !== undefined
    ? { entry: resolveChosenEntry(codePaths, source.chosenEntry), alternatives: [] }
    : codePaths.length === 1
    ? { entry: codePaths[0], alternatives: [] }
    : findEntry(files, getStarter(), source.preferredPaths);

  // An archive below the entry file's directory is the plugin's data, and stays packed.
  const prefix = choice.entry.slice(0, -basename(choice.entry).length);
  const innerPrefixes = archivePaths.map((path) => `${path}/`).filter((path) => !prefix.startsWith(path));
  const isInPlugin = (path: string): boolean =>
    path.startsWith(prefix) && !innerPrefixes.some((innerPrefix) => path.startsWith(innerPrefix));
  const plugin: Omit<PluginFiles, "starterParams"> = {
    files: new Map(),
    omittedFiles: omittedFiles.filter(({ path }) => isInPlugin(path))
      .map(({ path, reason }) => ({ path: path.slice(prefix.length), reason })),
    entry: basename(choice.entry),
    choice,
    withheldFiles: new Map(),
  };
  for (const [path, bytes] of files) {
    if (!isInPlugin(path)) continue;
    const key = path.slice(prefix.length);
    const isOmitted = options.withheld && path !== choice.entry && isWithheld(bytes, options.withheld);
    (isOmitted ? plugin.withheldFiles : plugin.files).set(key, bytes);
    if (isOmitted) plugin.omittedFiles.push({ path: key, reason: "scenarios" });
  }
  if (NOTEBOOK_FILE.test(plugin.entry)) {
    const code = convertNotebook(plugin.entry, files.get(choice.entry)!);
    plugin.entry = plugin.entry.replace(NOTEBOOK_FILE, "_ipynb.py");
    plugin.files.set(plugin.entry, new TextEncoder().encode(code));
  }

  const manifest = findManifest(files, dirname(choice.entry));
  if (!manifest) {
    const code = new TextDecoder().decode(plugin.files.get(plugin.entry));
    return { ...plugin, starterParams: findStarterParams(code, getStarter) };
  }
  if (manifest.length > MAX_MANIFEST_BYTES) {
    throw new InputError(`${MANIFEST_FILE} is larger than ${MAX_MANIFEST_BYTES >> 10} kB`);
  }
  parseManifest(MANIFEST_FILE, manifest);
  plugin.files.set(MANIFEST_FILE, manifest);
  return { ...plugin, starterParams: {} };
}

/**
 * Adds the contents of each archive that may hold the controller, below the archive's own path. A submission that is
 * only one archive is replaced by its contents.
 */
function expandArchives(
  snapshot: Snapshot,
  limits: SizeLimits,
  filterName: NameFilter,
  getStarter: () => Starter,
): Snapshot & { archivePaths: string[] } {
  const archivePaths: string[] = [];
  let { files, omittedFiles } = snapshot;
  const checkExtractedSize = createSizeGuard(limits);
  for (let depth = 0; depth < MAX_ARCHIVE_DEPTH; depth++) {
    const paths = listAuthoredPaths(files).filter((path) => ARCHIVE_FILE.test(path) && !archivePaths.includes(path));
    if (paths.length === 0) break;
    if (files.size === 1) {
      ({ files, omittedFiles } = extractArchive(paths[0], files.get(paths[0])!, limits, filterName));
      continue;
    }
    const hasCandidate = listCandidates(files, getStarter()).length > 0;
    if (!hasCandidate && paths.length > MAX_ARCHIVE_COUNT) {
      throw new UnclearSubmissionError(`The submission has too many archives to search: ${formatPathList(paths)}`);
    }
    for (const path of paths.slice(0, MAX_ARCHIVE_COUNT)) {
      if (hasCandidate && files.get(path)!.length > MAX_SEARCHED_ARCHIVE_BYTES) continue;
      try {
        const contents = extractArchive(path, files.get(path)!, limits, filterName);
        if (!contents.files.keys().some((key) => CODE_FILE.test(key) || ARCHIVE_FILE.test(key))) continue;
        for (const [key, bytes] of contents.files) checkExtractedSize(key, bytes.length);
        for (const [key, bytes] of contents.files) files.set(`${path}/${key}`, bytes);
        omittedFiles = omittedFiles.concat(
          contents.omittedFiles.map((file) => ({ ...file, path: `${path}/${file.path}` })),
        );
        archivePaths.push(path);
      } catch (error) {
        if (hasCandidate) continue;
        // The archive may be unrelated to the work, so that another file is the entry file.
        throw error instanceof InputError ? new UnclearSubmissionError(`${path}: ${error.message}`) : error;
      }
    }
  }
  return { files, omittedFiles, archivePaths };
}

function resolveChosenEntry(codePaths: string[], chosenEntry: string): string {
  const path = chosenEntry.normalize().replaceAll("\\", "/");
  const matches = codePaths.includes(path) ? [path] : codePaths.filter((each) => each.endsWith(`/${path}`));
  if (matches.length === 1) return matches[0];
  throw new UnclearSubmissionError(`The entry "${chosenEntry}" must be one of: ${formatPathList(codePaths)}`);
}

/** Returns the manifest, in any letter case, of `directory` or else of its nearest ancestor that has one. */
function findManifest(files: FileMap, directory: string): Uint8Array | undefined {
  const path = [join(directory, MANIFEST_FILE), ...[...files.keys()].sort()].find((each) =>
    files.has(each) && basename(each).toLowerCase() === MANIFEST_FILE && dirname(each) === directory
  );
  if (path) return files.get(path);
  return directory === "." ? undefined : findManifest(files, dirname(directory));
}
