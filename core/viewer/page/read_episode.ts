import { basename } from "node:path";
import { InputError } from "../../base/errors.ts";
import { sha256 } from "../../base/hash.ts";
import { encodeNpy, getRowCount, getRowWidth, type NumericTable } from "../../base/npy.ts";
import type { StoredRun } from "../../records/stored_run.ts";
import type { Receipt } from "../../schema/receipt.ts";
import type { Chunk } from "../chunk.ts";
import type { EpisodeDetail, RunGroup } from "../report_data.ts";
import { readTranscript } from "./read_transcript.ts";

/** The number of characters that are kept at each end of a long log or message. */
const TRUNCATED_END_LENGTH = 20_000;

/** Reads an episode's trace, log and transcript. A missing or damaged file adds to `errors` and is omitted. */
export function readEpisode(
  run: StoredRun,
  receipt: Receipt,
  group: Pick<RunGroup, "scene" | "scenarios">,
): Chunk<EpisodeDetail> {
  const errors: string[] = [];
  function tryRead<T>(readFile: () => T): T | undefined {
    try {
      return readFile();
    } catch (error) {
      if (!(error instanceof InputError || error instanceof Deno.errors.NotCapable)) throw error;
      errors.push(error.message.replaceAll(run.directory, () => basename(run.directory)));
    }
  }
  const trace = tryRead(() => readTrace(run, receipt, group));
  const { log, transcript } = receipt;
  return {
    value: {
      columns: trace?.columns ?? [],
      log: log && tryRead(() => truncateMiddle(new TextDecoder().decode(run.readFile(log)), log)),
      transcript: transcript && tryRead(() => readTranscript(run, transcript))
        ?.map((item) => ({ ...item, text: truncateMiddle(item.text, transcript.file) })),
      errors,
    },
    arrays: trace ? toColumnArrays(trace) : [],
  };
}

/** @throws InputError unless the trace has the columns that the viewer reads, and the receipt's row count and hash. */
function readTrace(
  run: StoredRun,
  receipt: Receipt,
  { scene: { robot }, scenarios }: Pick<RunGroup, "scene" | "scenarios">,
): NumericTable {
  const table = run.readTrace(receipt);
  const [jointCount, actuatorCount] = [robot.joints.length, robot.actuators.length];
  const qposSize = scenarios[0].start.qpos.length;
  const expectedSizes = {
    ...{ "observed.position": jointCount, "observed.velocity": jointCount, position: jointCount, velocity: jointCount },
    ...{ requested: actuatorCount, applied: actuatorCount, time: 1, error: 1, accepted: 1, held: 1 },
    ...qposSize > jointCount && { qpos: qposSize },
  };
  const hasColumns = Object.entries(expectedSizes).every(([expectedName, expectedSize]) =>
    table.columns.some(({ name, size = 1 }) => name === expectedName && size === expectedSize)
  );
  if (hasColumns && getRowCount(table) === receipt.steps && sha256(...encodeNpy(table)) === receipt.trace.sha256) {
    return table;
  }
  throw new InputError(`${receipt.trace.file} is not the trace that its receipt describes`);
}

/** Transposes the row-major table into one float32 array for each scalar of a row. */
function toColumnArrays(table: NumericTable): Float32Array[] {
  const [rowCount, rowWidth] = [getRowCount(table), getRowWidth(table.columns)];
  return Array.from({ length: rowWidth }, (_, column) => {
    const values = new Float32Array(rowCount);
    for (let row = 0; row < rowCount; row++) values[row] = table.values[row * rowWidth + column];
    return values;
  });
}

function truncateMiddle(text: string, fileName: string): string {
  const omittedCount = text.length - 2 * TRUNCATED_END_LENGTH;
  if (omittedCount <= 0) return text;
  const marker = `[… ${omittedCount} more characters in ${fileName} …]`;
  return `${text.slice(0, TRUNCATED_END_LENGTH)}\n${marker}\n${text.slice(-TRUNCATED_END_LENGTH)}`;
}
