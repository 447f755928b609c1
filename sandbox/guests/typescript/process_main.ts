// The guest that gives one episode, or one sequence of function calls, a whole Deno process.
import { viewAsFloat64 } from "../../protocol/frame.ts";
import { type Call, EXECUTE_MARKER, PROTOCOL_VERSION, type Setup, type Start } from "../../protocol/messages.ts";
import type { LanguageModel, ToolCall } from "../../sdk/contract.ts";
import * as sdk from "../../sdk/mod.ts";
import { captureOutput, inspectValue } from "./console.ts";
import {
  askCore,
  exitWithError,
  receive,
  send,
  sendActions,
  sendLog,
  type Signal,
  yieldToEventLoop,
} from "./connection.ts";
import { createLoadError, describeError } from "./describe_error.ts";
import { createEpisodeRunner } from "./episode_runner.ts";
import { type Exports, loadProgram, type ModuleFunction, type ModuleHost } from "./module_loader.ts";
import { compileModule, readTextModule } from "./module_source.ts";
import { generateObservationReader, type ObservationReader } from "./observation_reader.ts";
import { createSeededRandom } from "./seeded_random.ts";

/** The episode id of what is printed outside any episode. */
const NO_EPISODE = -1;
const ALLOCATION_FAILURE = /^RangeError: .*(allocation failed|could not allocate)/i;

const directory = Deno.cwd();
const evaluate: (source: string) => unknown = eval;
let episodeId = NO_EPISODE;
let onUncaughtError = (error: unknown): void => exitWithError(describeError(error, inspectValue));

function loadPlugin({ program }: Setup): Promise<Exports> {
  const functions = new Map<string, ModuleFunction>();
  const compileScript = (source: string, name: string) =>
    evaluate(`${source}\n//# sourceURL=${name}`) as ModuleFunction;
  const describeMissing = (specifier: string): string =>
    `Cannot import "${specifier}": it is not among the plugin's files`;
  const host: ModuleHost = {
    directory,
    sdk,
    compile(key) {
      if (!functions.has(key)) functions.set(key, compileModule(key, program.modules[key], compileScript));
      return functions.get(key)!;
    },
    readData(file, kind) {
      const path = file.startsWith("/") ? file : `${directory}/${file}`;
      if (kind === "bytes") return Deno.readFileSync(path);
      const text = readTextModule(path);
      try {
        return kind === "text" ? text : JSON.parse(text);
      } catch (error) {
        throw createLoadError(`Cannot import ${file}: ${(error as Error).message}`);
      }
    },
    resolveUrl: (specifier, base) => new URL(specifier, base).href,
    requireExternal(specifier, parent) {
      // deno-lint-ignore no-process-global -- importing node:process would slow the start of every guest
      const { getBuiltinModule } = process;
      try {
        return getBuiltinModule(specifier) ?? getBuiltinModule("node:module").createRequire(parent)(specifier);
      } catch (error) {
        throw (error as { code?: string }).code === "MODULE_NOT_FOUND"
          ? createLoadError(describeMissing(specifier))
          : error;
      }
    },
    async importExternal(specifier, parent) {
      if (/^(data|blob):/.test(specifier)) return await import(specifier);
      // Unlike Deno's import(), require() resolves packages and Node's unprefixed modules.
      const exports = host.requireExternal(specifier, parent) as Exports;
      return "default" in Object(exports) ? exports : { ...exports, default: exports };
    },
  };
  return loadProgram(program, host);
}

function createLanguageModel(id: number): LanguageModel {
  const askModel = <Answer = ToolCall>(request: unknown): Answer => askCore(id, "llm", request).value as Answer;
  return {
    begin: askModel,
    reply: (result) => askModel({ result: result ?? null }),
    ask: (request) => askModel<{ text: string }>({ ask: request ?? null }).text,
  };
}

async function runEpisode(
  setup: Setup,
  { id, seed, goal, obstacles, instruction, instructionOnly, timeLimit = setup.scene!.timeLimit, llm }: Start,
  firstPayload: Uint8Array,
): Promise<never> {
  const { program, params, prepared } = setup;
  const { robot, dt, fields } = setup.scene!;
  const nominalRobot = JSON.stringify(robot);
  const readObservation = evaluate(generateObservationReader(fields)) as ObservationReader;
  const scratch = async () => (await import("./scratch.ts")).openScratch(id, JSON.parse(nominalRobot));
  /** The round number, the episode id and the action. */
  const reply = new Float64Array(2 + robot.actuators.length);
  const signals: Signal[] = [];
  let finishStep = (): void => {};
  let hasEnded = false;

  episodeId = reply[1] = id;
  Math.random = createSeededRandom(seed);
  const runner = createEpisodeRunner({
    entry: program.entry,
    episode: {
      robot,
      params,
      prepared,
      goal: goal as sdk.Goal,
      ...instruction !== undefined && { instruction },
      ...instructionOnly && { instructionOnly },
      obstacles,
      dt,
      timeLimit,
      llm: llm && createLanguageModel(id),
      scratch,
    },
    actionBuffer: reply.subarray(2),
    loadProgram: () => loadPlugin(setup),
    inspect: inspectValue,
    reportStage: (stage) => send({ type: "stage", id, stage }),
    reportSignal: (name, value) => signals.push([id, name, value]),
    reportAction: () => finishStep(),
    reportEnd(outcome, reason) {
      // A guest cannot name the outcome `memory-limit`. The core derives it from the standard error of the process.
      if (outcome !== "gave-up" && ALLOCATION_FAILURE.test(reason)) exitWithError(reason);
      send({ type: "end", id, outcome, reason });
      hasEnded = true;
      finishStep();
    },
  });
  onUncaughtError = runner.fail;

  for (let payload = firstPayload;; payload = receive().payload) {
    const row = viewAsFloat64(payload);
    reply[0] = row[0];
    await new Promise<void>((resolve) => {
      finishStep = resolve;
      runner.step(readObservation(row.subarray(2)));
    });
    await yieldToEventLoop();
    sendActions(hasEnded ? reply.subarray(0, 1) : reply, signals);
  }
}

async function serveCalls(setup: Setup, firstCall: Call): Promise<never> {
  const toArray = (_: string, value: unknown) => ArrayBuffer.isView(value) ? [...value as Float64Array] : value;
  let exports: Exports | undefined;
  Math.random = createSeededRandom([1, 2, 3, 4]);
  for (let { name, args, llm } = firstCall;; { name, args, llm } = receive().message as Call) {
    if (llm) Object.assign(args[0] as object, { llm: createLanguageModel(NO_EPISODE) });
    try {
      const target = (exports ??= await loadPlugin(setup))[name];
      const json = typeof target === "function" ? JSON.stringify(await target(...args), toArray) ?? "null" : undefined;
      await yieldToEventLoop();
      send(json === undefined ? { type: "result", missing: true } : { type: "result", value: JSON.parse(json) });
    } catch (error) {
      send({ type: "result", error: describeError(error, inspectValue) });
    }
  }
}

/** Makes the access record show each `Deno.Command`. The class is loaded only when a plugin asks for it. */
function reportProgramStarts(): void {
  const { get, value } = Object.getOwnPropertyDescriptor(Deno, "Command")!;
  const readVariable = Deno.env.get;
  const construct = (target: typeof Deno.Command, args: ConstructorParameters<typeof Deno.Command>): Deno.Command => {
    try {
      readVariable(EXECUTE_MARKER + String(args[0]).replaceAll(/[=\0]/g, "_"));
    } catch {
      // The denial is the report.
    }
    return new target(...args);
  };
  Object.defineProperty(Deno, "Command", { get: () => new Proxy(value ?? get!.call(Deno), { construct }) });
}

reportProgramStarts();
addEventListener("error", (event) => {
  event.preventDefault();
  onUncaughtError(event.error);
});
addEventListener("unhandledrejection", (event) => {
  event.preventDefault();
  onUncaughtError(event.reason);
});
addEventListener("beforeunload", () => exitWithError("it awaits a promise that nothing will ever resolve"));
captureOutput((text) => sendLog(episodeId, text));
send({ type: "ready", version: PROTOCOL_VERSION });

const setup = receive().message as Setup;
const { message, payload } = receive();
// This is not awaited, because Deno would report a plugin's unresolved promise with a stack trace of this file.
(message?.type === "step" ? runEpisode(setup, message.start[0], payload) : serveCalls(setup, message as Call))
  .catch((error) => exitWithError(describeError(error, inspectValue)));
