// Derives from a command's suite what it needs to find a plugin's files.
import { dirname, resolve } from "node:path";
import { resolveRealPath, tryStat } from "../base/file_system.ts";
import { createInputError, getChildLocation, getRootLocation, type JsonDocument } from "../base/json_document.ts";
import { isRecord } from "../base/schema.ts";
import type { ScenarioSelection } from "../env/read_selection.ts";
import type { SubmissionOptions } from "../plugins/read_submission.ts";
import { readStarter } from "../plugins/starter.ts";
import { describeWithheldContent } from "../plugins/withheld_content.ts";

const DEFAULT_STARTER_DIRECTORY = "starter";

/** Runs in the main thread, because a command's worker cannot read the starter. */
export function readSubmissionOptions(selection: ScenarioSelection): Pick<SubmissionOptions, "starter" | "withheld"> {
  const starterPath = selection.suite && findStarterPath(selection.suite);
  return { withheld: describeWithheldContent(selection), starter: starterPath ? readStarter(starterPath) : undefined };
}

function findStarterPath(suite: JsonDocument): string | undefined {
  const reference = isRecord(suite.value) ? suite.value.starter : undefined;
  if (typeof reference !== "string") {
    const defaultPath = resolve(dirname(suite.file), DEFAULT_STARTER_DIRECTORY);
    return tryStat(defaultPath)?.isDirectory ? resolveRealPath(defaultPath) : undefined;
  }
  const path = resolveRealPath(resolve(dirname(suite.file), reference.replaceAll("\\", "/")));
  if (path) return path;
  throw createInputError(getChildLocation(getRootLocation(suite), "starter"), `there is no directory ${reference}`);
}
