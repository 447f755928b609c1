import { join } from "node:path";
import { type Command, InvalidArgumentError } from "commander";
import { findProgram } from "../../../sandbox/confinement/find_program.ts";
import type { VerifyInput } from "./worker.ts";
import { getDefaultPython, inspectInstallation } from "../../../sandbox/supervisor/python_installation.ts";
import { INSTALLATION_DIRECTORY } from "../../base/installation.ts";
import { InputError, RefusedError } from "../../base/errors.ts";
import { formatSuggestion } from "../../base/suggest.ts";
import { runRestrictedCommand } from "../../runtime/run_restricted_command.ts";
import { type Guarantee, GUARANTEES, type Subject } from "../../isolation/findings.ts";
import type { FixtureRequest } from "../../isolation/probe_fixtures.ts";
import type { ModelOptions, ToolCheckResult } from "./tool_isolation.ts";
import { addModelOptions } from "../../cli/llm_options.ts";
import { parsePythonPath } from "../../cli/plugin_options.ts";

const ALL_GUARANTEES = Object.keys(GUARANTEES) as Guarantee[];
const EXAMPLES = `
Examples:
  armlock verify
  armlock verify --only tools --llm qwen3:4b-instruct
  ARMLOCK_KERNEL=bubblewrap armlock verify --only read,network`;

interface VerifyOptions extends ModelOptions {
  python?: string | false;
  only?: Guarantee[];
  json: boolean;
}

export default function define(command: Command): void {
  command
    .description("show, on this machine, that isolation holds")
    .option(
      "--python <PATH>",
      `the interpreter to probe, or its environment (default: ${getDefaultPython()}, if any)`,
      parsePythonPath,
    )
    .option("--no-python", "do not probe Python")
    .option("--only <NAMES>", `a comma-separated subset of ${ALL_GUARANTEES.join(", ")}`, parseGuarantees)
    .option("--json", "print one JSON value", false);
  addModelOptions(command)
    .addHelpText("after", EXAMPLES)
    .action(async (options: VerifyOptions) => void (Deno.exitCode = await runVerify(options)));
}

async function runVerify(options: VerifyOptions): Promise<number> {
  const { only: guarantees = ALL_GUARANTEES, json } = options;
  if (options.llm && !guarantees.includes("tools")) throw new InputError('--llm is for "tools", which --only excludes');
  const { ProbeFixtures } = await import("../../isolation/probe_fixtures.ts");
  const { runProbesInThisThread } = await import("../../isolation/run_access_probes.ts");
  using fixtures = new ProbeFixtures();
  // The scripted model runs concurrently with the probes. A real model runs first, so that a wrong name fails early.
  const toolResults = guarantees.includes("tools") ? checkTools(options) : Promise.resolve([]);
  if (options.llm) await toolResults;
  return await runRestrictedCommand<VerifyInput>({
    workerUrl: new URL("worker.ts", import.meta.url),
    permissions: {},
    guests: { controls: true, python: options.python || undefined },
    handleRequest: (request: FixtureRequest | "tools") =>
      request === "tools" ? toolResults : fixtures.handleRequest(request),
    async readInput(host) {
      const pythonSkipReason = getPythonSkipReason(options, host!.backend !== undefined);
      const subjects: Subject[] = pythonSkipReason ? ["deno", "core"] : ["deno", "python", "core"];
      const groups = await fixtures.createGroups(host!, subjects, ({ guarantee }) => guarantees.includes(guarantee));
      const coreControlReplies = await runProbesInThisThread(
        groups.find(({ subject, configuration }) => subject === "core" && configuration === "control")!,
      );
      const notes = pythonSkipReason ? [`Python was not probed: ${pythonSkipReason}.`] : [];
      if (options.only) notes.push(`Only these were probed: ${guarantees.join(", ")}.`);
      return { guarantees, groups, coreControlReplies, notes, json };
    },
  }).finally(() => toolResults);
}

async function checkTools(options: VerifyOptions): Promise<ToolCheckResult[]> {
  const { checkToolIsolation } = await import("./tool_isolation.ts");
  try {
    return await checkToolIsolation(options);
  } catch (error) {
    if (options.llm || !(error instanceof RefusedError)) throw error;
    return [{ check: "A scripted model can be run", mode: "scripted", verdict: "fails", evidence: error.message }];
  }
}

function getPythonSkipReason({ python }: VerifyOptions, hasKernelLayer: boolean): string | undefined {
  if (python !== undefined) return python ? undefined : "--no-python is set";
  if (!hasKernelLayer) return "without a kernel layer, Python plugins are refused";
  const interpreter = getDefaultPython();
  if (!interpreter.includes("/") && !findProgram(interpreter)) return `there is no ${interpreter} on PATH`;
  try {
    inspectInstallation(interpreter, join(INSTALLATION_DIRECTORY, "sandbox/guests/python/installation.py"));
  } catch (error) {
    // Python plugins are blocked on this interpreter, so it has no isolation to show.
    return (error as Error).message;
  }
}

function parseGuarantees(text: string): Guarantee[] {
  return text.split(",").map((name) => {
    const guarantee = ALL_GUARANTEES.find((each) => each === name.trim());
    if (!guarantee) {
      throw new InvalidArgumentError(`There is no guarantee "${name}". ${formatSuggestion(name, ALL_GUARANTEES)}`);
    }
    return guarantee;
  });
}
