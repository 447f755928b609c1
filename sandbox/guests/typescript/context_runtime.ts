// Portable: see context_script.ts. This is the inside of a context. It holds the only reference to the host, which is
// one function, and passes that function nothing but primitives.
import type { Program } from "../../protocol/messages.ts";
import { clip, isDrivenBy, torqueAction } from "../../sdk/actions.ts";
import type { Scratch } from "../../sdk/contract.ts";
import { solveLinear } from "../../sdk/solve_linear.ts";
import { freezeContext, installTraps } from "./context_globals.ts";
import { createLoadError } from "./describe_error.ts";
import { createEpisodeRunner, type EpisodeHost } from "./episode_runner.ts";
import { loadProgram, type ModuleFunction, type ModuleHost } from "./module_loader.ts";
import type { ObservationReader } from "./observation_reader.ts";
import { decodeValue, encodeValue } from "./value_codec.ts";

/** The host's functions, which act for the current episode. Each returns a primitive, or an object of this context. */
export interface HostFunctions extends Pick<EpisodeHost, "reportStage" | "reportSignal" | "reportEnd"> {
  requestProcess(): void;
  isHostGlobal(name: string): boolean;
  random(): number;
  /** Returns the module's function, or the message of its load error. */
  compile(key: string): ModuleFunction | string;
  readText(file: string): string;
  resolveUrl(specifier: string, base: string): string;
  log(encodedArguments: string): void;
  inspect(encodedValue: string): string;
  requestScratch(): void;
  callScratch(method: string, encodedArguments: string): string;
}

export interface ContextConfiguration {
  directory: string;
  /** Without the modules' code. */
  program: Program;
  /** The globals to delete from the context. */
  deletedGlobals: string[];
  observationSize: number;
  actionSize: number;
  /** Whether the context runs more than one episode, and must therefore be immutable. */
  isShared: boolean;
}

/** What the host holds of a context. Plugin code cannot reach it. */
export interface ContextHandle {
  /** Float64 values: the current episode's observation and action, then the flags `hasAction` and `hasHostFailed`. */
  buffer: ArrayBuffer;
  createEpisode(episodeJson: string): EpisodeHandle;
}

export interface EpisodeHandle {
  /** Passes the plugin the observation that is in the buffer. */
  step(): void;
  fail(error: unknown): void;
  resolveScratchRequests(): void;
}

export function initializeContext(
  hostFunction: (name: string, first: unknown, second: unknown) => unknown,
  configurationJson: string,
  readObservation: ObservationReader,
): ContextHandle {
  const configuration: ContextConfiguration = JSON.parse(configurationJson);
  const { directory, program, observationSize, actionSize } = configuration;
  const flagOffset = observationSize + actionSize;
  const values = new Float64Array(flagOffset + 2);
  const actionBuffer = values.subarray(observationSize, flagOffset);

  const callHost = ((name: string, first: unknown, second: unknown): unknown => {
    try {
      return hostFunction(name, first, second);
    } catch {
      // The error belongs to the host's realm, so the plugin must never receive it.
      values[flagOffset + 1] = 1;
      throw new Error("The episode needs a process of its own");
    }
  }) as <Name extends keyof HostFunctions>(
    name: Name,
    ...args: Parameters<HostFunctions[Name]>
  ) => ReturnType<HostFunctions[Name]>;

  function requestProcess(): never {
    callHost("requestProcess");
    throw new Error("The episode needs a process of its own");
  }

  function encodeOrRequestProcess(value: unknown): string {
    try {
      return encodeValue(value);
    } catch {
      return requestProcess();
    }
  }

  /** For each scratch object, the function that calls the host's implementation of an SDK function on it. */
  const scratchCallers = new WeakMap<object, (method: string, args: unknown[]) => never>();

  /** The host's model is shared, so only functions whose results depend on their arguments alone are available. */
  function createScratch(robotJson: string): Scratch {
    let robot: Scratch["robot"] | undefined;
    const callMethod = (method: string, args: unknown[]): never => {
      if (robot && JSON.stringify(robot) !== robotJson) requestProcess();
      return decodeValue(callHost("callScratch", method, encodeOrRequestProcess(args))) as never;
    };
    const scratch: Scratch = {
      get mujoco() {
        return requestProcess();
      },
      get model() {
        return requestProcess();
      },
      get data() {
        return requestProcess();
      },
      get robot() {
        return robot ??= JSON.parse(robotJson);
      },
      toolAt: (...args) => callMethod("toolAt", args),
      jointAnchors: (...args) => callMethod("jointAnchors", args),
      collides: (...args) => callMethod("collides", args),
      massMatrix: (...args) => callMethod("massMatrix", args),
      biasForces: (...args) => callMethod("biasForces", args),
      fullMassMatrix: (...args) => callMethod("fullMassMatrix", args),
      fullBiasForces: (...args) => callMethod("fullBiasForces", args),
    };
    const { toolAt, jointAnchors, collides, massMatrix, biasForces } = scratch;
    scratchCallers.set(scratch, (name, args) => {
      // The host's SDK functions would not call a method that the plugin has replaced.
      const isUnchanged = scratch.toolAt === toolAt && scratch.jointAnchors === jointAnchors &&
        scratch.collides === collides && scratch.massMatrix === massMatrix && scratch.biasForces === biasForces;
      return isUnchanged ? callMethod(name, args) : requestProcess();
    });
    return scratch;
  }

  const createScratchFunction = (name: string) => (scratch: Scratch, ...args: unknown[]): unknown =>
    (scratchCallers.get(scratch) ?? requestProcess)(name, args);

  const moduleHost: ModuleHost = {
    directory,
    sdk: {
      clip,
      holdingAction: createScratchFunction("holdingAction"),
      isDrivenBy,
      solveIk: createScratchFunction("solveIk"),
      solveLinear,
      torqueAction,
    },
    compile(key) {
      const result = callHost("compile", key);
      if (typeof result === "string") throw createLoadError(result);
      return result;
    },
    readData(file, kind) {
      // Only a process is observed, so a file outside the plugin's directory is read there.
      if (kind === "bytes" || file.startsWith("/") || file.includes("../")) requestProcess();
      const text = callHost("readText", file);
      try {
        return kind === "text" ? text : JSON.parse(text);
      } catch {
        return requestProcess();
      }
    },
    resolveUrl: (specifier, base) => callHost("resolveUrl", `${specifier}`, base),
    requireExternal: requestProcess,
    importExternal: requestProcess,
  };

  function createEpisode(episodeJson: string): EpisodeHandle {
    const episode: EpisodeHost["episode"] = JSON.parse(episodeJson);
    const robotJson = JSON.stringify(episode.robot);
    const scratchRequests: ((scratch: Scratch) => void)[] = [];
    episode.scratch = () =>
      new Promise((resolve) => {
        scratchRequests.push(resolve);
        callHost("requestScratch");
      });
    const runner = createEpisodeRunner({
      entry: program.entry,
      episode,
      actionBuffer,
      loadProgram: () => loadProgram({ ...program, modules: { ...program.modules } }, moduleHost),
      inspect: (value) => callHost("inspect", encodeOrRequestProcess(value)),
      reportStage: (stage) => callHost("reportStage", stage),
      reportSignal: (name, value) => callHost("reportSignal", name, value),
      reportEnd: (outcome, reason) => callHost("reportEnd", outcome, reason),
      reportAction: () => void (values[flagOffset] = 1),
    });
    return {
      step: () => runner.step(readObservation(values)),
      fail: runner.fail,
      resolveScratchRequests: () => scratchRequests.splice(0).forEach((resolve) => resolve(createScratch(robotJson))),
    };
  }

  installTraps(configuration.deletedGlobals, {
    requestProcess,
    isHostGlobal: (name) => callHost("isHostGlobal", name),
    random: () => callHost("random"),
    log: (...args) => callHost("log", encodeOrRequestProcess(args)),
  });
  if (configuration.isShared) freezeContext([moduleHost.sdk], requestProcess);
  return { buffer: values.buffer, createEpisode };
}
