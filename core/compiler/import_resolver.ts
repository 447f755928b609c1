import { dirname, join } from "node:path/posix";
import type * as ResolveExports from "resolve.exports";

const SUFFIXES = ["", ".ts", ".js", ".mjs", ".cjs", ".json", "/index.ts", "/index.js"];
const RELATIVE_SPECIFIER = /^\.\.?(\/|$)/;
/** Captures a package's name and the subpath, and skips an `npm:` prefix and a version. */
const PACKAGE_SPECIFIER = /^(?:npm:)?((?:@[^/]+\/)?[^/@]+)(?:@[^/]*)?(\/.*)?$/;

/** File contents by path, relative to the plugin's directory and with forward slashes. */
export type SourceFiles = ReadonlyMap<string, Uint8Array>;

/** Resolves import specifiers to a plugin's files. It never reads the file system. */
export class ImportResolver {
  /** Imports that were written on macOS or Windows may differ from the file's name in letter case. */
  readonly #pathsByLowerCase: Map<string, string>;
  readonly #manifests = new Map<string, ResolveExports.Package>();

  private constructor(readonly files: SourceFiles, readonly library?: typeof ResolveExports) {
    this.#pathsByLowerCase = new Map([...files.keys()].sort().map((path) => [path.toLowerCase(), path]));
  }

  static async create(files: SourceFiles): Promise<ImportResolver> {
    const hasPackages = files.keys().some((path) => path.endsWith("package.json"));
    return new ImportResolver(files, hasPackages ? await import("resolve.exports") : undefined);
  }

  /** Returns the path of the file that `specifier` names in the file `importer`, or undefined if there is none. */
  resolveImport(importer: string, specifier: string, isRequire: boolean): string | undefined {
    if (RELATIVE_SPECIFIER.test(specifier)) return this.#findFile(join(dirname(importer), specifier));
    const isSubpathImport = specifier.startsWith("#");
    const [, name, subpath = ""] = PACKAGE_SPECIFIER.exec(specifier) ?? [];
    for (let directory = importer; name && directory !== ".";) {
      directory = dirname(directory);
      const packageDirectory = isSubpathImport ? directory : join(directory, "node_modules", name);
      const manifestPath = join(packageDirectory, "package.json");
      if (!this.files.has(manifestPath)) continue;
      const target = this.#findTarget(manifestPath, isSubpathImport ? specifier : `.${subpath}`, isRequire);
      if (target === undefined) return undefined;
      // An entry of "imports" may name another package.
      if (isSubpathImport && !/^[.#]/.test(target)) return this.resolveImport(manifestPath, target, isRequire);
      return this.#findFile(join(packageDirectory, target));
    }
  }

  /** Returns a relative specifier for each file whose specifier in `importer` could start with `prefix`. */
  expandPrefix(importer: string, prefix: string): string[] {
    if (!RELATIVE_SPECIFIER.test(prefix)) return [];
    const directoryPart = prefix.slice(0, prefix.lastIndexOf("/") + 1);
    const directory = join(dirname(importer), directoryPart, "/").replace(/^\.\/$/, "");
    return [...this.files.keys()].filter((path) => path.startsWith(directory)).sort()
      .map((path) => directoryPart + path.slice(directory.length))
      .filter((specifier) =>
        specifier.startsWith(prefix) && !specifier.includes("node_modules/", directoryPart.length)
      );
  }

  /** Looks `entry` up in a package.json: with Deno's export conditions, and failing that with a browser's. */
  #findTarget(manifestPath: string, entry: string, isRequire: boolean): string | undefined {
    for (const browser of [false, true]) {
      try {
        const manifest = this.#manifests.get(manifestPath) ??
          JSON.parse(new TextDecoder().decode(this.files.get(manifestPath)));
        this.#manifests.set(manifestPath, manifest);
        const options = { require: isRequire, browser, conditions: ["deno"] };
        if (entry.startsWith("#")) return this.library!.imports(manifest, entry, options)?.[0];
        const legacyTarget = entry === "." ? String(manifest.main || "index") : entry;
        return this.library!.exports(manifest, entry, options)?.[0] ?? legacyTarget;
      } catch {
        // The package.json is malformed, or has no such entry under these conditions.
      }
    }
  }

  #findFile(path: string): string | undefined {
    const candidates = [...SUFFIXES.map((suffix) => join(path + suffix)), path.replace(/\.js$/, ".ts")];
    return candidates.find((candidate) => this.files.has(candidate)) ??
      candidates.map((candidate) => this.#pathsByLowerCase.get(candidate.toLowerCase())).find(Boolean);
  }
}
