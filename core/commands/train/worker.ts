import type { PluginInput } from "../../cli/run_with_plugin.ts";
import { isOutcomeInCategory } from "../../schema/outcomes.ts";
import { InputError, RefusedError } from "../../base/errors.ts";
import type { CommandContext } from "../../runtime/context.ts";
import { escapeControlCharacters, quoteShellArgument } from "../../base/escape.ts";
import { printLine, writeText } from "../../base/print.ts";
import { loadSinglePlugin } from "../../plugins/load_single_plugin.ts";
import { callPlugin, extendLimitsForCall } from "../../rollout/call_plugin.ts";

export interface TrainInput extends PluginInput {
  /** The plugin as it appears on the command line. */
  reference: string;
  /** The value of `--out`. */
  outputArgument: string;
  /** The absolute path of the policy file. */
  outputPath: string;
  seed: number;
}

export default async function train(input: TrainInput, { sandbox }: CommandContext): Promise<number> {
  const { location, settings, reference, outputArgument, outputPath, seed } = input;
  const plugin = await loadSinglePlugin(location, settings, sandbox.temporaryDirectory);
  const result = await callPlugin(
    sandbox.supervisor,
    plugin,
    extendLimitsForCall(settings),
    (call) => call("train", seed, plugin.params),
    (text) => writeText(Deno.stdout, escapeControlCharacters(text)),
  );
  const errorPrefix = `Cannot train ${plugin.name}`;
  if ("failure" in result) {
    const { outcome, reason } = result.failure;
    throw new (isOutcomeInCategory("harness", outcome) ? RefusedError : InputError)(`${errorPrefix}: ${reason}`);
  }
  const { value = null, error, missing } = result.value;
  if (missing) throw new InputError(`${errorPrefix}: it exports no function named train`);
  if (value === null) throw new InputError(`${errorPrefix}: ${error ?? "its train function returned nothing"}`);

  Deno.writeTextFileSync(outputPath, `${JSON.stringify(value, null, 2)}\n`, { createNew: true });
  const weightsParam = quoteShellArgument(`weights=${outputArgument}`);
  const runCommand = `armlock run ${quoteShellArgument(reference)} --param ${weightsParam} --scene two-link`;
  printLine(
    `\nWrote ${outputArgument}. A low loss does not imply a successful reach. To evaluate the policy:\n  ${runCommand}`,
  );
  return 0;
}
