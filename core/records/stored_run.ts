// Reads a run directory. The directory is untrusted: nothing in it is executed, and no path in it may lead outside it.
import { Buffer } from "node:buffer";
import { join, sep } from "node:path";
import * as v from "valibot";
import { InputError } from "../base/errors.ts";
import { readInputFile, tryStat } from "../base/file_system.ts";
import { sha256 } from "../base/hash.ts";
import { getRootLocation, parseJson } from "../base/json_document.ts";
import { decodeNpy, type NumericTable } from "../base/npy.ts";
import { integer, parseWithSchema, positive } from "../base/schema.ts";
import { hashScene, type SceneSource } from "../env/read_scene.ts";
import type { Receipt } from "../schema/receipt.ts";
import { receiptSchema } from "../schema/receipt_schema.ts";
import { RUN_FORMAT_VERSION, type RunRecord, runRecordSchema } from "../schema/run_record.ts";
import { type Scenario, storedScenarioSchema } from "../schema/scene_schema.ts";
import { listEpisodeFiles } from "./episode_files.ts";
import { convertLineEndings, convertSceneLineEndings, LINE_ENDINGS } from "./line_endings.ts";
import { resolveRunDirectory } from "./resolve_run_directory.ts";
import { migrateFormat1Receipt, migrateFormat1Record } from "./migration.ts";

const MAX_FILE_BYTES = 1 << 30;
const MAX_LINE_BYTES = 1 << 20;
const CHUNK_BYTES = 1 << 16;
const TASK_FILE = "scene/task.ts.txt";

const formatSchema = v.looseObject({ format: v.pipe(integer, positive) });
const modelIndexSchema = v.object({ main: v.string(), files: v.record(v.string(), v.string()) });

/** A run directory of any supported format. Its record and receipts are returned in the current format. */
export class StoredRun {
  /** An absolute path without symbolic links. */
  readonly directory: string;
  /** The format version of the files on disk. `record.format` is always the current version. */
  readonly storedFormat: number;
  readonly record: RunRecord;

  /** @throws {InputError} If `directory` has no valid run.json, or has a newer format than this version supports. */
  constructor(directory: string) {
    this.directory = resolveRunDirectory(directory);
    const document = parseJson(join(directory, "run.json"), this.readFile("run.json"));
    const location = getRootLocation(document);
    const rawRecord = parseWithSchema(formatSchema, document.value, location);
    this.storedFormat = rawRecord.format;
    if (this.storedFormat > RUN_FORMAT_VERSION) {
      throw new InputError(
        `Cannot open ${directory}: it has run directory format ${this.storedFormat}, and this version of Armlock ` +
          `reads formats 1 to ${RUN_FORMAT_VERSION}. Upgrade Armlock`,
      );
    }
    const migratedRecord = this.storedFormat === 1 ? migrateFormat1Record(rawRecord) : rawRecord;
    this.record = parseWithSchema(runRecordSchema, migratedRecord, location);
  }

  hasFile(relativePath: string): boolean {
    return tryStat(join(this.directory, relativePath)) !== undefined;
  }

  /** Reads a file. A transcript's line endings are converted to LF, which it had when it was hashed. */
  readFile(relativePath: string): Uint8Array {
    const bytes = readInputFile(this.#resolveFilePath(relativePath), "the run's file", MAX_FILE_BYTES);
    return relativePath.startsWith("transcripts/") ? convertLineEndings(bytes, "\n") : bytes;
  }

  /** Reads a JSON file that Armlock wrote, and validates it against `schema`. */
  readJson<Schema extends v.GenericSchema>(relativePath: string, schema: Schema): v.InferOutput<Schema> {
    return this.#parseJson(schema, new TextDecoder().decode(this.readFile(relativePath)), relativePath);
  }

  /**
   * Yields the receipts in the order in which they were written. A killed process or a power failure can leave corrupt
   * lines, so `skipCorruptLines` defaults to true for an incomplete run.
   */
  *readReceipts({ skipCorruptLines = !this.record.complete }: { skipCorruptLines?: boolean } = {}): Generator<Receipt> {
    let lineNumber = 0;
    for (const line of readLines(this.#resolveFilePath("episodes.jsonl"))) {
      lineNumber++;
      if (line.trim() === "") continue;
      try {
        const receipt = this.#parseJson(receiptSchema, line, `episodes.jsonl:${lineNumber}`);
        yield this.storedFormat === 1 ? migrateFormat1Receipt(receipt) : receipt;
      } catch (error) {
        if (!skipCorruptLines) throw error;
      }
    }
  }

  readScenarios(): Scenario[] {
    return this.readJson("scenarios.json", v.array(storedScenarioSchema));
  }

  /** Returns the scene without `taskCode`, because a custom task is never executed from a run directory. */
  readScene(): SceneSource {
    return { ...this.readSceneWithTaskCode(), taskCode: undefined };
  }

  /**
   * Returns the scene with its `taskCode` and with the line endings that it had when it was hashed. Use the result only
   * to hash or copy the scene: building it would execute untrusted code.
   */
  readSceneWithTaskCode(): SceneSource {
    const { main, files } = this.readJson("scene/model.json", modelIndexSchema);
    const modelFiles = Object.entries(files).map((
      [path, fileName],
    ) => [path, this.readFile(`scene/model/${fileName}`)]);
    const source = {
      name: this.record.scene.name,
      builtIn: this.record.scene.builtIn,
      document: parseJson(join(this.directory, "scene/scene.json"), this.readFile("scene/scene.json")),
      model: { origin: join(this.directory, "scene/model"), main, files: Object.fromEntries(modelFiles) },
      taskCode: this.hasFile(TASK_FILE) ? new TextDecoder().decode(this.readFile(TASK_FILE)) : undefined,
    };
    return this.#restoreLineEndings(source) ?? source;
  }

  /** Yields a message if `scene` or scenarios.json does not have its hash in run.json. JSON whitespace is ignored. */
  *findAlteredInputs(scene?: SceneSource): Generator<string> {
    if (scene && !this.#restoreLineEndings(scene)) yield "scene/ does not have the hash in run.json";
    const scenarios = this.readJson("scenarios.json", v.array(v.unknown()));
    const expected = this.record.scenarios;
    if (scenarios.length !== expected.count || sha256(JSON.stringify(scenarios)) !== expected.sha256) {
      yield "scenarios.json does not have the hash and the count in run.json";
    }
  }

  readTrace({ trace: { file } }: Receipt): NumericTable {
    const table = decodeNpy(this.readFile(file));
    if (!table) throw new InputError(`${join(this.directory, file)} is truncated, or is not a trace`);
    return table;
  }

  /** Returns whether all files of `receipt` exist, and its trace and transcript have their recorded hashes. */
  hasIntactFiles(receipt: Receipt): boolean {
    const { trace, transcript } = receipt;
    const paths = listEpisodeFiles(receipt);
    return paths.every((path) => this.hasFile(path)) && sha256(this.readFile(paths[0])) === trace.sha256 &&
      (!transcript || sha256(this.readFile(paths.at(-1)!)) === transcript.sha256);
  }

  /** Returns `source` with the line endings that give it the recorded hash, or undefined if none do. */
  #restoreLineEndings(source: SceneSource): SceneSource | undefined {
    const hasRecordedHash = (candidate: SceneSource): boolean => hashScene(candidate) === this.record.scene.sha256;
    if (hasRecordedHash(source)) return source;
    return LINE_ENDINGS.values().map((lineEnding) => convertSceneLineEndings(source, lineEnding)).find(hasRecordedHash);
  }

  #resolveFilePath(relativePath: string): string {
    const path = join(this.directory, relativePath);
    if (!tryStat(path)?.isFile) throw new InputError(`The run directory ${this.directory} lacks ${relativePath}`);
    if (!Deno.realPathSync(path).startsWith(this.directory + sep)) {
      throw new InputError(`${relativePath} leads out of the run directory ${this.directory}`);
    }
    return path;
  }

  /** `location` is the relative path, with an optional line number, that an error message names. */
  #parseJson<Schema extends v.GenericSchema>(schema: Schema, text: string, location: string): v.InferOutput<Schema> {
    try {
      return v.parse(schema, JSON.parse(text), { abortEarly: true });
    } catch (error) {
      const keyPrefix = v.isValiError(error) ? `${v.getDotPath(error.issues[0])}: ` : "";
      throw new InputError(
        `${join(this.directory, location)} is truncated or corrupt: ${keyPrefix}${(error as Error).message}`,
      );
    }
  }
}

/** Yields the lines of a file with their line endings, in constant memory. */
function* readLines(path: string): Generator<string> {
  using file = Deno.openSync(path);
  const chunk = new Uint8Array(CHUNK_BYTES);
  const decoder = new TextDecoder();
  let buffer = Buffer.alloc(0);
  for (let byteCount; (byteCount = file.readSync(chunk)) !== null;) {
    buffer = Buffer.concat([buffer, chunk.subarray(0, byteCount)]);
    for (let lineEnd; (lineEnd = buffer.indexOf(0x0a) + 1) > 0; buffer = buffer.subarray(lineEnd)) {
      yield decoder.decode(buffer.subarray(0, lineEnd));
    }
    if (buffer.length > MAX_LINE_BYTES) throw new InputError(`${path} is corrupt: it has a line longer than 1 MB`);
  }
  if (buffer.length > 0) yield decoder.decode(buffer);
}
