// A plugin runs from a copy of its regular files, so the hashed files are those that run, and no others are readable.
import { basename, dirname, join, sep } from "node:path";
import { InputError } from "../base/errors.ts";
import { tryStat } from "../base/file_system.ts";

/** File contents by path, relative to the plugin's directory and with forward slashes. */
export type FileMap = Map<string, Uint8Array>;

/** Why a file or a directory is not in a plugin's copy. Each text completes "It was left out because it is". */
export const OMISSION_REASONS = {
  credential: "a credential file",
  scenarios: "a copy of the suite or of its scenarios",
  "run-directory": "a run directory",
  environment: "a Python environment",
  ignored: "a cache, a backup, or metadata of an editor or of version control",
  link: "a link to something other than a file of the plugin",
  "special-file": "not a regular file",
  "invalid-name": "not named in UTF-8",
  "size-limit": "too large for the limits on a plugin's files",
} as const;

export type OmissionReason = keyof typeof OMISSION_REASONS;

/** A file or a directory that is not in a plugin's copy. The contents of a directory are not listed. */
export interface OmittedFile {
  path: string;
  reason: OmissionReason;
}

export interface Snapshot {
  files: FileMap;
  omittedFiles: OmittedFile[];
}

/** Returns why a file or a directory with this base name is omitted, or undefined if it is not. */
export type NameFilter = (name: string) => OmissionReason | undefined;

export interface SizeLimits {
  /** The total size of the plugin's files, in MB. Files in node_modules have a separate, larger limit. */
  sizeLimit: number;
  fileLimit: number;
}

/** A plugin exceeds a limit on its files. This becomes the plugin's outcome, and is not a usage error. */
export class SizeLimitError extends Error {}

const IGNORED_NAMES = new Set([
  ".armlock",
  ".idea",
  ".vscode",
  ".git",
  ".DS_Store",
  "__MACOSX",
  "__pycache__",
  ".mypy_cache",
  ".ruff_cache",
  ".pytest_cache",
  ".ipynb_checkpoints",
  "Thumbs.db",
  "desktop.ini",
]);
/** The metadata and backup files of macOS, Vim and Emacs. Opening a plugin in an editor must not change its hash. */
const SIDECAR_FILE = /^\._|^\..+\.sw[op]$|~$|^#.+#$/;
/** The conventional names of files and directories that hold passwords, tokens or private keys. */
const CREDENTIAL_FILE = new RegExp(
  [
    /^\.env(\.(?!example$|sample$|template$).+)?$/,
    /^\.(envrc|netrc|npmrc|pypirc|pgpass|git-credentials|ssh|aws|azure|gnupg|kube|docker)$/,
    /^(id_(rsa|dsa|ecdsa|ed25519)|credentials\.json)$|\.(pem|p12|pfx)$/,
  ].map(({ source }) => source).join("|"),
  "i",
);
/** A directory that has an entry with one of these names is omitted. */
export const DIRECTORY_MARKERS: ReadonlyMap<string, OmissionReason> = new Map([
  ["episodes.jsonl", "run-directory"],
  [".armlock.lock", "run-directory"],
  ["pyvenv.cfg", "environment"],
  ["conda-meta", "environment"],
]);
const MAX_DEPTH = 32;
/** A path must stay within every system's limit after it is joined to the directory of the copy. */
export const MAX_PATH_BYTES = 800;
/** A package often ships many builds, of which one is loaded, so node_modules may use this multiple of `sizeLimit`. */
const PACKAGE_SIZE_FACTOR = 2;

/** Returns a function to call for each file and directory before it is read. It throws SizeLimitError past a limit. */
export function createSizeGuard({ sizeLimit, fileLimit }: SizeLimits): (path: string, byteCount: number) => void {
  let [fileCount, ownBytes, packageBytes] = [0, 0, 0];
  return (path, byteCount) => {
    if (++fileCount > fileLimit) {
      throw new SizeLimitError(`The plugin has more than ${fileLimit} files (--file-limit raises this)`);
    }
    if (/(^|[/\\])node_modules[/\\]/.test(path)) {
      const packageLimit = PACKAGE_SIZE_FACTOR * sizeLimit;
      if ((packageBytes += byteCount) > packageLimit * 2 ** 20) {
        throw new SizeLimitError(
          `The plugin's node_modules is larger than ${packageLimit} MB (--size-limit raises this)`,
        );
      }
    } else if ((ownBytes += byteCount) > sizeLimit * 2 ** 20) {
      throw new SizeLimitError(`The plugin is larger than ${sizeLimit} MB (--size-limit raises this)`);
    }
  };
}

export function isIgnoredFile(name: string): boolean {
  return IGNORED_NAMES.has(name) || SIDECAR_FILE.test(name);
}

export function findNameOmission(name: string): OmissionReason | undefined {
  return isIgnoredFile(name) ? "ignored" : CREDENTIAL_FILE.test(name) ? "credential" : undefined;
}

/** Reads a plugin's file or directory. Names are normalized to NFC, because macOS stores them decomposed. */
export function readSnapshot(root: string, limits: SizeLimits, filterName: NameFilter = findNameOmission): Snapshot {
  const snapshot: Snapshot = { files: new Map(), omittedFiles: [] };
  const checkSize = createSizeGuard(limits);

  function visitPath(path: string, key: string, depth: number): OmissionReason | undefined {
    if (new TextEncoder().encode(key).length > MAX_PATH_BYTES) {
      throw new SizeLimitError(`A path in the plugin is longer than ${MAX_PATH_BYTES} bytes`);
    }
    let info: Deno.FileInfo | undefined = Deno.lstatSync(path);
    if (info.isSymlink) {
      if (!isInternalLink(path, root)) return "link";
      info = tryStat(path = Deno.realPathSync(path));
      if (!info?.isFile) return "link";
    }
    if (info.isFile) {
      checkSize(key, info.size);
      return void snapshot.files.set(key, Deno.readFileSync(path));
    }
    if (!info.isDirectory) return "special-file";
    const directoryOmission = depth > 0 && findDirectoryOmission(path);
    if (directoryOmission) return directoryOmission;
    checkSize(key, 0);
    if (depth > MAX_DEPTH) throw new SizeLimitError(`The plugin's directories are nested more than ${MAX_DEPTH} deep`);
    const names = new Set([...Deno.readDirSync(path)].map(({ name }) => name).sort());
    for (const name of names) {
      const childKey = (key && `${key}/`) + (names.has(name.normalize()) ? name : name.normalize());
      // Deno has no way to open a name that is not UTF-8.
      const reason = name.includes("\uFFFD") && !tryStat(join(path, name))
        ? "invalid-name"
        : filterName(name) ?? visitPath(join(path, name), childKey, depth + 1);
      if (reason) snapshot.omittedFiles.push({ path: childKey, reason });
    }
  }

  const { isDirectory, isSymlink } = Deno.lstatSync(root);
  if (isSymlink) throw new InputError("The submission is a symbolic link, and links are not followed");
  visitPath(root, isDirectory ? "" : basename(root).normalize(), 0);
  return snapshot;
}

/** Like `readSnapshot`, for a caller that does not report the omitted files. */
export function readPluginFiles(root: string, limits: SizeLimits): FileMap {
  return readSnapshot(root, limits).files;
}

export function writeFiles(directory: string, files: FileMap): void {
  for (const [key, bytes] of files) {
    Deno.mkdirSync(dirname(join(directory, key)), { recursive: true });
    Deno.writeFileSync(join(directory, key), bytes);
  }
}

/** Returns whether a symbolic link resolves to a path below `root` that is not omitted. */
function isInternalLink(link: string, root: string): boolean {
  try {
    const target = Deno.realPathSync(link);
    if (!target.startsWith(root + sep)) return false;
    if (target.slice(root.length).split(sep).some((name) => CREDENTIAL_FILE.test(name))) return false;
    for (let directory = dirname(target); directory !== root; directory = dirname(directory)) {
      if (findDirectoryOmission(directory)) return false;
    }
    return true;
  } catch {
    return false;
  }
}

function findDirectoryOmission(directory: string): OmissionReason | undefined {
  return DIRECTORY_MARKERS.entries().find(([marker]) => tryStat(join(directory, marker)))?.[1];
}
