// The loop of `dev`. A try is one run of the plugin, and a new one starts whenever the content of an input changes.
import { serializeError } from "../../base/errors.ts";
import { escapeToSingleLine } from "../../base/escape.ts";
import { printDiagnostic, printLine } from "../../base/print.ts";
import type { CommandContext } from "../../runtime/context.ts";
import type { LiveState } from "../../viewer/live/live_state.ts";
import type { DevInput } from "./messages.ts";
import { readTryInputs } from "./try_inputs.ts";
import { TryRunner, type TryStatus } from "./try_runner.ts";

/** The inputs changed during a try. */
class TryCancelledError extends Error {}

/** Runs until the process is interrupted. It throws only if the first try cannot start, as after a usage error. */
export default async function runAtEachSave(
  { pluginName, changeCount }: DevInput,
  context: CommandContext,
): Promise<never> {
  const runner = new TryRunner(context);
  let tryNumber = 0;
  let state: LiveState | undefined;
  /** The key of the inputs of the last finished try, or the message of the error that prevented a try. */
  let finishedKey: string | undefined;

  const publish = (status: TryStatus): void => {
    // While a try has nothing to show yet, the page keeps what it has.
    const report = status.report ?? (status.isRunning ? state?.report : undefined);
    state = { ...status, pluginName, tryNumber, report };
    context.requestMainThread({ type: "publish", state });
    if (status.isRunning) return;
    printLine(`Try ${tryNumber}: ${status.summary}`);
    for (const { message } of status.errors) printLine(`  ${escapeToSingleLine(message)}`);
  };

  async function runTryIfChanged(checkedCount: number): Promise<void> {
    using inputs = await readTryInputs(context);
    if (inputs.key === finishedKey) return;
    finishedKey = undefined;
    inputs.plugin.diagnostics.forEach(printDiagnostic);
    // An editor's swap file also counts as a change, and must not cancel a try.
    const cancelIfChanged = async (): Promise<void> => {
      checkedCount = Atomics.load(changeCount, 0);
      using latestInputs = await readTryInputs(context).catch(() => undefined);
      if (latestInputs?.key !== inputs.key) throw new TryCancelledError();
    };
    const status = await runner.runTry(++tryNumber, inputs, {
      onProgress: publish,
      checkForCancellation: () => Atomics.load(changeCount, 0) === checkedCount ? undefined : cancelIfChanged(),
    });
    finishedKey = inputs.key;
    publish(status);
  }

  while (true) {
    const [startCount, previousTryNumber] = [Atomics.load(changeCount, 0), tryNumber];
    try {
      await runTryIfChanged(startCount);
    } catch (error) {
      if (!state) throw error;
      const { message } = serializeError(error);
      if (error instanceof TryCancelledError) printLine(`Try ${tryNumber}: cancelled by a later save.`);
      else if (message !== finishedKey) {
        [finishedKey, tryNumber] = [message, previousTryNumber + 1];
        const errors = [{ message, scenarios: [] }];
        publish({ isRunning: false, summary: "It could not run.", errors, report: runner.buildReport() });
      }
    }
    await context.requestMainThread({ type: "wait-for-change", changeCount: startCount });
  }
}
