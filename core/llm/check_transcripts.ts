// Finds contradictions between a run's transcripts and its other records.
import { isDeepStrictEqual } from "node:util";
import { sha256 } from "../base/hash.ts";
import { getEpisodeFilePath } from "../records/episode_files.ts";
import { getLlmRecord, getPreparationPaths } from "../records/model_records.ts";
import type { StoredRun } from "../records/stored_run.ts";
import type { Receipt } from "../schema/receipt.ts";
import { transcriptSchema } from "./transcript.ts";
import { countRequests, hashPrompt, hashPrompts, measureTraffic } from "./write_transcript.ts";

/** Yields a message for each part of run.json's `llm` records that the rest of run.json contradicts. */
export function* checkLlmRecord({ record }: StoredRun): Generator<string> {
  const { settings } = record;
  const claims = [{ llm: record.llm, variant: undefined }, ...record.plugins.filter(({ grants }) => grants.llm)];
  for (const { llm = record.llm, variant } of claims) {
    if (!llm) continue;
    const { model = settings.llm, contract = settings.contract } = variant?.overrides ?? {};
    if (llm.model !== model) yield `run.json names two models: ${llm.model} and ${model}`;
    if (llm.contract !== contract) yield `run.json names two contracts: ${llm.contract} and ${contract}`;
    if (typeof llm.template === "string" && sha256(llm.template) !== llm.templateSha256) {
      yield "run.json: llm.template does not have the hash llm.templateSha256";
    }
  }
}

/** Yields a message for each value of `receipt` or of run.json that the receipt's transcript contradicts. */
export function checkTranscript(run: StoredRun, receipt: Receipt): Generator<string> {
  return compareWithTranscript(run, receipt, getEpisodeFilePath("transcripts", receipt.plugin, receipt.scenario));
}

/** Like `checkTranscript`, for each plugin whose `prepare` had the model. It also checks the hashes of their files. */
export function* checkPreparations(run: StoredRun): Generator<string> {
  for (const { name: plugin, preparation } of run.record.plugins) {
    if (!preparation) continue;
    const messages = [
      ...compareWithTranscript(run, { plugin, ...preparation }, getPreparationPaths(plugin).transcript),
    ];
    for (
      const { file, sha256: expectedHash } of [preparation.transcript, preparation.result].filter((each) => !!each)
    ) {
      if (sha256(run.readFile(file)) !== expectedHash) messages.push(`${file} does not have the hash in run.json`);
    }
    yield* messages.map((text) => `${plugin} in prepare: ${text}`);
  }
}

function* compareWithTranscript(
  run: StoredRun,
  receipt: Pick<Receipt, "plugin" | "llm" | "transcript">,
  path: string,
): Generator<string> {
  if (!receipt.transcript) {
    if (Object.values(receipt.llm ?? {}).some((count) => count > 0)) yield "it has model requests, but no transcript";
    return;
  }
  if (receipt.transcript.file !== path) return yield `${receipt.transcript.file} is another episode's transcript`;
  const { model, contract, entries, spent } = run.readJson(path, transcriptSchema);
  const llm = getLlmRecord(run.record, receipt.plugin);
  const { traffic } = receipt.transcript;
  const prompts = entries.filter((entry) => entry.type === "prompt");
  const comparisons = [
    ["the model in run.json", llm?.model, model],
    ["the contract in run.json", llm?.contract, contract],
    ["llm in the receipt", receipt.llm, countRequests(entries)],
    ["tokens in the receipt", receipt.transcript.tokens, spent.tokens],
    ["traffic in the receipt", traffic, traffic && measureTraffic(entries)],
    // Format 1 hashed only the first conversation, and `merge` keeps such receipts.
    [
      "promptSha256 in the receipt",
      receipt.transcript.promptSha256,
      run.record.access ? hashPrompts(entries) : prompts[0]?.sha256,
    ],
    ...prompts.map((prompt) => ["the hash of a prompt", prompt.sha256, hashPrompt(prompt)]),
  ];
  for (const [label, recorded, expected] of comparisons) {
    if (isDeepStrictEqual(recorded, expected)) continue;
    yield `${label} is ${JSON.stringify(recorded)}, but its transcript gives ${JSON.stringify(expected)}`;
  }
}
