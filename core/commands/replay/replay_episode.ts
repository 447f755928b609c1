import { type Column, createColumnReader, getRowCount, getRowWidth, type NumericTable } from "../../base/npy.ts";
import type { EpisodeListener, StepEvent } from "../../env/episode_listener.ts";
import type { TraceFormat } from "../../env/trace.ts";
import type { VectorEnvironment } from "../../env/vector_environment.ts";
import { SIGNAL_PREFIX } from "../../rollout/signals.ts";
import { isOutcomeInCategory, type Termination } from "../../schema/outcomes.ts";
import type { Receipt } from "../../schema/receipt.ts";
import type { EpisodeResult } from "../../schema/episode_result.ts";
import type { Scenario } from "../../schema/scene_schema.ts";
import { describeDifference } from "./describe_difference.ts";
import { measureDifference } from "./tolerance.ts";

const SLOTS = [0];
/** The columns that format 1 does not have. A trace has either all of them or none. */
const FORMAT_2_COLUMNS = /^observed\.(base\.|ballJoints\.|objects\..*\.(velocity|angularVelocity)$)/s;

export interface RecordedEpisode {
  scenario: Scenario;
  receipt: Receipt;
  trace: NumericTable;
  /** False if another release made the receipt, because that release may word its `reason` differently, and have fewer metrics. */
  isCurrentVersion: boolean;
}

interface ComparisonOptions {
  /** The largest `measureDifference` that is not a mismatch. */
  tolerance: number;
  /** Is called with the index of each row that matches, before the next observation is computed. */
  afterRow?(row: number): void;
}

export interface EpisodeComparison {
  /** Describes the first mismatch with the trace or the receipt. */
  problem?: string;
  /** Whether the problem is a step in which the replay finds other contacts than the trace records. */
  hasOtherContacts?: boolean;
  /** The largest difference in the trace that is within the tolerance. */
  maxDifference: number;
}

/** Simulates the recorded actions in slot 0. Returns a description of the first number that is not exactly as recorded. */
export function replayEpisode(
  environment: VectorEnvironment,
  format: TraceFormat,
  recorded: RecordedEpisode,
): string | undefined {
  return compareEpisode(environment, format, recorded, { tolerance: 0 }).problem;
}

/** Simulates the recorded actions in slot 0, and compares the result with the trace and the receipt. */
export function compareEpisode(
  environment: VectorEnvironment,
  format: TraceFormat,
  recorded: RecordedEpisode,
  options: ComparisonOptions,
): EpisodeComparison {
  const { trace } = recorded;
  // Format 1 has no merged columns.
  const isMerged = trace.columns.some(({ name }) => /^observed\.(sensors|objects|ballJoints|task)$/.test(name));
  const columns = isMerged ? format.columns : format.unmergedColumns;
  const isRecorded = ({ name }: Column): boolean =>
    !FORMAT_2_COLUMNS.test(name) || trace.columns.some((column) => FORMAT_2_COLUMNS.test(column.name));
  const expectedColumns = columns.filter(isRecorded);
  const simulatedColumns = trace.columns.filter(({ name }, i) =>
    i < expectedColumns.length || !name.startsWith(SIGNAL_PREFIX)
  );
  if (describeDifference(simulatedColumns, expectedColumns)) {
    return { problem: "its trace does not have this scene's columns", maxDifference: 0 };
  }
  const valueIndices = columns.flatMap((column) => Array(column.size ?? 1).fill(isRecorded(column)))
    .flatMap((isValueRecorded, i) => isValueRecorded ? [i] : []);
  const checker = new ReplayChecker(format, recorded, valueIndices, options);
  const problem = findFirstMismatch(environment, recorded, checker);
  return { problem, hasOtherContacts: checker.hasOtherContacts, maxDifference: checker.maxDifference };
}

function findFirstMismatch(
  environment: VectorEnvironment,
  { scenario, receipt, trace }: RecordedEpisode,
  checker: ReplayChecker,
): string | undefined {
  const getRequestedAction = createColumnReader(trace, "requested");
  const rowCount = getRowCount(trace);
  const episode = environment.reset(0, scenario, [checker]);
  for (let row = 0; row < rowCount; row++) {
    if (episode.termination) {
      return `step ${row + 1}: the trace continues, but the episode has ended in ${episode.termination.outcome}`;
    }
    environment.step(SLOTS, getRequestedAction(row));
    if (episode.stepCount === row) return `step ${row + 1}: the recorded action is not finite`;
    if (checker.traceMismatch) return checker.traceMismatch;
  }
  if (!episode.termination && isOutcomeInCategory("task", receipt.outcome)) {
    return `step ${rowCount}: the outcome is recorded as "${receipt.outcome}", but the episode has not ended`;
  }
  // The actions cannot confirm an outcome that the plugin or the harness caused, only the state in which it occurred.
  episode.terminate({ outcome: receipt.outcome, reason: receipt.reason });
  return checker.receiptMismatch;
}

/** Compares each step with its recorded row, and the end of the episode with the receipt. */
class ReplayChecker implements EpisodeListener {
  traceMismatch: string | undefined;
  receiptMismatch: string | undefined;
  hasOtherContacts = false;
  maxDifference = 0;
  readonly #row: Float64Array;
  readonly #recordedRowWidth: number;
  #stepCount = 0;

  /** `valueIndices` has the index in a row of `format` of each recorded value. */
  constructor(
    readonly format: TraceFormat,
    readonly recorded: RecordedEpisode,
    readonly valueIndices: number[],
    readonly options: ComparisonOptions,
  ) {
    this.#row = new Float64Array(format.rowWidth);
    this.#recordedRowWidth = getRowWidth(recorded.trace.columns);
  }

  onStep(event: StepEvent): void {
    const row = this.#row;
    const { values } = this.recorded.trace;
    const offset = this.#stepCount++ * this.#recordedRowWidth;
    this.format.writeRow(event, row, 0);
    const { tolerance, afterRow } = this.options;
    // The digest is the last column. It only explains a mismatch, because a contact that exerts no force may differ.
    const { contactDigest } = event.state;
    const valueCount = this.valueIndices.length - (contactDigest?.length ?? 0);
    for (let recordedIndex = 0; recordedIndex < valueCount; recordedIndex++) {
      const i = this.valueIndices[recordedIndex];
      const recordedValue = values[offset + recordedIndex];
      if (recordedValue === row[i]) continue;
      const difference = measureDifference(recordedValue, row[i]);
      if (difference <= tolerance) {
        this.maxDifference = Math.max(this.maxDifference, difference);
        continue;
      }
      // Contacts cannot explain the observation and the action, which precede the step.
      const isResult = i >= this.format.observationSize + 2 * this.format.actionSize;
      const contacts = contactDigest && isResult &&
        describeContactDifference(values.subarray(offset + valueCount), contactDigest, tolerance);
      const label = getValueLabel(this.format.unmergedColumns, i);
      this.hasOtherContacts = Boolean(contacts);
      this.traceMismatch = `step ${this.#stepCount}: ${contacts ? `${contacts}, and ` : ""}` +
        `${label} is recorded as ${recordedValue}, but the replay gives ${row[i]}`;
      return;
    }
    afterRow?.(this.#stepCount - 1);
  }

  onEnd({ outcome, reason, details }: Termination, result: EpisodeResult): void {
    const { receipt, isCurrentVersion } = this.recorded;
    const metrics = Object.entries(result.metrics).filter(([name]) => isCurrentVersion || name in receipt.metrics);
    const replayed = {
      outcome,
      ...isCurrentVersion && { reason },
      details,
      ...result.steps > 0 && { stage: "control" },
      ...result,
      metrics: Object.fromEntries(metrics),
    };
    const recorded = Object.fromEntries(Object.keys(replayed).map((key) => [key, receipt[key as keyof Receipt]]));
    const difference = describeDifference(recorded, replayed, "", this.options.tolerance);
    this.receiptMismatch = difference && `step ${result.steps}, the last: ${difference}`;
  }
}

/** Each argument begins with a `contactDigest`. Returns undefined if they agree. */
function describeContactDifference(
  recorded: Float64Array,
  replayed: Float64Array,
  tolerance: number,
): string | undefined {
  if (recorded[0] === replayed[0] && measureDifference(recorded[1], replayed[1]) <= tolerance) return;
  const counts = recorded[0] === replayed[0] ? "at other points" : `${recorded[0]} recorded, ${replayed[0]} replayed`;
  return `the engines find different contacts (${counts})`;
}

/** Returns the name of the value at `index` of a row, such as "position[1]". */
function getValueLabel(columns: Column[], index: number): string {
  return columns.flatMap(({ name, size }) =>
    size !== undefined ? Array.from({ length: size }, (_, i) => `${name}[${i}]`) : name
  )[index];
}
