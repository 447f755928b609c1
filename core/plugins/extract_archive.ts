// Extracts zip and tar archives into memory. Every resulting path can be written below a directory, and stays below it.
import { basename, dirname } from "node:path/posix";
import { gunzipSync } from "node:zlib";
import { parseTar } from "nanotar";
import { InputError } from "../base/errors.ts";
import { CpuLimitError, runWithCpuLimit } from "../compiler/cpu_limit.ts";
import { UnclearSubmissionError } from "./find_entry.ts";
import {
  createSizeGuard,
  DIRECTORY_MARKERS,
  type FileMap,
  findNameOmission,
  MAX_PATH_BYTES,
  type NameFilter,
  type OmissionReason,
  SizeLimitError,
  type SizeLimits,
  type Snapshot,
} from "./snapshot.ts";
import { iterateZipEntries, readZipEntry, type ZipEntry } from "./zip_archive.ts";

export const ARCHIVE_FILE = /\.(zip|tar|tar\.gz|tgz|tar(-\d+| ?\(\d+\))\.gz)$/i;

/** The backstop for archives whose cost the size limits do not bound, such as one of empty deflate blocks. */
const EXTRACT_CPU_LIMIT_MS = 10_000;
const MAX_NAME_BYTES = 255;
/** A tar is decompressed whole, with its omitted files and node_modules, up to this multiple of `sizeLimit`. */
const TAR_SIZE_FACTOR = 4;
const TAR_BLOCK_BYTES = 512;

interface ArchiveEntry {
  name: string;
  size: number;
  /** Absent for a link or a device. */
  read?(): Uint8Array;
}

/**
 * @param name The archive's file name, whose extension selects the format.
 * @throws {InputError | SizeLimitError}
 */
export function extractArchive(
  name: string,
  bytes: Uint8Array,
  limits: SizeLimits,
  filterName: NameFilter = findNameOmission,
): Snapshot {
  const isZip = /\.zip$/i.test(name);
  const listEntries = (): Iterable<ArchiveEntry> =>
    isZip ? iterateZipEntries(bytes).map(toArchiveEntry) : listTarEntries(bytes, limits);
  return extractEntries(isZip ? "zip" : "tar archive", listEntries, limits, filterName);
}

/** Like `extractArchive`, for some of a zip's entries. */
export function extractZipEntries(entries: ZipEntry[], limits: SizeLimits, filterName: NameFilter): Snapshot {
  return extractEntries("zip", () => entries.map(toArchiveEntry), limits, filterName);
}

function extractEntries(
  format: string,
  listEntries: () => Iterable<ArchiveEntry>,
  limits: SizeLimits,
  filterName: NameFilter,
): Snapshot {
  try {
    return runWithCpuLimit(EXTRACT_CPU_LIMIT_MS, () => readEntries([...listEntries()], limits, filterName));
  } catch (error) {
    if (error instanceof SizeLimitError || error instanceof InputError) throw error;
    const { message } = error as Error;
    const cause = error instanceof CpuLimitError ? `it takes ${message}` : `it is corrupt (${message})`;
    throw new InputError(`The ${format} cannot be extracted: ${cause}`);
  }
}

function toArchiveEntry(entry: ZipEntry): ArchiveEntry {
  function read(): Uint8Array {
    try {
      return readZipEntry(entry);
    } catch (error) {
      // The archive lists the student's work, which a password or a faulty transfer has made unreadable.
      throw new UnclearSubmissionError(`The zip cannot be extracted: ${(error as Error).message}. Ask for it again`);
    }
  }
  return { name: entry.name, size: Math.max(entry.size, entry.compressedData.length), read };
}

function listTarEntries(bytes: Uint8Array, { sizeLimit }: SizeLimits): ArchiveEntry[] {
  const isCompressed = bytes[0] === 0x1f && bytes[1] === 0x8b;
  let tar: Uint8Array<ArrayBuffer>;
  try {
    const maxOutputLength = Math.ceil(TAR_SIZE_FACTOR * sizeLimit * 2 ** 20);
    // The parser ignores a view's byte offset, so it needs a copy.
    tar = new Uint8Array(isCompressed ? gunzipSync(bytes, { maxOutputLength }) : bytes);
  } catch (error) {
    if (error instanceof RangeError) {
      throw new SizeLimitError(`The plugin is larger than ${sizeLimit} MB (--size-limit raises this)`);
    }
    throw new UnclearSubmissionError(`The tar archive is corrupt (${(error as Error).message}). Ask for it again`);
  }
  const readHeaderField = (headerOffset: number, start: number, end: number): string =>
    new TextDecoder().decode(tar.subarray(headerOffset + start, headerOffset + end)).split("\0")[0];
  return parseTar(tar).filter(({ type }) => type !== "directory").map(({ name, type, data, attrs = {} }) => {
    // The parser ignores the prefix field, in which the ustar format stores the start of a long path.
    const headerOffset = (data?.byteOffset ?? 0) - TAR_BLOCK_BYTES;
    const hasPrefixField = data && !("path" in attrs) && readHeaderField(headerOffset, 257, 263) === "ustar";
    const prefix = hasPrefixField ? readHeaderField(headerOffset, 345, 500) : "";
    const read = type === "file" ? () => data ?? new Uint8Array() : undefined;
    return { name: prefix ? `${prefix}/${name}` : name, size: data?.length ?? 0, read };
  });
}

function readEntries(entries: ArchiveEntry[], limits: SizeLimits, filterName: NameFilter): Snapshot {
  const fileEntries = entries.filter(({ name }) => !/[/\\]$/.test(name))
    .map((entry) => ({ ...entry, path: normalizeEntryPath(entry.name) }));
  const markedDirectories = new Map(
    fileEntries.map(({ path }) => [path, DIRECTORY_MARKERS.get(basename(path))] as const)
      .flatMap(([path, reason]) => reason ? [[dirname(path), reason] as const] : []),
  );
  const omissions = new Map<string, OmissionReason>();
  const checkSize = createSizeGuard(limits);
  const keptEntries = fileEntries.filter(({ path, size, read }) => {
    let prefix = "";
    for (const segment of path.split("/")) {
      prefix += (prefix && "/") + segment;
      const reason = filterName(segment) ?? markedDirectories.get(prefix);
      if (reason) return void omissions.set(prefix, reason);
    }
    if (!read) return void omissions.set(path, "special-file");
    checkSize(path, size);
    return true;
  });
  const files: FileMap = new Map(keptEntries.map(({ path, read }) => [path, read!()]));
  for (const path of files.keys()) {
    for (let directory = dirname(path); directory !== "."; directory = dirname(directory)) {
      if (files.has(directory)) throw new InputError(`The archive has both a file and a directory named ${directory}`);
    }
  }
  return { files, omittedFiles: [...omissions].map(([path, reason]) => ({ path, reason })) };
}

/** Returns a relative path with forward slashes. Archives from Windows may use backslashes. */
function normalizeEntryPath(name: string): string {
  const segments = name.split(/[/\\]/).filter((segment) => segment !== "" && segment !== ".");
  const countBytes = (text: string): number => new TextEncoder().encode(text).length;
  const createError = (cause: string): InputError =>
    new InputError(`The archive entry "${name.slice(0, 100)}" ${cause}`);
  if (/^[/\\]/.test(name) || segments.includes("..")) throw createError("has a path outside the archive");
  if (segments.length === 0 || name.includes("\0")) throw createError("is not a valid file name");
  if (countBytes(name) > MAX_PATH_BYTES || segments.some((segment) => countBytes(segment) > MAX_NAME_BYTES)) {
    throw createError("has a path that is too long");
  }
  return segments.join("/").normalize();
}
