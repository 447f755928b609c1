// A plugin receives only those of the operator's grants that its manifest requests.
import { resolve, sep } from "node:path";
import type { Manifest } from "../schema/manifest.ts";
import { matchesPluginName } from "./params.ts";

/** One `--grant PLUGIN:KIND=TARGET`. */
export interface Grant {
  plugin: string;
  kind: "read" | "net";
  /** HOST:PORT, or an absolute path with symbolic links resolved. */
  target: string;
  /** The absolute path before symbolic links were resolved. */
  unresolvedPath?: string;
}

/** The access that a plugin receives. */
export interface Grants {
  read: string[];
  net: string[];
  llm: boolean;
}

/** Returns whether `path` is `directory` or is below it. Both must be normalized. */
export function containsPath(directory: string, path: string): boolean {
  return path === directory || path.startsWith(directory.endsWith(sep) ? directory : directory + sep);
}

/** Intersects requests and grants. `diagnostics` lists each request or grant that has no match. */
export function matchGrants(
  name: string,
  directory: string,
  { needs }: Manifest,
  operatorGrants: Grant[],
  isLlmAvailable: boolean,
): { grants: Grants; diagnostics: string[] } {
  const grants: Grants = { read: [], net: [], llm: needs.llm && isLlmAvailable };
  const pluginGrants = operatorGrants.filter(({ plugin }) => matchesPluginName(name, plugin));
  const unusedGrants = new Set(pluginGrants);
  const diagnostics: string[] = [];
  for (const kind of ["read", "net"] as const) {
    for (const request of needs[kind]) {
      const requestedTarget = kind === "read" ? resolve(directory, request) : request.toLowerCase();
      // A grant is never narrowed to a request below it: only its target was resolved, and a subpath could be a link.
      const matchingGrants = pluginGrants.filter((grant) =>
        grant.kind === kind &&
        [grant.target, grant.unresolvedPath ?? grant.target].some((target) =>
          kind === "net" ? target === requestedTarget : containsPath(requestedTarget, target)
        )
      );
      for (const grant of matchingGrants) {
        unusedGrants.delete(grant);
        if (!grants[kind].includes(grant.target)) grants[kind].push(grant.target);
      }
      if (matchingGrants.length === 0) {
        diagnostics.push(`${name} requests ${kind}=${requestedTarget}, and runs without it: allow it with --grant`);
      }
    }
  }
  for (const { kind, target } of unusedGrants) {
    diagnostics.push(`${name} does not request ${kind}=${target}, so that grant is ignored`);
  }
  return { grants, diagnostics };
}
