// Lists and reads the submissions in a directory, or in a zip as a course system serves it.
import { basename, join } from "node:path";
import { InputError } from "../base/errors.ts";
import { readInputFile, resolveRealPath, tryStat } from "../base/file_system.ts";
import { extractZipEntries } from "../plugins/extract_archive.ts";
import { ENTRY_FILE_NAMES } from "../plugins/find_entry.ts";
import { containsPath } from "../plugins/grants.ts";
import type { SubmissionSource } from "../plugins/read_submission.ts";
import {
  createSizeGuard,
  isIgnoredFile,
  type NameFilter,
  readSnapshot,
  type SizeLimits,
  type Snapshot,
} from "../plugins/snapshot.ts";
import { iterateZipEntries, readZipEntry, type ZipEntry } from "../plugins/zip_archive.ts";
import { listResubmittedControllers, restoreCanvasNames } from "./canvas_names.ts";
import {
  type CourseExport,
  type ExportEntry,
  groupExportEntries,
  isMoodleEntry,
  type SubmissionPart,
} from "./course_export.ts";

const MAX_ZIP_BYTES = 4000 * 2 ** 20;
const MAX_METADATA_BYTES = 256 << 20;
/** The directory in which Gradescope or GitHub Classroom puts the submissions. */
const WRAPPER_DIRECTORY = /^assignment_\w+_export$|.-submissions$/;

/** Plain data, which can be cloned into a worker. */
export interface ExportListing extends CourseExport {
  /** The directory or the zip, with symbolic links resolved. */
  path: string;
  isZip: boolean;
  /** The path in the export of the directory that has the submissions: "", or one that ends with a slash. */
  prefix: string;
}

/** Lists the submissions by name, except ignored files and any entry that is or contains one of `excludedPaths`. */
export async function listExport(inputPath: string, excludedPaths: (string | undefined)[]): Promise<ExportListing> {
  const createError = (cause: string): InputError =>
    new InputError(`Cannot read the submissions in ${inputPath}: ${cause}`);
  const path = resolveRealPath(inputPath);
  if (!path) throw createError("there is no such directory or zip");
  const isZip = !tryStat(path)?.isDirectory;
  if (isZip && !/\.zip$/i.test(inputPath)) throw createError("it is a file but not a zip. Put it in a directory");
  const zipEntries = isZip ? readZipDirectory(path) : undefined;
  const realExcludedPaths = excludedPaths.flatMap((each) => each && resolveRealPath(each) || []);
  const listEntries = (prefix: string): ExportEntry[] =>
    (zipEntries ? listZipChildren(zipEntries, prefix) : [...Deno.readDirSync(join(path, prefix))])
      .map(({ name, isDirectory }) => ({ name, isDirectory }))
      .filter(({ name }) =>
        !isIgnoredFile(name) && !realExcludedPaths.some((each) => containsPath(join(path, prefix, name), each))
      );

  let entries = listEntries("");
  const [first] = entries;
  const isWrapped = entries.length === 1 && first.isDirectory &&
    (isZip ? !isMoodleEntry(first.name) : WRAPPER_DIRECTORY.test(first.name));
  const prefix = isWrapped ? `${first.name}/` : "";
  if (isWrapped) entries = listEntries(prefix);
  if (entries.length === 0) throw new InputError(`There are no submissions in ${inputPath}`);
  if (isZip && entries.some(({ name }) => ENTRY_FILE_NAMES.includes(name))) {
    throw createError("it is one student's submission, not a class. Put it in a directory");
  }
  function readFile(name: string): Uint8Array {
    if (!zipEntries) return readInputFile(join(path!, prefix, name), "the export's file", MAX_METADATA_BYTES);
    const entry = zipEntries.find((each) => each.name === prefix + name);
    try {
      if (!entry || entry.size > MAX_METADATA_BYTES) throw new Error(`${name} is a directory, or is too large`);
      return readZipEntry(entry);
    } catch (error) {
      throw createError((error as Error).message);
    }
  }
  const directoryName = isWrapped ? first.name : basename(path).replace(/\.zip$/i, "");
  return { path, isZip, prefix, ...await groupExportEntries(entries, directoryName, readFile) };
}

/** Returns a source for each submission of `listing`, in order. A zip stays in memory, compressed. */
export function openSubmissions(listing: ExportListing): SubmissionSource[] {
  const { path, isZip, prefix, format } = listing;
  const zipEntriesByPart = isZip && Map.groupBy(
    readZipDirectory(path).filter(({ name }) => name.startsWith(prefix)),
    ({ name }) => name.slice(prefix.length).split("/")[0],
  );

  function readPart({ name, isDirectory }: SubmissionPart, limits: SizeLimits, filterName: NameFilter): Snapshot {
    if (!zipEntriesByPart) return readSnapshot(join(path, prefix, name), limits, filterName);
    const offset = prefix.length + (isDirectory ? name.length + 1 : 0);
    const entries = zipEntriesByPart.get(name)!.map((entry) => ({ ...entry, name: entry.name.slice(offset) }));
    return extractZipEntries(entries.filter((entry) => entry.name !== ""), limits, filterName);
  }

  function readParts(parts: SubmissionPart[], limits: SizeLimits, filterName: NameFilter): Snapshot {
    const snapshot: Snapshot = { files: new Map(), omittedFiles: [] };
    const checkSize = createSizeGuard(limits);
    for (const part of parts) {
      const uploadedName = part.isDirectory ? undefined : part.uploadedName?.normalize();
      const reason = uploadedName && (/^\.\.?$/.test(uploadedName) ? "ignored" : filterName(uploadedName));
      if (reason) {
        snapshot.omittedFiles.push({ path: uploadedName, reason });
        continue;
      }
      const { files, omittedFiles } = readPart(part, limits, filterName);
      snapshot.omittedFiles = snapshot.omittedFiles.concat(omittedFiles);
      for (const [key, bytes] of files) {
        checkSize(key, bytes.length);
        snapshot.files.set(uploadedName ?? key, bytes);
      }
    }
    if (format === "canvas" && parts[0].uploadedName) restoreCanvasNames(snapshot.files);
    return snapshot;
  }

  return listing.submissions.map(({ parts }) => {
    const source = { path: join(path, prefix, parts[0].name) };
    if (!isZip && parts.length === 1 && !parts[0].uploadedName) return source;
    return {
      ...source,
      read: (limits, filterName) => readParts(parts, limits, filterName),
      preferredPaths: format === "canvas"
        ? listResubmittedControllers(parts.flatMap(({ uploadedName }) => uploadedName ?? []))
        : undefined,
    };
  });
}

function readZipDirectory(path: string): ZipEntry[] {
  const bytes = readInputFile(path, "the export", MAX_ZIP_BYTES);
  try {
    return iterateZipEntries(bytes).map((entry) => ({ ...entry, name: entry.name.replaceAll("\\", "/") })).toArray();
  } catch (error) {
    throw new InputError(`Cannot read the export ${path}: ${(error as Error).message}. Download it again`);
  }
}

function listZipChildren(entries: ZipEntry[], prefix: string): ExportEntry[] {
  const children = new Map<string, ExportEntry>();
  for (const entry of entries.filter(({ name }) => name.startsWith(prefix))) {
    const [name, ...descendants] = entry.name.slice(prefix.length).split("/");
    if (!/^\.{0,2}$/.test(name)) children.set(name, { name, isDirectory: descendants.length > 0 });
  }
  return [...children.values()];
}
