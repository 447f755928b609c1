// The host's side of the contexts. Nothing here reads a property of an object that plugin code can reach.
import type { Setup, Start } from "../../protocol/messages.ts";
import { holdingAction } from "../../sdk/actions.ts";
import type { Scratch } from "../../sdk/contract.ts";
import { solveIk } from "../../sdk/solve_ik.ts";
import { send, sendLog, type Signal } from "./connection.ts";
import { createConsole, inspectValue } from "./console.ts";
import { ContextFactory, type EpisodeContext } from "./context_factory.ts";
import type { EpisodeHandle, HostFunctions } from "./context_runtime.ts";
import { readTextModule } from "./module_source.ts";
import { createSeededRandom } from "./seeded_random.ts";
import { decodeValue, encodeValue } from "./value_codec.ts";

const SDK_FUNCTIONS = new Map<string, CallableFunction>(Object.entries({ holdingAction, solveIk }));
const SCRATCH_METHODS = new Set([
  "toolAt",
  "jointAnchors",
  "collides",
  "massMatrix",
  "biasForces",
  "fullMassMatrix",
  "fullBiasForces",
]);
/** Errors that may be due to the context: a write to a frozen object, or an allocation that other episodes made fail. */
const CONTEXT_ERROR =
  /^TypeError: .*(read only|not extensible|Cannot (re)?define|Cannot delete|[Ii]mmutable)|^RangeError: .*allocat/;

type DenoInternals = Record<symbol, { core: { runNextTicks(): void } }> & { internal: symbol };
/** Runs all microtasks, and reports unhandled rejections. It has no effect when it is called from a microtask. */
const runMicrotasks = (Deno as unknown as DenoInternals)[(Deno as unknown as DenoInternals).internal].core.runNextTicks;

export interface ContextEpisode {
  readonly id: number;
  readonly context: EpisodeContext;
  readonly handle: EpisodeHandle;
  readonly random: () => number;
  /** True once the episode has ended, or has asked for a process of its own. */
  hasLeft: boolean;
  isWaitingForScratch: boolean;
}

/** Gives episodes their turns. A turn lasts until all microtasks have run, so no episode's code runs in another's turn. */
export class ContextHost {
  readonly contexts: ContextFactory;
  readonly signals: Signal[] = [];
  /** Set before the first `resolveScratchRequests`. */
  scratch: Scratch | undefined;
  /** True if a host function was interrupted, as by a stack overflow, and may have left shared state inconsistent. */
  hasFailed = false;
  readonly #setup: Setup;
  #current!: ContextEpisode;

  constructor(setup: Setup) {
    this.#setup = setup;
    const functions = this.#createHostFunctions();
    this.contexts = new ContextFactory(setup, (name, first, second) => {
      // Converting an object would call plugin code with arguments of the host's realm.
      if (!isPrimitive(first) || !isPrimitive(second)) return this.requestProcess(this.#current);
      return (functions[name as keyof HostFunctions] as CallableFunction)(first, second);
    });
    // solveIk samples its initial poses from the episode's random stream.
    Math.random = functions.random;
    // The reason is not formatted here, because that would call plugin code from the host's realm.
    addEventListener("unhandledrejection", (event) => {
      event.preventDefault();
      this.#callContext(this.#current.handle.fail, event.reason);
    });
  }

  createEpisode(
    { id, seed, goal, obstacles, instruction, timeLimit = this.#setup.scene!.timeLimit }: Start,
  ): ContextEpisode {
    const { params, prepared, scene } = this.#setup;
    const { robot, dt } = scene!;
    const context = this.contexts.getContextForEpisode();
    const { ...handle } = context.createEpisode(
      JSON.stringify({ robot, params, prepared, goal, instruction, obstacles, dt, timeLimit }),
    );
    return { id, context, handle, random: createSeededRandom(seed), hasLeft: false, isWaitingForScratch: false };
  }

  /** Passes the plugin the observation that starts at `offset` in `rows`. */
  step(episode: ContextEpisode, rows: Float64Array, offset: number): void {
    const { values } = episode.context;
    const { observationSize, actionSize } = this.contexts;
    for (let i = 0; i < observationSize; i++) values[i] = rows[offset + i];
    values[observationSize + actionSize] = 0;
    this.#runTurn(episode, episode.handle.step);
  }

  resolveScratchRequests(episode: ContextEpisode): void {
    episode.isWaitingForScratch = false;
    this.#runTurn(episode, episode.handle.resolveScratchRequests);
  }

  /** Copies the action of the last `step` to `offset` in `rows`. Returns false if the episode has left instead. */
  takeAction(episode: ContextEpisode, rows: Float64Array, offset: number): boolean {
    const { values } = episode.context;
    const { observationSize, actionSize } = this.contexts;
    // Without an action, the episode awaits a promise that nothing in its context can resolve.
    if (values[observationSize + actionSize] === 0) this.requestProcess(episode);
    if (episode.hasLeft) return false;
    for (let i = 0; i < actionSize; i++) rows[offset + i] = values[observationSize + i];
    return true;
  }

  requestProcess(episode: ContextEpisode): void {
    if (!episode.hasLeft) send({ type: "needs-process", id: episode.id });
    episode.hasLeft = true;
  }

  #runTurn(episode: ContextEpisode, contextFunction: () => void): void {
    this.#current = episode;
    this.#callContext(contextFunction);
    runMicrotasks();
    this.#isCurrentRunning();
  }

  #callContext(contextFunction: (argument?: unknown) => void, argument?: unknown): void {
    try {
      if (!this.#current.hasLeft) contextFunction(argument);
    } catch {
      // The plugin has replaced a built-in function that the runtime uses.
      this.requestProcess(this.#current);
    }
  }

  /** Also moves the current episode to a process if a host function has failed in its turn. */
  #isCurrentRunning(): boolean {
    const { values } = this.#current.context;
    if (values[values.length - 1] === 1) {
      values[values.length - 1] = 0;
      this.hasFailed = true;
      this.requestProcess(this.#current);
    }
    return !this.#current.hasLeft;
  }

  #createHostFunctions(): HostFunctions {
    return {
      random: () => this.#current.random(),
      requestProcess: () => this.requestProcess(this.#current),
      isHostGlobal: (name) => name in globalThis,
      compile: (key) => this.#current.context.getModuleFunction(key),
      readText: readTextModule,
      resolveUrl: (specifier, base) => new URL(specifier, base).href,
      log: (encodedArguments) => {
        if (!this.#isCurrentRunning()) return;
        createConsole((text) => sendLog(this.#current.id, text)).log(...decodeValue(encodedArguments) as unknown[]);
      },
      inspect: (encodedValue) => inspectValue(decodeValue(encodedValue)),
      requestScratch: () => void (this.#current.isWaitingForScratch = true),
      callScratch: (method, encodedArguments) => {
        const args = decodeValue(encodedArguments) as unknown[];
        if (!SCRATCH_METHODS.has(method)) return encodeValue(SDK_FUNCTIONS.get(method)!(this.scratch, ...args));
        return encodeValue((this.scratch![method as keyof Scratch] as CallableFunction)(...args));
      },
      reportStage: (stage) => void (this.#isCurrentRunning() && send({ type: "stage", id: this.#current.id, stage })),
      reportSignal: (name, value) => void this.signals.push([this.#current.id, name, value]),
      reportEnd: (outcome, reason) => {
        if (!this.#isCurrentRunning() || CONTEXT_ERROR.test(reason)) return this.requestProcess(this.#current);
        send({ type: "end", id: this.#current.id, outcome, reason });
        this.#current.hasLeft = true;
      },
    };
  }
}

function isPrimitive(value: unknown): boolean {
  return value === undefined || typeof value === "string" || typeof value === "number";
}
