// Portable: see context_script.ts.
import type { Module, Program } from "../../protocol/messages.ts";

export type Exports = Record<string, unknown>;
export type CodeModule = Extract<Module, { code: string }>;
export type ModuleFunction = (...parameters: unknown[]) => unknown;

/** What the loader needs from the realm in which it runs. Each function throws if the module cannot be loaded. */
export interface ModuleHost {
  /** The absolute path of the directory that holds the plugin's files. */
  directory: string;
  /** The `armlock` module. */
  sdk: Exports;
  /** Returns the function whose body is the code of module `key`. */
  compile(key: string): ModuleFunction;
  readData(file: string, kind: "json" | "text" | "bytes"): unknown;
  /** Resolves `specifier` against the URL `base`. */
  resolveUrl(specifier: string, base: string): string;
  /** Load a module that is not in the program: one of Node's, or one that the file `parent` names at run time. */
  requireExternal(specifier: string, parent: string): unknown;
  importExternal(specifier: string, parent: string): Promise<unknown>;
}

export function encodeUrlPath(path: string): string {
  return path.split("/").map(encodeURIComponent).join("/");
}

/** Evaluates the program's entry file and what it imports, and returns the entry file's exports. */
export async function loadProgram({ entry, modules }: Program, host: ModuleHost): Promise<Exports> {
  const instances = new Map<string, { exports: unknown }>([["armlock", { exports: host.sdk }]]);
  const visitedKeys = new Set<string>();
  const getUrl = (key: string): string => `file://${encodeUrlPath(`${host.directory}/${key}`)}`;
  const isInProgram = (key: string): boolean => key === "armlock" || Object.hasOwn(modules, key);
  /** The key of a JavaScript file becomes its absolute path. Any other key is a URL or the name of a package. */
  const toExternalSpecifier = (key: string): string =>
    /^[^/:][^:]*\.[cm]?[jt]s$/.test(key) ? `${host.directory}/${key}` : key;

  /** Evaluates a module. Only an ES module returns a promise. */
  function evaluateModule(key: string): unknown {
    const instance = { exports: {} as unknown };
    instances.set(key, instance);
    const module = modules[key];
    if ("file" in module) {
      instance.exports = { __esModule: true, default: host.readData(module.file, module.kind) };
      return;
    }
    const moduleFunction = host.compile(key);
    const filename = `${host.directory}/${key}`;
    const dirname = filename.slice(0, filename.lastIndexOf("/"));
    const require = (specifier: string): unknown => {
      const target = resolveKey(key, specifier);
      if (!isInProgram(target)) return host.requireExternal(toExternalSpecifier(target), filename);
      const exports = getExports(target);
      return module.kind === "commonjs" && target.startsWith("json:") ? (exports as Exports).default : exports;
    };
    const importDynamically = async (specifier: string | URL, options?: ImportCallOptions): Promise<unknown> => {
      const target = resolveKey(key, String(specifier), options?.with?.type);
      if (!isInProgram(target)) return await host.importExternal(toExternalSpecifier(target), filename);
      await loadModule(target);
      const exports = getExports(target) as Exports;
      return exports.__esModule || exports === host.sdk ? exports : { ...exports, default: exports };
    };
    if (module.kind === "commonjs") {
      return void moduleFunction.call(instance.exports, instance.exports, require, instance, filename, dirname);
    }
    const url = getUrl(key);
    const resolve = (specifier: string): string => host.resolveUrl(specifier, url);
    return moduleFunction(
      instance.exports,
      require,
      { url, filename, dirname, main: false, resolve },
      importDynamically,
    );
  }

  /** Returns the key of the module that `specifier` names in module `parentKey`. */
  function resolveKey(parentKey: string, specifier: string, type?: string): string {
    const { links } = modules[parentKey] as CodeModule;
    let key = specifier;
    if (Object.hasOwn(links, specifier)) key = links[specifier];
    else if (/^(\.|\/|file:)/.test(specifier)) {
      const path = decodeURIComponent(host.resolveUrl(specifier, getUrl(parentKey))).replace(/^file:\/\//, "");
      key = path.replace(`${host.directory}/`, "");
      if (type === "json" || type === "text" || type === "bytes") {
        modules[`${type}:${key}`] = { kind: type, file: key };
        key = `${type}:${key}`;
      }
    }
    return key;
  }

  function getExports(key: string): unknown {
    if (!instances.has(key)) evaluateModule(key);
    return instances.get(key)!.exports;
  }

  async function loadModule(key: string): Promise<void> {
    if (visitedKeys.has(key) || !Object.hasOwn(modules, key)) return;
    visitedKeys.add(key);
    const module = modules[key];
    if ("links" in module) {
      // A syntax error must precede the side effects of the module's dependencies.
      host.compile(key);
      for (const dependency of module.first) await loadModule(dependency);
    }
    if (!instances.has(key)) await evaluateModule(key);
  }

  await loadModule(entry);
  const exports = getExports(entry);
  return typeof exports === "function" ? { default: exports } : exports as Exports;
}
