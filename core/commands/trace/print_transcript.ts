import { InputError } from "../../base/errors.ts";
import { escapeToSingleLine } from "../../base/escape.ts";
import { printLine } from "../../base/print.ts";
import type { StoredRun } from "../../records/stored_run.ts";
import type { Receipt } from "../../schema/receipt.ts";
import { readTranscript } from "../../viewer/page/read_transcript.ts";

/** Prints the conversation of the plugin's `prepare`, if it had one, and then the episode's. Returns the exit status. */
export function printTranscript(run: StoredRun, { plugin, scenario, outcome, reason, transcript }: Receipt): number {
  const { preparation } = run.record.plugins.find(({ name }) => name === plugin)!;
  const items = [
    ...preparation?.transcript
      ? readTranscript(run, preparation.transcript).map((item) => ({ ...item, step: null }))
      : [],
    ...transcript ? readTranscript(run, transcript) : [],
  ];
  if (items.length === 0) {
    throw new InputError(escapeToSingleLine(`${plugin} in ${scenario} had no conversation with a language model`));
  }
  printLine(escapeToSingleLine(`${plugin} in ${scenario}: ${outcome}. ${reason}`));
  for (const { step, title, text } of items) {
    printLine(`\n[${step === null ? "prepare" : `step ${step}`}] ${escapeToSingleLine(title)}`);
    // Untrusted text is indented, so it cannot pass for a title.
    if (text !== "") printLine(text.replace(/^/gm, "  "));
  }
  return 0;
}
