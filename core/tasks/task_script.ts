// Evaluates a scene's task module in a `node:vm` context. The context has no `Deno`, clock or random numbers, which keeps
// scores deterministic. It is not a security boundary.
import { createContext, runInContext } from "node:vm";
import { format } from "node:util";
import { InputError } from "../base/errors.ts";
import { printDiagnostic } from "../base/print.ts";
import { translateModule } from "../compiler/translate_module.ts";

const PARSE_DEADLINE_MS = 20_000;
const PRELUDE = `
  delete globalThis.Date;
  Math.random = () => { throw new Error('a task cannot sample random numbers: put { "min", "max" } in the goal') };`;

export class TaskScript {
  private constructor(readonly path: string, readonly evaluateModule: (exports: object) => void) {}

  /** Compiles `code`, which is the text that the scene's hash covers. `path` is used only in error messages. */
  static async load(path: string, code: string): Promise<TaskScript> {
    const createLoadError = (cause: string): InputError => new InputError(`Cannot load the scene's task: ${cause}`);
    let translation;
    try {
      translation = translateModule(path, code, PARSE_DEADLINE_MS);
    } catch (error) {
      throw createLoadError((error as Error).message);
    }
    const [dependency] = translation.dependencies;
    if (dependency) {
      throw createLoadError(`${path} imports "${dependency.specifier}", but a task can import only types`);
    }
    const log = (...values: unknown[]): void => printDiagnostic(format(...values));
    const context = createContext({ console: { log, info: log, debug: log, warn: log, error: log } });
    runInContext(PRELUDE, context);
    const source = `(function (exports) {${translation.code}\n})`;
    try {
      return new TaskScript(path, runInContext(source, context, { filename: path }));
    } catch (error) {
      // A script's syntax error has no line number, but importing the same text as a module reports one.
      const importError = await import(`data:text/javascript,${encodeURIComponent(source)}`).catch((cause) => cause);
      throw createLoadError(`${error} (at ${path}${/(:\d+):\d+\s*$/.exec(String(importError?.message))?.[1] ?? ""})`);
    }
  }

  /** Evaluates the module again and returns its exports, so that episodes share no module-level state. */
  instantiate(): Record<string, unknown> {
    const exports = {};
    this.call(() => this.evaluateModule(exports));
    return exports;
  }

  /** Runs `callback`, which calls the task's code, and converts any exception to an input error with its line number. */
  call<T>(callback: () => T): T {
    try {
      return callback();
    } catch (error) {
      const lineSuffix = /^:\d+/.exec(String((error as Error)?.stack).split(this.path)[1] ?? "")?.[0];
      throw this.createError(String(error), lineSuffix);
    }
  }

  createError(message: string, lineSuffix = ""): InputError {
    return new InputError(`${this.path}${lineSuffix}: the scene's task failed: ${message}`);
  }
}
