// Translates one TypeScript or JavaScript file into the body of a function, with the same line numbers. The file is
// parsed and never evaluated.
import { init, parse } from "es-module-lexer";
import { transform } from "sucrase";
import { CpuLimitError, runWithCpuLimit } from "./cpu_limit.ts";
import { lowerNamespaces } from "./lower_namespaces.ts";
import { extendBacktrackingBudget, resetBacktrackingBudget } from "./parser.ts";

await init();

/** The backstop for input whose cost the limits on size and backtracking do not bound. */
export const PARSE_CPU_LIMIT_MS = 10_000;
/** The wrapper of a CommonJS module has no `__import`, so the module requires that function by this specifier. */
export const DYNAMIC_IMPORT_SPECIFIER = "armlock:import";

const SUCRASE_OPTIONS = { disableESTransforms: true, preserveDynamicImport: true };
const LITERAL_REQUIRE = /\brequire\(\s*(["'`])((?:(?!\$\{)[^"'`\n])+)\1\s*\)/g;
/** Matches the start of a specifier that is a concatenation or a template, and captures its literal prefix. */
const COMPUTED_SPECIFIER = /^\s*(?:["']([^"'\n]*)["']\s*\+|`([^`$]*)\$\{)/;

export interface Dependency {
  specifier: string;
  /** An `import` or `export … from` statement, a call of `import()`, or a call of `require()`. */
  syntax: "static" | "dynamic" | "require";
  /** The value of the import attribute `type`. */
  type?: string;
  /** The exports that a static import names. */
  names?: string[];
}

export interface Translation {
  kind: "module" | "commonjs";
  code: string;
  dependencies: Dependency[];
  /** The calls whose specifier is computed. Each `specifier` is only the literal prefix, and may be empty. */
  computedDependencies: Dependency[];
  /** Absent when the export names cannot all be known without running the module. */
  exports?: string[];
}

/**
 * Translates a file that is not part of a larger program.
 *
 * @throws {SyntaxError} Its message ends with the file and, where it is known, the line.
 */
export function translateModule(path: string, source: string, cpuLimitMs: number = PARSE_CPU_LIMIT_MS): Translation {
  try {
    return runWithCpuLimit(cpuLimitMs, () => {
      resetBacktrackingBudget();
      return translateSource(path, source);
    });
  } catch (error) {
    throw error instanceof CpuLimitError ? new SyntaxError(`Parsing takes ${error.message} (at ${path})`) : error;
  }
}

/** Like `translateModule`, but the caller resets the backtracking budget and limits the CPU time. */
export function translateSource(path: string, source: string): Translation {
  extendBacktrackingBudget(source);
  try {
    return translateToFunctionBody(source.replace(/^#!.*/, ""), /\.[cm]?ts$/i.test(path));
  } catch (error) {
    const { message, loc } = error as Error & { loc?: { line: number } };
    throw new SyntaxError(`${message.replace(/ \(\d+:\d+\)$/, "")} (at ${path}${loc ? `:${loc.line}` : ""})`);
  }
}

function translateToFunctionBody(source: string, isTypeScript: boolean): Translation {
  const { code } = isTypeScript
    ? transform(lowerNamespaces(source), { ...SUCRASE_OPTIONS, transforms: ["typescript"] })
    : transform(source, { ...SUCRASE_OPTIONS, transforms: [] });
  const [imports, exported, , hasModuleSyntax] = parse(code);
  const isCommonJs = !hasModuleSyntax && /\b(exports|require)\b/.test(code);
  const dependencies: Dependency[] = [];
  const computedDependencies: Dependency[] = [];
  const addComputedDependency = (syntax: Dependency["syntax"], argumentOffset: number): void => {
    const [, quotedPrefix, templatePrefix] = COMPUTED_SPECIFIER.exec(code.slice(argumentOffset)) ?? [];
    computedDependencies.push({ specifier: quotedPrefix ?? templatePrefix ?? "", syntax });
  };

  // TypeScript's `import name = require("specifier")` calls `require` even in an ES module.
  if (isCommonJs || (isTypeScript && /\bimport\s+[\w$]+\s*=\s*require\b/.test(source))) {
    for (const [, , specifier] of code.matchAll(LITERAL_REQUIRE)) dependencies.push({ specifier, syntax: "require" });
    for (const { 0: call, index } of code.replace(LITERAL_REQUIRE, toSpaces).matchAll(/\brequire\(/g)) {
      addComputedDependency("require", index + call.length);
    }
  }

  let output = "";
  let copiedOffset = 0;
  const replaceRange = (start: number, end: number, text: string): void => {
    output += code.slice(copiedOffset, start) + text;
    copiedOffset = end;
  };
  for (const record of imports.toSorted((a, b) => a.importStart - b.importStart)) {
    if (record.type === "import-meta") replaceRange(record.start, record.end, "__meta");
    else if (record.type === "dynamic") {
      const callee = isCommonJs ? `require("${DYNAMIC_IMPORT_SPECIFIER}").default` : "__import";
      replaceRange(record.importStart, record.importStart + "import".length, callee);
      if (record.specifier === undefined || record.glob) addComputedDependency("dynamic", record.start);
      else if (record.attributesStart < 0) dependencies.push({ specifier: record.specifier, syntax: "dynamic" });
    } else {
      const type = record.attributes?.find(([key]) => key === "type")?.[1];
      const names = parseImportedNames(code.slice(record.importStart, record.start));
      dependencies.push({ specifier: record.specifier, syntax: "static", type, names });
    }
  }
  output += code.slice(copiedOffset);
  if (isCommonJs) return { kind: "commonjs", code: output, dependencies, computedDependencies };

  const exportNames = exported.flatMap((record) => record.type === "reexport-all" ? [] : record.name);
  const exports = exportNames.length === exported.length ? exportNames : undefined;
  return { kind: "module", code: convertModuleSyntax(output), dependencies, computedDependencies, exports };
}

function toSpaces(text: string): string {
  return " ".repeat(text.length);
}

/**
 * Converts import and export statements to uses of the wrapper's `require` and `exports`. An ES module may declare
 * those names itself, as in `const require = createRequire(…)`. It then runs in a block, and the generated code uses
 * aliases. To tell the two apart, the module's own occurrences are masked during the conversion.
 */
function convertModuleSyntax(code: string): string {
  const wrapperNames = /\b(require|exports)\b/g;
  const masked = code.replace(wrapperNames, "$1__masked");
  const converted = transform(masked, { ...SUCRASE_OPTIONS, transforms: ["imports"] }).code;
  if (masked === code) return converted;
  const aliases = [...new Set(converted.match(wrapperNames))].map((name) => `const __${name} = ${name};`);
  const body = converted.replace(wrapperNames, "__$1").replace(/\b(require|exports)__masked\b/g, "$1");
  return `"use strict";${aliases.join("")}{${body}\n}`;
}

/** Returns `a` and `b` for the statement `import { a, b as c } from`. */
function parseImportedNames(statement: string): string[] {
  const list = /^import[^{]*\{([^}]*)\}/.exec(statement.replace(/\/\*[^]*?\*\/|\/\/.*/g, ""))?.[1] ?? "";
  return list.split(",").flatMap((item) => /^\s*([\p{ID_Continue}$]+)/u.exec(item)?.[1] ?? []);
}
