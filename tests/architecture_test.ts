// Checks the import graph of the source code against the layers that docs/architecture.md describes.
import assert from "node:assert/strict";
import { globSync } from "node:fs";
import { dirname, join, relative } from "node:path";
import { fileURLToPath, pathToFileURL } from "node:url";
import { ROOT, TestDirectory } from "./support/armlock.ts";

/** Maps each file, or each directory, to those that it imports. Paths are relative to the root of the project. */
type ImportGraph = Map<string, string[]>;

/**
 * A component may import itself and the components of earlier layers. Components of one layer may not import each
 * other. `*` matches one directory name, and each match is a separate component.
 */
const LAYERS = [
  "sandbox/sdk",
  "sandbox/protocol",
  "sandbox/confinement",
  "sandbox/supervisor",
  ["sandbox/client", "sandbox/guests", "sandbox/probes"],
  "core/base",
  "core/schema",
  "core/compiler",
  "core/physics",
  "core/tasks",
  "core/env",
  "core/records",
  "core/plugins",
  "core/llm",
  "core/runtime",
  "core/rollout",
  "core/grading",
  "core/isolation",
  "core/viewer",
  "core/cli",
  "core/commands/*",
  ["main.ts", "mod.ts"],
];

function findComponent(file: string) {
  const segments = file.split("/");
  for (const [layerIndex, layer] of LAYERS.entries()) {
    for (const pattern of [layer].flat().map((pattern) => pattern.split("/"))) {
      const isMatch = pattern.every((name, index) =>
        name === "*" ? index < segments.length - 1 : name === segments[index]
      );
      if (isMatch) return { layerIndex, name: segments.slice(0, pattern.length).join("/") };
    }
  }
}

/** Reads the imports of the TypeScript files that match `patterns`, including type imports and dynamic imports. */
function readImportGraph(rootDirectory: string, patterns: string[]): ImportGraph {
  // Workers are started by URL and are not reachable from main.ts, so one entry module imports every file.
  const urls = globSync(patterns, { cwd: rootDirectory }).map((file) => pathToFileURL(join(rootDirectory, file)).href);
  using directory = new TestDirectory({ "entry.ts": urls.map((url) => `import ${JSON.stringify(url)};\n`).join("") });
  const { success, stdout, stderr } = new Deno.Command(Deno.execPath(), {
    args: ["info", "--json", "--frozen", `--config=${join(ROOT, "deno.json")}`, directory.resolvePath("entry.ts")],
  }).outputSync();
  assert.ok(success, new TextDecoder().decode(stderr));

  const toRelativePath = (url: string) => relative(rootDirectory, fileURLToPath(url));
  const graph: ImportGraph = new Map();
  for (const { specifier, error, dependencies = [] } of JSON.parse(new TextDecoder().decode(stdout)).modules) {
    if (!urls.includes(specifier)) continue;
    assert.equal(error, undefined);
    const importedUrls: string[] = dependencies.flatMap(({ code, type }) => [code?.specifier, type?.specifier]);
    const sourceUrls = importedUrls.filter((url) => url?.startsWith("file:") && /\.[cm]?[jt]s$/.test(url));
    graph.set(toRelativePath(specifier), [...new Set(sourceUrls.map(toRelativePath))]);
  }
  assert.equal(graph.size, urls.length);
  return graph;
}

function findLayerViolations(graph: ImportGraph) {
  return [...graph].flatMap(([file, importedFiles]) => {
    const source = findComponent(file);
    if (!source) return [`${file} is in no layer`];
    return importedFiles.filter((importedFile) => {
      const target = findComponent(importedFile);
      return !target || (target.name !== source.name && target.layerIndex >= source.layerIndex);
    }).map((importedFile) => `${file} imports ${importedFile}`);
  });
}

/** Returns one cycle for each back edge of a depth-first search, so the result is empty only for an acyclic graph. */
function findCycles(graph: ImportGraph) {
  const cycles: string[] = [];
  const visitedNodes = new Set<string>();
  function visitNode(node: string, ancestors: string[]) {
    if (ancestors.includes(node)) cycles.push([...ancestors.slice(ancestors.indexOf(node)), node].join(" -> "));
    if (visitedNodes.has(node)) return;
    visitedNodes.add(node);
    for (const successor of graph.get(node) ?? []) visitNode(successor, [...ancestors, node]);
  }
  for (const node of [...graph.keys()].sort()) visitNode(node, []);
  return cycles;
}

function toDirectoryGraph(graph: ImportGraph): ImportGraph {
  return new Map([...Map.groupBy(graph, ([file]) => dirname(file))].map(([directory, entries]) => {
    const importedDirectories = new Set(entries.flatMap(([, importedFiles]) => importedFiles.map(dirname)));
    importedDirectories.delete(directory);
    return [directory, [...importedDirectories]];
  }));
}

function findViolations(graph: ImportGraph) {
  return {
    layerViolations: findLayerViolations(graph).sort(),
    fileCycles: findCycles(graph),
    directoryCycles: findCycles(toDirectoryGraph(graph)),
  };
}

Deno.test("every import follows the layers, and there is no cycle between files or directories", () => {
  const graph = readImportGraph(ROOT, ["main.ts", "mod.ts", "core/**/*.ts", "sandbox/**/*.ts"]);
  assert.ok(graph.get("main.ts")!.includes("core/base/errors.ts"));
  assert.deepEqual(findViolations(graph), { layerViolations: [], fileCycles: [], directoryCycles: [] });
});

Deno.test("the check detects each kind of violation, through each kind of import", () => {
  using directory = new TestDirectory({
    "core/base/type_import.ts": 'import type { Unused } from "../env/valid.ts";',
    "core/base/type_query.ts": 'export type Module = typeof import("../tasks/cycle_a.ts");',
    "core/base/dynamic_import.ts": 'export const loadModule = () => import("../tasks/cycle_a.ts");',
    "core/base/valid.ts": '// import "../env/valid.ts";\nimport "node:path";',
    "core/env/valid.ts": 'import "../base/valid.ts";',
    "core/tasks/cycle_a.ts": 'import "./cycle_b.ts";',
    "core/tasks/cycle_b.ts": 'export type * from "./cycle_a.ts";',
    "core/commands/run/cli.ts": 'import "./worker.ts"; import "../grade/cli.ts";',
    "core/commands/run/worker.ts": "",
    "core/commands/grade/cli.ts": "",
    "core/unlisted/file.ts": "",
    "sandbox/sdk/mod.ts": 'export * from "../protocol/frame.ts";',
    "sandbox/protocol/frame.ts": "",
  });
  assert.deepEqual(findViolations(readImportGraph(directory.path, ["**/*.ts"])), {
    layerViolations: [
      "core/base/dynamic_import.ts imports core/tasks/cycle_a.ts",
      "core/base/type_import.ts imports core/env/valid.ts",
      "core/base/type_query.ts imports core/tasks/cycle_a.ts",
      "core/commands/run/cli.ts imports core/commands/grade/cli.ts",
      "core/unlisted/file.ts is in no layer",
      "sandbox/sdk/mod.ts imports sandbox/protocol/frame.ts",
    ],
    fileCycles: ["core/tasks/cycle_a.ts -> core/tasks/cycle_b.ts -> core/tasks/cycle_a.ts"],
    directoryCycles: ["core/base -> core/env -> core/base"],
  });
});
