import { dirname } from "node:path";
import type { RunRecord } from "../schema/run_record.ts";

/** An absolute path or file URL with at least one directory. The last component is captured. */
const ABSOLUTE_PATH =
  /(?<![\p{L}\p{N}_.…~/)\]<>-])(?:file:\/\/)?\/[\p{L}._][^\s/"'`]*\/(?:[^\s/"'`]+\/)*([^\s/"'`]*)/gu;

/** Returns a function that replaces the directory of each absolute path in a text by an ellipsis. */
export function createPathRedactor({ confinement, settings }: RunRecord): (text: string) => string {
  // The run's own paths are replaced literally, because they may contain spaces.
  const knownPaths = [...confinement.core.read, settings.out, settings.suite, settings.scene, settings.python]
    .flatMap((path) => path?.startsWith("/") ? [path, dirname(path), dirname(dirname(path))] : [])
    .filter((path) => path.lastIndexOf("/") > 0).sort((a, b) => b.length - a.length);
  return (text) =>
    knownPaths.reduce((result, path) => result.replaceAll(path, "…"), text).replace(ABSOLUTE_PATH, "…/$1");
}
