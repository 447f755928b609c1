// Finds the installed libraries that a Python plugin imports, so that a fork server can import them once for all its
// episodes. A name that is missed or wrong costs only time: the episode then imports what it needs itself.
import { dirname, join } from "node:path/posix";
import { SAFE_ASSIGNMENT } from "../../sandbox/supervisor/python_installation.ts";
import type { Preload } from "../../sandbox/supervisor/requests.ts";

const MAX_MODULES = 200;
/** Only the start of a larger file is searched [bytes]. */
const MAX_SOURCE_BYTES = 1 << 20;

const IMPORT = /(?:^|[;:])[ \t]{0,200}(?:from[ \t]+([\w.]+)[ \t]+)?import[ \t]+(\([^()]{0,4000}\)|[^\n#;]{0,4000})/gm;
const DYNAMIC_IMPORT = /(?:import_module|__import__)\(\s*["']([\w.]+)["']/g;
const VARIABLE_ASSIGNMENT =
  /environ(?:\[|\.setdefault\()["'](\w+)["'](?:\] *=|,) *["']([^"'\n]*)["'](?= *(?:[)#;\r\n]|$))/g;
const ENVIRONMENT_WRITE =
  /environ\[[^\]\n]{0,200}\] *[+|]?=[^=]|environ\.(setdefault|update)\(|environ *\|=|\bputenv\(/g;
/** A script's own main block never runs in an episode. It ends at the next line that is not indented. */
const MAIN_BLOCK = /^if +__name__ *== *["']__main__["'] *:.*(?:\r?\n(?:[ \t].*)?$)*/gm;

/** Modules that are imported at the first use of something that matches the pattern. */
const IMPLIED_IMPORTS: [pattern: RegExp, modules: string[]][] = [
  [/\.scratch\(/, ["mujoco"]],
  [/^[ \t]{0,200}async def /m, ["asyncio"]],
  [/\btorch\.optim\b|\bfrom torch import .{0,200}\boptim\b|\bstable_baselines3\b/, ["torch", "torch._dynamo"]],
  [/\bpyplot\b/, ["matplotlib.backends.backend_agg"]],
];

/** Searches `entry`, and the plugin's own modules that it imports, in `files`. */
export function findPythonImports(files: ReadonlyMap<string, Uint8Array>, entry: string): Preload {
  const modules = new Set<string>();
  const environment = new Map<string, string>();
  let hasComputedVariable = false;
  // A Set also iterates over the paths that are added during the iteration.
  const reachablePaths = new Set([entry]);
  const findOwnFile = (stem: string): string | undefined =>
    [`${stem}.py`, `${stem}/__init__.py`].find((path) => path !== entry && files.has(path));

  function addImport(name: string, importer: string): void {
    const [, dots, relativeName] = /^(\.*)(.*)$/.exec(name)!;
    const base = dots ? join(dirname(importer), "../".repeat(dots.length - 1)) : ".";
    const parts = relativeName.split(".");
    const ownFiles = parts.flatMap((_, i) => findOwnFile(join(base, ...parts.slice(0, i + 1))) ?? []);
    for (const path of ownFiles) reachablePaths.add(path);
    if (!dots && ownFiles.length === 0 && modules.size < MAX_MODULES) modules.add(name);
  }

  for (const path of reachablePaths) {
    const source = new TextDecoder().decode(files.get(path)!.subarray(0, MAX_SOURCE_BYTES)).replace(MAIN_BLOCK, "");
    for (const [, parent, list] of source.matchAll(IMPORT)) {
      if (parent) addImport(parent, path);
      const prefix = !parent || parent.endsWith(".") ? parent ?? "" : `${parent}.`;
      for (const [, name] of list.matchAll(/(?:^|[(,])\s*([\w.]{1,200})/g)) addImport(prefix + name, path);
    }
    for (const [, name] of source.matchAll(DYNAMIC_IMPORT)) addImport(name, path);
    const assignments = [...source.matchAll(VARIABLE_ASSIGNMENT)].filter(([, name, value]) =>
      SAFE_ASSIGNMENT.test(`${name}=${value}`)
    );
    for (const [, name, value] of assignments) environment.set(name, value);
    hasComputedVariable ||= [...source.matchAll(ENVIRONMENT_WRITE)].length > assignments.length;
    for (const [pattern, names] of IMPLIED_IMPORTS) {
      if (pattern.test(source)) names.forEach((name) => addImport(name, path));
    }
  }
  // A library may read that variable when it is imported, so the episode must import it after the assignment.
  return { modules: hasComputedVariable ? [] : [...modules], environment: Object.fromEntries(environment) };
}
