import replayRun from "../../core/commands/replay/worker.ts";
import { readSelection } from "../../core/env/read_selection.ts";
import type { TestDirectory } from "./armlock.ts";

/**
 * Runs the worker of `replay` in this thread, for tests whose subject is not the command line or its permissions.
 * `out` and `suite` are relative to `directory`.
 */
export async function replayInThread(directory: TestDirectory, out: string, { suite = "", json = false } = {}) {
  const userSelection = suite ? await readSelection({ suite: directory.resolvePath(suite), seed: 0 }) : undefined;
  const input = { runDirectory: directory.resolvePath(out), userSelection, settings: { jobs: 1, json } };
  let stdout = "";
  Deno.stdout.writeSync = (bytes) => (stdout += new TextDecoder().decode(bytes), bytes.length);
  try {
    const code = await replayRun(input as never, {} as never);
    return { code, stdout };
  } finally {
    Reflect.deleteProperty(Deno.stdout, "writeSync");
  }
}
