// Builds the script that initializes each context. An object or a function of the host's realm would let one episode
// reach another, so the runtime's functions are evaluated again inside every context, from their source text. A file
// that is marked "Portable" therefore declares nothing but functions, which use only one another and ECMAScript globals.
import { constants, createContext, runInContext, Script } from "node:vm";
import { clip, isDrivenBy, torqueAction } from "../../sdk/actions.ts";
import { solveLinear } from "../../sdk/solve_linear.ts";
import { freezeContext, installTraps } from "./context_globals.ts";
import { type ContextHandle, initializeContext } from "./context_runtime.ts";
import { createLoadError, describeError } from "./describe_error.ts";
import { createEpisodeRunner } from "./episode_runner.ts";
import { encodeUrlPath, loadProgram } from "./module_loader.ts";
import { decodeValue, encodeValue } from "./value_codec.ts";

// deno-fmt-ignore
const PORTABLE_FUNCTIONS = [
  clip, createEpisodeRunner, createLoadError, decodeValue, describeError, encodeUrlPath, encodeValue, freezeContext,
  initializeContext, installTraps, isDrivenBy, loadProgram, solveLinear, torqueAction,
];

/** The globals that a context keeps. None of them can observe time, memory management or another thread. */
const DETERMINISTIC_GLOBAL = new RegExp(
  "^(globalThis|undefined|NaN|Infinity|Object|Boolean|Number|BigInt|String|Symbol|RegExp|Math|JSON|Reflect|Proxy|" +
    "Promise|Iterator|(Weak)?(Map|Set)|\\w*Array|ArrayBuffer|DataView|\\w*Error|\\w*DisposableStack|" +
    "parse(Int|Float)|is(NaN|Finite)|(en|de)codeURI(Component)?|(un)?escape)$",
);

export type Context = ReturnType<typeof createContext>;
export type HostFunction = Parameters<typeof initializeContext>[0];
export type InitializeContext = (hostFunction: HostFunction, configurationJson: string) => ContextHandle;

export function createEmptyContext(): Context {
  // A contextified global object would make every use of a global about 8 times slower.
  return createContext(constants.DONT_CONTEXTIFY, { codeGeneration: { strings: false, wasm: false } });
}

/** Returns the globals of `context` that an episode must not use there. */
export function listNondeterministicGlobals(context: Context): string[] {
  const names: string[] = runInContext("Object.getOwnPropertyNames(globalThis)", context);
  return [...names].filter((name) => !DETERMINISTIC_GLOBAL.test(name));
}

/** Returns a script that evaluates to an InitializeContext function. */
export function compileContextScript(observationReaderSource: string): Script {
  return new Script(`(function (hostFunction, configurationJson) {
    "use strict";
    ${PORTABLE_FUNCTIONS.join("\n")}
    return ${initializeContext.name}(hostFunction, configurationJson, ${observationReaderSource});
  })`);
}
