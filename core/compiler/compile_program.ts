// Compiles the modules that a plugin's entry file can reach into a Program for the guest.
import * as armlock from "../../sandbox/sdk/mod.ts";
import type { Module, Program } from "../../sandbox/protocol/messages.ts";
import { formatSuggestion } from "../base/suggest.ts";
import { CpuLimitError, runWithCpuLimit } from "./cpu_limit.ts";
import { ImportResolver, type SourceFiles } from "./import_resolver.ts";
import { resetBacktrackingBudget } from "./parser.ts";
import { type Dependency, DYNAMIC_IMPORT_SPECIFIER, PARSE_CPU_LIMIT_MS, translateSource } from "./translate_module.ts";

/** The guest receives all of the code in one message. */
const MAX_CODE_BYTES = 16 << 20;
/** The parser holds about 300 bytes for each token of a file. */
const MAX_TOKEN_COUNT = 1e6;
/** Matches at least as many tokens as the parser finds, because it also splits comments and strings. */
const TOKEN = /\d+\.\d+|\w+|\S/g;
/** The limits on optional files: on their total size, and on the size of one that no `import` statement names. */
const MAX_OPTIONAL_CODE_BYTES = 8 << 20;
const MAX_LAZY_FILE_BYTES = 1 << 20;
const CODE_FILE = /\.[cm]?[jt]s$/i;
const JAVASCRIPT_FILE = /\.[cm]?js$/i;
/** Matches a string literal that could be the relative path of a JavaScript file. */
const FILE_NAME_LITERAL = /["'`]([\w./-]{1,200}\.[cm]?js)["'`]/g;
const PACKAGE_FILE = /(^|\/)node_modules\//;

/**
 * An error in a module is stored in the program, and the guest throws it only if that module is imported.
 *
 * A JavaScript file is optional if it is in a package, or if only a computed specifier could reach it. An optional file
 * that exceeds a size limit is omitted from the program, and the guest loads it from disk if it is imported.
 */
export async function compileProgram(
  files: SourceFiles,
  entry: string,
  cpuLimitMs: number = PARSE_CPU_LIMIT_MS,
): Promise<Program> {
  const resolver = await ImportResolver.create(files);
  let compiler: ProgramCompiler | undefined;
  try {
    return runWithCpuLimit(cpuLimitMs, () => (compiler = new ProgramCompiler(resolver)).compileProgram(entry));
  } catch (error) {
    if (!(error instanceof CpuLimitError)) throw error;
    const reason = `SyntaxError: Parsing the plugin takes ${error.message} (at ${compiler?.currentPath ?? entry})`;
    return { entry, modules: { [entry]: { kind: "broken", reason } } };
  }
}

class ProgramCompiler {
  /** The file that is being compiled. */
  currentPath?: string;
  readonly #modules = new Map<string, Module>();
  /** The files that literal specifiers reach. Iterating over a Set also visits elements added meanwhile. */
  readonly #reachablePaths = new Set<string>();
  /** The files that a computed specifier might name. */
  readonly #candidatePaths = new Set<string>();
  readonly #staticImports: (Dependency & { importer: string; key: string })[] = [];
  readonly #staticallyImportedKeys = new Set<string>();
  readonly #exportNames = new Map<string, Set<string>>([["armlock", new Set(Object.keys(armlock))]]);
  #hasComputedImportOutsidePackages = false;
  #codeBytes = 0;
  #optionalCodeBytes = 0;

  constructor(readonly resolver: ImportResolver) {}

  compileProgram(entry: string): Program {
    resetBacktrackingBudget();
    const reachable = this.#reachablePaths.add(entry);
    for (const path of reachable) this.#compileFile(path, PACKAGE_FILE.test(path), reachable);
    // Candidates come last, so that they cannot use up a limit that a reachable file needs.
    const candidates = this.#candidatePaths;
    if (this.#hasComputedImportOutsidePackages) {
      for (const path of [...this.resolver.files.keys()].sort()) {
        if (CODE_FILE.test(path) && !PACKAGE_FILE.test(path)) candidates.add(path);
      }
    }
    for (const path of candidates) if (!reachable.has(path)) this.#compileFile(path, true, candidates);
    this.#checkImportedNames();
    return { entry, modules: Object.fromEntries(this.#modules) };
  }

  /** Adds the module `path` to the program, and the files that its literal specifiers name to `queue`. */
  #compileFile(path: string, mayBeOmitted: boolean, queue: Set<string>): void {
    this.currentPath = path;
    try {
      const source = this.#readSource(path, mayBeOmitted && JAVASCRIPT_FILE.test(path));
      if (source === undefined) return;
      const { kind, code, dependencies, computedDependencies, exports } = translateSource(path, source);
      if (exports) this.#exportNames.set(path, new Set(exports));
      if (computedDependencies.length > 0 && !PACKAGE_FILE.test(path)) this.#hasComputedImportOutsidePackages = true;

      const links = new Map<string, string>();
      const first: string[] = [];
      // A package may export different files to `import()` and `require()`, so in CommonJS each has its own links.
      const dynamicLinks = kind === "commonjs" ? new Map<string, string>() : links;
      const addLink = (dependency: Dependency, targetQueue: Set<string>): string => {
        const key = this.#linkDependency(path, dependency, targetQueue);
        (dependency.syntax === "dynamic" ? dynamicLinks : links).set(dependency.specifier, key);
        return key;
      };
      for (const dependency of this.#expandComputedDependencies(path, computedDependencies)) {
        addLink(dependency, this.#candidatePaths);
      }
      // Emscripten's output, for example, builds a URL from a file name that it holds in a string literal.
      for (const [, name] of computedDependencies.length > 0 ? code.matchAll(FILE_NAME_LITERAL) : []) {
        const file = this.resolver.resolveImport(path, `./${name}`, false);
        if (file !== undefined && CODE_FILE.test(file)) this.#candidatePaths.add(file);
      }
      for (const dependency of dependencies) {
        const key = addLink(dependency, queue);
        if (dependency.syntax !== "static") continue;
        first.push(key);
        this.#staticallyImportedKeys.add(key);
        this.#staticImports.push({ ...dependency, importer: path, key });
      }
      if (kind === "commonjs" && code.includes(DYNAMIC_IMPORT_SPECIFIER)) {
        // This ES module lends its `__import`. Its key is in the same directory, so relative specifiers resolve alike.
        const key = `${path}#import`;
        const helper = { code: "exports.default = __import;", links: Object.fromEntries(dynamicLinks), first: [] };
        this.#modules.set(key, { kind: "module", ...helper });
        links.set(DYNAMIC_IMPORT_SPECIFIER, key);
      }
      this.#modules.set(path, { kind, code, links: Object.fromEntries(links), first });
    } catch (error) {
      if (!(error instanceof SyntaxError)) throw error;
      this.#modules.set(path, { kind: "broken", reason: `SyntaxError: ${error.message}`, unparsed: true });
    }
  }

  /** Returns a file's text. Past a size limit, it returns undefined if `isOptional`, and else throws a SyntaxError. */
  #readSource(path: string, isOptional: boolean): string | undefined {
    const bytes = this.resolver.files.get(path)!;
    const createSizeError = (limit: string): SyntaxError =>
      new SyntaxError(`More than ${limit} (at ${path}): keep data in a JSON or binary file`);
    if (isOptional) {
      if (bytes.length > MAX_LAZY_FILE_BYTES && !this.#staticallyImportedKeys.has(path)) return undefined;
      if (this.#optionalCodeBytes + bytes.length > MAX_OPTIONAL_CODE_BYTES) return undefined;
      this.#optionalCodeBytes += bytes.length;
    } else if ((this.#codeBytes += bytes.length) > MAX_CODE_BYTES) {
      throw createSizeError(`${MAX_CODE_BYTES >> 20} MB of code in total`);
    }
    const source = new TextDecoder().decode(bytes);
    if (source.length <= MAX_TOKEN_COUNT || source.matchAll(TOKEN).drop(MAX_TOKEN_COUNT).next().done) return source;
    if (!isOptional) throw createSizeError(`${MAX_TOKEN_COUNT.toLocaleString("en")} tokens in one file`);
  }

  /** Yields the specifiers of code and JSON files that have one of the literal prefixes, with and without extension. */
  *#expandComputedDependencies(importer: string, computedDependencies: Dependency[]): Generator<Dependency> {
    const distinct = new Map(computedDependencies.map((dependency) => [JSON.stringify(dependency), dependency]));
    for (const { specifier: prefix, syntax } of distinct.values()) {
      for (const specifier of this.resolver.expandPrefix(importer, prefix)) {
        if (!CODE_FILE.test(specifier) && !specifier.endsWith(".json")) continue;
        yield { specifier, syntax };
        yield { specifier: specifier.replace(/(\/index)?\.\w+$/, ""), syntax };
      }
    }
  }

  /** Returns the key of the module that a dependency names. If that is a file of code, adds it to `queue`. */
  #linkDependency(importer: string, { specifier, syntax, type }: Dependency, queue: Set<string>): string {
    if (specifier === "armlock" || specifier.startsWith("node:")) return specifier;
    const file = this.resolver.resolveImport(importer, specifier, syntax === "require");
    if (file === undefined) {
      // The guest looks the specifier up among Node's built-in modules.
      // deno-lint-ignore no-process-global -- importing node:module would slow every command's start
      if (syntax === "require" || process.getBuiltinModule("node:module").isBuiltin(specifier)) return specifier;
      const key = `missing:${importer}:${specifier}`;
      const reason = `Cannot import "${specifier}" (at ${importer}): a plugin can import "armlock", the files in its ` +
        "own directory, and packages in a node_modules there";
      this.#modules.set(key, { kind: "broken", reason });
      return key;
    }
    if (type === undefined && CODE_FILE.test(file)) {
      queue.add(file);
      return file;
    }
    const kind = type === "text" || type === "bytes" ? type : "json";
    this.#modules.set(`${kind}:${file}`, { kind, file });
    return `${kind}:${file}`;
  }

  /** Marks each module as broken that imports a name which its dependency does not export. */
  #checkImportedNames(): void {
    for (const { specifier, names = [], importer, key } of this.#staticImports) {
      const exportNames = this.#exportNames.get(key);
      const missingName = exportNames && names.find((name) => !exportNames.has(name));
      if (!missingName || this.#modules.get(importer)?.kind === "broken") continue;
      const suggestion = formatSuggestion(missingName, [...exportNames]);
      const reason = `SyntaxError: "${specifier}" exports no "${missingName}" (at ${importer}). ${suggestion}`;
      this.#modules.set(importer, { kind: "broken", reason });
    }
  }
}
