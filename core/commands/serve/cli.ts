import type { Command } from "commander";
import { FrameWriter } from "../../../sandbox/protocol/frame.ts";
import { RefusedError, serializeError } from "../../base/errors.ts";
import { tryStat } from "../../base/file_system.ts";
import { readJson } from "../../base/json_document.ts";
import { isRecord } from "../../base/schema.ts";
import {
  createEngineOption,
  createEnginePythonOption,
  type EngineFlags,
  resolveNativeLibrary,
} from "../../cli/engine_option.ts";
import { createIntegerParser, parseAbsolutePath } from "../../cli/option_parsers.ts";
import { runRestrictedCommand } from "../../runtime/run_restricted_command.ts";
import type { ServeInput } from "./worker.ts";

const PARENT_POLL_MILLISECONDS = 1000;

type ServeFlags = Omit<ServeInput, "selection"> & EngineFlags & { secret?: string; mjcf?: string };

export default function defineCommand(command: Command): void {
  command
    .description("step environments for a training process, over standard input and output; armlock.make starts it")
    .argument("<SCENE>", "a built-in scene, a scene file or a suite file")
    .option("--slots <N>", "the number of environments", createIntegerParser(1, 1 << 20), 1)
    .option("--action-repeat <N>", "control steps for each action", createIntegerParser(1, 1 << 20), 1)
    .option("--secret <TEXT>", "the key of every random stream, if the suite has no secret")
    .option("--mjcf <FILE>", "replace the scene's model by one with the same element names", parseAbsolutePath)
    .addOption(createEngineOption("the physics; by default native, if --python has it").default(undefined))
    .addOption(createEnginePythonOption())
    .addHelpText("after", "\nExample:\n  armlock serve two-link --slots 64 < requests.bin > replies.bin")
    .action(async (reference: string, { secret, mjcf, engine, python, ...flags }: ServeFlags) => {
      if (Deno.stdout.isTerminal()) {
        command.error("error: serve writes binary frames: use armlock.make in Python, or redirect standard output");
      }
      exitWithParent();
      try {
        await runRestrictedCommand<ServeInput>({
          workerUrl: new URL("worker.ts", import.meta.url),
          permissions: { nativeLibrary: engine ? resolveNativeLibrary({ engine, python }) : tryNativeLibrary(python) },
          async readInput() {
            const { readSelection } = await import("../../env/read_selection.ts");
            const source = isSuiteFile(reference) ? { suite: parseAbsolutePath(reference) } : { scene: reference };
            return { ...flags, selection: await readSelection({ ...source, secret, mjcf, seed: 0 }) };
          },
        });
      } catch (error) {
        // A broken pipe means that the client has exited, so there is no one to report to.
        const { message, status } = serializeError(error);
        Deno.exitCode = status;
        if (/Broken pipe/.test(message)) return;
        new FrameWriter((bytes) => Deno.stdout.writeSync(bytes)).write({ error: { message, status } });
      }
    });
}

/** Standard input does not end while a fork of the client holds the pipe, and a task that loops never reads it. */
function exitWithParent(): void {
  const parentId = Deno.ppid;
  setInterval(() => Deno.ppid === parentId || Deno.exit(), PARENT_POLL_MILLISECONDS);
}

function tryNativeLibrary(python: string | undefined): string | undefined {
  try {
    return resolveNativeLibrary({ engine: "native", python });
  } catch (error) {
    if (!(error instanceof RefusedError)) throw error;
  }
}

function isSuiteFile(path: string): boolean {
  if (!tryStat(path)?.isFile || /\.(xml|mjcf|urdf)$/i.test(path)) return false;
  const { value } = readJson(path, "the scene or suite");
  return isRecord(value) && "scene" in value && !("mjcf" in value);
}
