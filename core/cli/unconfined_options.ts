// The options of `run`, `check` and `dev` that remove the sandbox, for debugging one's own code.
import { type Command, Option } from "commander";
import { InputError } from "../base/errors.ts";
import type { GuestOptions } from "../runtime/run_restricted_command.ts";
import { createIntegerParser } from "./option_parsers.ts";

const DEFAULT_INSPECTOR_PORT = 9229;
/** The largest value of `--log-limit` [MB]. A log is kept in memory until its episode ends. */
const MAX_LOG_LIMIT = 256;

export interface UnconfinedFlags {
  unconfined?: boolean;
  inspect?: boolean;
  inspectPort?: number;
}

export function addUnconfinedOptions(command: Command): Command {
  return command
    .optionsGroup("Debugging your own code:")
    .addOption(
      new Option("--unconfined", "no sandbox and no limits, so that debuggers work; implies one episode at a time")
        .implies({ jobs: 1, logLimit: MAX_LOG_LIMIT }).conflicts("verify"),
    )
    .option("--inspect", "with --unconfined, make each TypeScript episode wait for a debugger")
    .addOption(
      new Option("--inspect-port <PORT>", `like --inspect, on a port other than ${DEFAULT_INSPECTOR_PORT}`)
        .argParser(createIntegerParser(0, 65_535)).implies({ inspect: true }),
    );
}

/** Returns the `guests` of a command's definition. */
export function toGuestOptions(
  { python, unconfined, inspect, inspectPort = DEFAULT_INSPECTOR_PORT }: UnconfinedFlags & { python?: string },
): GuestOptions {
  if (inspect && !unconfined) throw new InputError("--inspect needs --unconfined: a debugger cannot enter the sandbox");
  return { python, unconfined, inspectorPort: inspect ? inspectPort : undefined };
}
