// The core turns each of a plugin's files into the body of a function. This file compiles and reads them in the guest.
import type { Module } from "../../protocol/messages.ts";
import { createLoadError } from "./describe_error.ts";
import { type CodeModule, encodeUrlPath } from "./module_loader.ts";

const FUNCTION_HEADS = {
  module: "async function (exports, require, __meta, __import)",
  commonjs: "function (exports, require, module, __filename, __dirname)",
};

/**
 * Passes the source of a module's function to `compileScript`, with the script name by which `describeError` recognises
 * the plugin's stack frames. Throws a load error that names the file and line if the module has a syntax error.
 */
export function compileModule<Compiled>(
  key: string,
  module: Module,
  compileScript: (source: string, scriptName: string) => Compiled,
): Compiled {
  if (module.kind === "broken") throw createLoadError(module.unparsed && describeSyntaxError(key) || module.reason);
  const { kind, code } = module as CodeModule;
  const source = `(${FUNCTION_HEADS[kind]} {${code}\n})`;
  try {
    return compileScript(source, `plugin:///${encodeUrlPath(key)}`);
  } catch (error) {
    if (!(error instanceof SyntaxError)) throw error;
    const line = findSyntaxErrorLine(source, error, (prefix) => compileScript(prefix, "prefix"));
    throw createLoadError(`${error} (at ${key}:${line})`);
  }
}

/** Neither `eval` nor `node:vm` reports a syntax error's line, so this bisects for the fewest lines that cause `error`. */
function findSyntaxErrorLine(source: string, error: SyntaxError, compile: (source: string) => unknown): number {
  const lines = source.split("\n");
  let [low, high] = [1, lines.length - 1];
  while (low < high) {
    const middle = (low + high) >> 1;
    let prefixError: unknown;
    try {
      compile(lines.slice(0, middle).join("\n"));
    } catch (thrown) {
      prefixError = thrown;
    }
    if (`${prefixError}` === `${error}`) high = middle;
    else low = middle + 1;
  }
  return low;
}

/**
 * The core's parser backtracks, and then reports an error inside an arrow function at the start of that function.
 * Deno's parser is exact, but it is native code, so it parses untrusted text only here, inside the sandbox.
 */
function describeSyntaxError(file: string): string | undefined {
  try {
    // deno-lint-ignore no-process-global
    process.getBuiltinModule("node:module").stripTypeScriptTypes(Deno.readTextFileSync(file), { mode: "transform" });
  } catch (error) {
    const [, cause, line] = /^(SyntaxError: .*)\n[^]*:(\d+):\d+\s*$/.exec((error as Error).message) ?? [];
    return cause && `${cause} (at ${file}:${line})`;
  }
}

/** Reads a file of the plugin that is imported as text or JSON. A byte-order mark is dropped. */
export function readTextModule(path: string): string {
  return new TextDecoder().decode(Deno.readFileSync(path));
}
