import { join } from "node:path";
import { sha256 } from "../../core/base/hash.ts";

/**
 * Maps each file of a run directory to a value that is equal for equivalent runs. That is the file's hash, except for
 * episodes.jsonl, whose lines are sorted, and run.json, whose timestamps, settings and permissions are removed.
 */
export function hashRunDirectory(runDirectory: string, subdirectory = ""): Record<string, unknown> {
  const contents: Record<string, unknown> = {};
  for (const { name, isDirectory } of Deno.readDirSync(join(runDirectory, subdirectory))) {
    const path = join(subdirectory, name);
    const readText = () => Deno.readTextFileSync(join(runDirectory, path));
    if (isDirectory) Object.assign(contents, hashRunDirectory(runDirectory, path));
    else if (path === "episodes.jsonl") contents[path] = readText().split("\n").sort();
    else if (path !== "run.json") contents[path] = sha256(Deno.readFileSync(join(runDirectory, path)));
    else contents[path] = { ...JSON.parse(readText()), started: 0, finished: 0, settings: 0, confinement: 0 };
  }
  return contents;
}
