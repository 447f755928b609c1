import { dirname, join } from "node:path";
import { tryStat } from "../base/file_system.ts";
import { locatePlugins } from "../plugins/locate_plugin.ts";
import { ASSIGNMENT_FILE } from "../schema/rubric_schema.ts";

/** Returns the path of the assignment in the plugin's directory, if there is one. */
export function findAssignment(reference: string): string | undefined {
  const [{ path }] = locatePlugins([reference]);
  const assignmentPath = join(tryStat(path)?.isDirectory ? path : dirname(path), ASSIGNMENT_FILE);
  return tryStat(assignmentPath)?.isFile ? assignmentPath : undefined;
}
