import { type Column, getHeaderSize, getRowWidth, type NumericTable } from "../base/npy.ts";
import { copyValues } from "../physics/copy_values.ts";
import { getThreadEngine } from "../physics/native/library.ts";
import type { Engine } from "../schema/engine.ts";
import type { Scene } from "./build_scene.ts";
import type { EpisodeListener, StepEvent } from "./episode_listener.ts";

const INITIAL_ROW_CAPACITY = 640;
/** `np.load` refuses a header of more than 10,000 bytes, and a plugin's signals can add about 2,000. */
const MAX_HEADER_BYTES = 8000;
/** The groups of columns that become one column each, in this order, until the header is short enough. */
const MERGEABLE_GROUPS = ["observed.sensors", "observed.objects", "observed.ballJoints", "observed.task"];

/** Defines the rows of a scene's traces, one for each control step. docs/records.md describes each column. */
export class TraceFormat {
  readonly columns: Column[];
  /** The same row with a column for every field, even if the trace is so wide that `columns` merges some. */
  readonly unmergedColumns: Column[];
  readonly rowWidth: number;
  readonly observationSize: number;
  readonly actionSize: number;
  /** `nq + nv` if the model has coordinates other than the robot's joints, and otherwise 0. */
  readonly #generalizedStateSize: number;

  constructor({ robot, model: { nq, nv }, observation }: Scene, readonly engine: Engine = getThreadEngine()) {
    const jointCount = robot.joints.length;
    const generalizedColumns = nq > jointCount ? [{ name: "qpos", size: nq }, { name: "qvel", size: nv }] : [];
    this.observationSize = observation.size;
    this.actionSize = robot.actuators.length;
    this.#generalizedStateSize = getRowWidth(generalizedColumns);
    this.unmergedColumns = [
      ...observation.fields.map(({ path, size }) => ({ name: ["observed", ...path].join("."), size })),
      { name: "requested", size: this.actionSize },
      { name: "applied", size: this.actionSize },
      { name: "time" },
      { name: "position", size: jointCount },
      { name: "velocity", size: jointCount },
      ...generalizedColumns,
      { name: "error" },
      { name: "accepted" },
      { name: "held" },
      ...engine === "native" ? [{ name: "contacts", size: 2 }] : [],
    ];
    this.columns = MERGEABLE_GROUPS.reduce(
      (columns, group) => getHeaderSize(columns) > MAX_HEADER_BYTES ? mergeColumns(columns, group) : columns,
      this.unmergedColumns,
    );
    this.rowWidth = getRowWidth(this.columns);
  }

  /** Writes the row for `event`, from index `offset` of `output`. */
  writeRow(event: StepEvent, output: Float64Array, offset: number): void {
    const { state, verdict } = event;
    offset = appendValues(event.observation, output, offset);
    offset = appendValues(event.requestedAction, output, offset);
    offset = appendValues(event.appliedAction, output, offset);
    output[offset++] = state.time;
    offset = appendValues(state.jointPositions, output, offset);
    offset = appendValues(state.jointVelocities, output, offset);
    if (this.#generalizedStateSize > 0) state.readGeneralizedState(output, offset);
    offset += this.#generalizedStateSize;
    output[offset++] = verdict.error;
    output[offset++] = verdict.accepted ? 1 : 0;
    output[offset++] = event.heldTime;
    if (this.engine === "native") appendValues(state.contactDigest!, output, offset);
  }
}

/** Records the trace of one episode in memory. The next step invalidates every array that it has returned. */
export class TraceRecorder implements EpisodeListener, Disposable {
  rowCount = 0;
  #values: Float64Array<ArrayBuffer>;

  constructor(readonly format: TraceFormat) {
    this.#values = new Float64Array(INITIAL_ROW_CAPACITY * format.rowWidth);
  }

  onStep(event: StepEvent): void {
    const offset = this.rowCount++ * this.format.rowWidth;
    if (offset === this.#values.length) {
      this.#values = new Float64Array(this.#values.buffer.transfer(2 * this.#values.byteLength));
    }
    this.format.writeRow(event, this.#values, offset);
  }

  /** Returns the observation from which the action of the zero-based control step `step` was computed. */
  getObservation(step: number): Float64Array {
    const offset = step * this.format.rowWidth;
    return this.#values.subarray(offset, offset + this.format.observationSize);
  }

  /** Returns the action of the zero-based control step `step`, before clipping. */
  getRequestedAction(step: number): Float64Array {
    const offset = step * this.format.rowWidth + this.format.observationSize;
    return this.#values.subarray(offset, offset + this.format.actionSize);
  }

  get table(): NumericTable {
    return { columns: this.format.columns, values: this.#values.subarray(0, this.rowCount * this.format.rowWidth) };
  }

  /** Frees the rows immediately. If garbage collection freed them, a long run would hold hundreds of megabytes. */
  [Symbol.dispose](): void {
    this.#values.buffer.transfer(0);
  }
}

/** Copies `values` to index `offset` of `output`, and returns the index after them. */
function appendValues(values: Float64Array, output: Float64Array, offset: number): number {
  return copyValues(values, 0, values.length, output, offset);
}

/** Replaces the columns whose names begin with `group`, which are adjacent, by one column of that name. */
function mergeColumns(columns: Column[], group: string): Column[] {
  const members = columns.filter(({ name }) => name.startsWith(`${group}.`));
  if (members.length === 0) return columns;
  return columns.toSpliced(columns.indexOf(members[0]), members.length, { name: group, size: getRowWidth(members) });
}
