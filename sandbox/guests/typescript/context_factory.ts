// Provides the contexts in which the episodes of one process run.
import { Script } from "node:vm";
import type { Program, Setup } from "../../protocol/messages.ts";
import type { ContextConfiguration, ContextHandle } from "./context_runtime.ts";
import {
  compileContextScript,
  createEmptyContext,
  type HostFunction,
  type InitializeContext,
  listNondeterministicGlobals,
} from "./context_script.ts";
import type { ModuleFunction } from "./module_loader.ts";
import { compileModule } from "./module_source.ts";
import { generateObservationReader, getObservationSize } from "./observation_reader.ts";

/**
 * Code that changes a global or a built-in, or that could suppress the TypeError of trying to. Independence does not
 * rest on this pattern: it only finds the plugins that would behave differently in a frozen context.
 */
const NEEDS_MUTABLE_CONTEXT =
  /\b(globalThis|Reflect)\b|\b(catch|finally)\s*[({]|\.(then|allSettled|any|race)\(|\b(Math|console|prototype)\.\w+\s*=[^=]/;

/** The host's view of an initialized context. */
export interface EpisodeContext {
  /** The context's buffer. */
  values: Float64Array;
  createEpisode: ContextHandle["createEpisode"];
  /** Returns a module's function in this context, or the message of its load error. */
  getModuleFunction(key: string): ModuleFunction | string;
}

/**
 * Most plugins change no global and no built-in. Their episodes all use one frozen context, in which V8's optimized code
 * lasts from one episode to the next. Any other plugin gets a new context for each episode.
 */
export class ContextFactory {
  readonly observationSize: number;
  readonly actionSize: number;
  readonly isShared: boolean;
  readonly #program: Program;
  readonly #hostFunction: HostFunction;
  readonly #contextScript: Script;
  /** Contexts share the bytecode of a script. */
  readonly #moduleScripts = new Map<string, Script | string>();
  #configurationJson: string | undefined;
  #sharedContext: EpisodeContext | undefined;

  constructor({ program, scene }: Setup, hostFunction: HostFunction) {
    this.observationSize = getObservationSize(scene!.fields);
    this.actionSize = scene!.robot.actuators.length;
    // A CommonJS module is not in strict mode, where a write to a frozen object fails silently.
    this.isShared = Object.values(program.modules).every((module) =>
      module.kind !== "commonjs" && !("code" in module && NEEDS_MUTABLE_CONTEXT.test(module.code))
    );
    this.#program = program;
    this.#hostFunction = hostFunction;
    this.#contextScript = compileContextScript(generateObservationReader(scene!.fields));
  }

  getContextForEpisode(): EpisodeContext {
    return this.isShared ? this.#sharedContext ??= this.#createContext() : this.#createContext();
  }

  #createContext(): EpisodeContext {
    const context = createEmptyContext();
    this.#configurationJson ??= this.#encodeConfiguration(listNondeterministicGlobals(context));
    const initialize: InitializeContext = this.#contextScript.runInContext(context);
    const { buffer, createEpisode } = initialize(this.#hostFunction, this.#configurationJson);
    const functions = new Map<string, ModuleFunction | string>();
    const getModuleFunction = (key: string): ModuleFunction | string => {
      if (!functions.has(key)) {
        const script = this.#compileModule(key);
        functions.set(key, typeof script === "string" ? script : script.runInContext(context));
      }
      return functions.get(key)!;
    };
    return { values: new Float64Array(buffer), createEpisode, getModuleFunction };
  }

  #encodeConfiguration(deletedGlobals: string[]): string {
    const { observationSize, actionSize, isShared } = this;
    const modules = Object.entries(this.#program.modules)
      .map(([key, module]) => [key, "code" in module ? { ...module, code: "" } : module]);
    const program = { ...this.#program, modules: Object.fromEntries(modules) };
    const configuration: ContextConfiguration = {
      directory: Deno.cwd(),
      program,
      deletedGlobals,
      observationSize,
      actionSize,
      isShared,
    };
    return JSON.stringify(configuration);
  }

  #compileModule(key: string): Script | string {
    if (!this.#moduleScripts.has(key)) {
      const module = this.#program.modules[key];
      try {
        this.#moduleScripts.set(
          key,
          compileModule(key, module, (source, filename) => {
            // In a stack trace, Deno decodes a script's file name once, which it does not do for a `sourceURL`.
            const script = new Script(source, { filename: encodeURI(filename) });
            // Code that closed its function early could declare a variable that outlives an episode. This rejects it.
            if (this.isShared && "code" in module) new AsyncFunction(module.code);
            return script;
          }),
        );
      } catch (error) {
        if ((error as Error).name !== "LoadError") throw error;
        this.#moduleScripts.set(key, (error as Error).message);
      }
    }
    return this.#moduleScripts.get(key)!;
  }
}

const AsyncFunction = (async () => {}).constructor as FunctionConstructor;
