import { InputError } from "../../base/errors.ts";
import { sha256 } from "../../base/hash.ts";
import { type ToolRequest, type TranscriptEntry, transcriptSchema } from "../../llm/transcript.ts";
import type { StoredRun } from "../../records/stored_run.ts";
import type { TranscriptItem } from "../report_data.ts";

type ItemContent = Omit<TranscriptItem, "step">;

/**
 * Converts a language model's transcript to the items that the viewer displays.
 *
 * @throws InputError if the file does not have the receipt's hash.
 */
export function readTranscript(
  run: StoredRun,
  { file, sha256: expectedHash }: { file: string; sha256: string },
): TranscriptItem[] {
  if (sha256(run.readFile(file)) !== expectedHash) {
    throw new InputError(`${file} is not the transcript that its receipt describes`);
  }
  return run.readJson(file, transcriptSchema).entries
    .flatMap((entry) => convertEntry(entry).map((item) => ({ ...item, step: entry.step })));
}

function convertEntry(entry: TranscriptEntry): ItemContent[] {
  switch (entry.type) {
    case "prompt":
      return [
        { kind: "collapsed", title: "System prompt", text: entry.system },
        { kind: "collapsed", title: "Tools", text: JSON.stringify(entry.tools) },
      ];
    case "message":
      return [{ kind: "message", title: entry.from === "core" ? "Correction" : "From the plugin", text: entry.text }];
    case "error":
      return [{ kind: "rejected", title: `Request failed: ${entry.status ?? "no response"}`, text: entry.text }];
    case "control":
      return [{ kind: "message", title: `Server health check ${entry.passed ? "passed" : "failed"}`, text: "" }];
    case "reply": {
      const { thinking, content, requests, doneReason, outputTokens, seconds } = entry;
      const annotations = [`${entry.estimated ? "~" : ""}${outputTokens} tokens`, `${seconds.toFixed(1)} s`];
      if (doneReason !== "stop") annotations.push("truncated");
      if (requests.length === 0) annotations.push("no tool call");
      return [
        ...thinking ? [{ kind: "collapsed", title: "Thinking", text: thinking } as const] : [],
        { kind: "reply", title: `Reply: ${annotations.join(", ")}`, text: content },
        ...requests.map(convertToolRequest),
      ];
    }
  }
}

function convertToolRequest({ tool, arguments: rawArguments, verdict, admitted, reason }: ToolRequest): ItemContent {
  const [rawCall, validatedCall] = [rawArguments, admitted ?? rawArguments]
    .map((value) => `${tool} ${JSON.stringify(value) ?? ""}`);
  return {
    kind: verdict === "admitted" ? "admitted" : "rejected",
    title: { "admitted": "Admitted", "rejected": "Rejected", "not-run": "Not run" }[verdict] +
      (reason ? `: ${reason}` : ""),
    text: rawCall === validatedCall ? rawCall : `${rawCall}\nas ${validatedCall}`,
  };
}
