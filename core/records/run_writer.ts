import { basename, join } from "node:path";
import { InputError } from "../base/errors.ts";
import { writeAll } from "../base/print.ts";
import type { SceneSource } from "../env/read_scene.ts";
import type { Receipt } from "../schema/receipt.ts";
import type { RunRecord } from "../schema/run_record.ts";
import type { Scenario } from "../schema/scene_schema.ts";
import { summarizeAccess } from "./access_files.ts";
import { toSafeFileName } from "./episode_files.ts";
import { formatShard, getShard, PendingEpisodes } from "./pending_episodes.ts";
import { StoredRun } from "./stored_run.ts";
import { SummaryAccumulator } from "./summary.ts";
import { formatSweepCsv, SWEEP_FILE } from "./sweep_table.ts";

/**
 * Writes a run directory, except for the traces, logs and transcripts. The run can be resumed after an interruption at
 * any point.
 */
export class RunWriter {
  readonly summary: SummaryAccumulator;
  readonly pendingEpisodes: PendingEpisodes;
  readonly #receiptsFile: Deno.FsFile;

  /** `initialReceipts` replace the content of episodes.jsonl. Their files must already be in `directory`. */
  constructor(
    readonly directory: string,
    readonly record: RunRecord,
    scene: SceneSource,
    scenarios: Scenario[],
    initialReceipts: Iterable<Receipt> = [],
  ) {
    this.pendingEpisodes = new PendingEpisodes(record, scenarios);
    this.summary = new SummaryAccumulator(this.pendingEpisodes.pluginNames);
    this.#writeRecord();
    writeScene(join(directory, "scene"), scene);
    Deno.writeTextFileSync(join(directory, "scenarios.json"), JSON.stringify(scenarios));
    const receiptsPath = join(directory, "episodes.jsonl");
    this.#receiptsFile = Deno.createSync(`${receiptsPath}.new`);
    for (const receipt of initialReceipts) this.appendReceipt(receipt);
    if (this.summary.results.some(({ attempted }) => attempted > 0)) this.#receiptsFile.syncSync();
    Deno.renameSync(`${receiptsPath}.new`, receiptsPath);
  }

  /** Call this after the episode's files are written. Each line is a single write, so a kill leaves no partial line. */
  appendReceipt(receipt: Receipt): void {
    if (this.pendingEpisodes.markCompleted(receipt) === undefined) {
      throw new InputError(
        `Cannot append receipt (plugin "${receipt.plugin}", scenario "${receipt.scenario}"): ` +
          `it is a duplicate or is not in shard ${formatShard(getShard(this.record))}`,
      );
    }
    writeAll(this.#receiptsFile, new TextEncoder().encode(`${JSON.stringify(receipt)}\n`));
    this.summary.addReceipt(receipt);
  }

  /** Adds the summary to `record` and marks the run complete. Call this after every other file is written. */
  markComplete(): void {
    this.record.access &&= summarizeAccess(new StoredRun(this.directory));
    Object.assign(this.record, { complete: true, finished: new Date().toISOString(), summary: this.summary.results });
    if (this.record.sweep) Deno.writeTextFileSync(join(this.directory, SWEEP_FILE), formatSweepCsv(this.record));
    this.#writeRecord();
  }

  [Symbol.dispose](): void {
    this.#receiptsFile.close();
  }

  #writeRecord(): void {
    const path = join(this.directory, "run.json");
    Deno.writeTextFileSync(`${path}.new`, `${JSON.stringify(this.record, null, 2)}\n`);
    Deno.renameSync(`${path}.new`, path);
  }
}

/**
 * Writes the files that are needed to simulate the scene on another machine. A model can refer to files outside its
 * directory, so they get flat file names and model.json maps the original paths to those names.
 */
function writeScene(directory: string, { document, model, taskCode }: SceneSource): void {
  Deno.mkdirSync(join(directory, "model"), { recursive: true });
  const indexEntries = Object.entries(model.files).map(([path, bytes], index) => {
    const fileName = `${index}-${toSafeFileName(basename(path))}`;
    Deno.writeFileSync(join(directory, "model", fileName), bytes);
    return [path, fileName];
  });
  const modelIndex = { main: model.main, files: Object.fromEntries(indexEntries) };
  Deno.writeTextFileSync(join(directory, "model.json"), JSON.stringify(modelIndex, null, 2));
  Deno.writeTextFileSync(join(directory, "scene.json"), document.text);
  if (taskCode !== undefined) Deno.writeTextFileSync(join(directory, "task.ts.txt"), taskCode);
}
