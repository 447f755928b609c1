// Canvas renames a file that a student uploads again: controller.py becomes controller-1.py, and then controller-2.py.
import { ARCHIVE_FILE } from "../plugins/extract_archive.ts";
import { ENTRY_FILE_NAMES } from "../plugins/find_entry.ts";
import type { FileMap } from "../plugins/snapshot.ts";

const VERSION_SUFFIX = /(?<=.)-(\d{1,2})(?=\.[^.]+$)/;
/** Code cannot refer to one of these files by a name with a suffix, so that name is not needed. */
const RENAMED_FILE = /\.(py|ipynb)$|^(controller\.[jt]s|plugin\.json)$/i;

/**
 * Gives the latest version of each file its original name. A data file also keeps its suffixed name, which may be the
 * student's own. Several versions of a controller keep their names, because any of them may be the starter.
 */
export function restoreCanvasNames(files: FileMap): void {
  for (const [originalName, versions] of groupVersions([...files.keys()])) {
    const latestName = versions.at(-1)!;
    if (latestName === originalName || (versions.length > 1 && isController(originalName))) continue;
    files.set(originalName, files.get(latestName)!);
    // Without a file of the original name, lab-1.py and lab-2.py may be different files and not two versions.
    const isRenamed = versions.length === 1 || versions[0] === originalName;
    if (isRenamed && (RENAMED_FILE.test(originalName) || ARCHIVE_FILE.test(originalName))) files.delete(latestName);
  }
}

/** Returns the name of the latest version of each controller that has several. */
export function listResubmittedControllers(names: string[]): string[] {
  return [...groupVersions(names)].filter(([name, versions]) => versions.length > 1 && isController(name))
    .map(([, versions]) => versions.at(-1)!);
}

/** Groups names by their original name, with the oldest version first. */
function groupVersions(names: string[]): Map<string, string[]> {
  const getVersion = (name: string): number => Number(VERSION_SUFFIX.exec(name)?.[1] ?? 0);
  return Map.groupBy(
    names.toSorted((a, b) => getVersion(a) - getVersion(b)),
    (name) => name.replace(VERSION_SUFFIX, ""),
  );
}

function isController(name: string): boolean {
  return ENTRY_FILE_NAMES.includes(name.toLowerCase());
}
