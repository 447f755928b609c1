import type { Receipt } from "../../schema/receipt.ts";
import type { Chunk } from "../chunk.ts";
import type { EpisodeDetail, ScenarioDescription, SceneDescription } from "../report_data.ts";

/** Coordinates of this magnitude come from a diverged simulation, and are not rendered. */
const MAX_COORDINATE = 1e4;

/**
 * One controller's episode. Frame k is the state after k steps: frame 0 is the initial state, and trace row k leads to
 * frame k + 1.
 */
export class Recording {
  readonly detail: EpisodeDetail | undefined;
  /** The time of each frame [s]. */
  readonly times: number[];
  readonly #columns = new Map<string, Float32Array[]>();

  constructor(
    readonly scene: SceneDescription,
    readonly scenario: ScenarioDescription,
    readonly label: string,
    readonly receipt: Receipt | undefined,
    chunk: Chunk<EpisodeDetail> | undefined,
  ) {
    this.detail = chunk?.value;
    let offset = 0;
    for (const { name, size = 1 } of chunk?.value.columns ?? []) {
      this.#columns.set(name, chunk!.arrays.slice(offset, offset += size));
    }
    this.times = [0, ...Array.from(this.getColumn("time")[0] ?? [], (time) => Number(time.toPrecision(7)))];
  }

  get lastFrame(): number {
    return this.times.length - 1;
  }

  /** Returns one array, indexed by row, for each component of the column. It returns none for an unknown name. */
  getColumn(name: string): Float32Array[] {
    return this.#columns.get(name) ?? [];
  }

  /** Returns the last frame at or before `time`. */
  findFrame(time: number): number {
    return Math.max(0, this.times.findLastIndex((frameTime) => frameTime <= time));
  }

  isTerminalFrame(frame: number): boolean {
    return frame === this.receipt?.steps;
  }

  /** Returns the whole model's `qpos` in `frame`, or in the last frame before the simulation diverged. */
  getQpos(frame: number): number[] {
    const qpos = [...this.scenario.start.qpos];
    if (frame === 0) return qpos;
    this.getColumn("position").forEach((values, joint) => qpos[this.scene.qposAddresses[joint]] = values[frame - 1]);
    this.getColumn("qpos").forEach((values, address) => qpos[address] = values[frame - 1]);
    return qpos.every(isRenderable) ? qpos : this.getQpos(this.#findRenderableFrameBefore(frame));
  }

  /** Returns a custom task's `target` in `frame`. The trace records it later, by the scenario's observation delay. */
  getTarget(frame: number): number[] | undefined {
    const components = this.getColumn("observed.task.target");
    if (components.length !== 3 || this.scenario.goal.space === "joints") return;
    const row = this.findFrame(this.times[frame] + this.scenario.delay + 1e-6);
    // With a delay, the episode ends before the last frames are observed.
    return row <= this.lastFrame - Number(this.scenario.delay > 0) && this.lastFrame > 0
      ? components.map((values) => values[Math.min(row, this.lastFrame - 1)])
      : undefined;
  }

  #findRenderableFrameBefore(endFrame: number): number {
    const components = [...this.getColumn("position"), ...this.getColumn("qpos")];
    let frame = endFrame - 1;
    while (frame > 0 && !components.every((values) => isRenderable(values[frame - 1]))) frame--;
    return frame;
  }
}

function isRenderable(coordinate: number): boolean {
  return Math.abs(coordinate) < MAX_COORDINATE;
}
