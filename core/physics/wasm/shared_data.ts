import type { MjData, MjModel } from "mujoco-js";
import type { Scenario } from "../../schema/scene_schema.ts";
import {
  type ContactList,
  type DataViews,
  type EngineData,
  type EngineFunction,
  OUTPUT_FIELDS,
  type SphereQuery,
  STATE_FIELDS,
} from "../engine_data.ts";
import { mujoco } from "../mujoco.ts";
import { scaleModel } from "../scale_model.ts";

const VIEW_FIELDS = [...STATE_FIELDS, ...OUTPUT_FIELDS, "xfrc_applied"] as const;

/** The contacts are at the start of the arena. */
type WasmViews = DataViews & { arena: DataView; time: Float64Array };

/** `EngineData` on MuJoCo's WebAssembly build, whose memory `views` address directly. */
export class SharedMjData implements EngineData {
  readonly data: MjData;
  owner: object | undefined;
  readonly #nominal: MjModel;
  #views: WasmViews;

  constructor(model: MjModel) {
    this.#nominal = model;
    this.data = new mujoco.MjData(model);
    this.#views = this.#createViews();
  }

  /**
   * Views are cached because creating one is slow. Growth of the WebAssembly heap detaches them, so do not keep the
   * result across a MuJoCo call.
   */
  get views(): WasmViews {
    return this.#views.qpos.length > 0 ? this.#views : this.#views = this.#createViews();
  }

  createScaledModel(scale: NonNullable<Scenario["scale"]>): MjModel {
    return scaleModel(this.#nominal, this.data, scale);
  }

  deleteScaledModel(model: MjModel): void {
    model.delete();
  }

  resetData(model: MjModel, keyframeId?: number): void {
    if (keyframeId === undefined) mujoco.mj_resetData(model, this.data);
    else mujoco.mj_resetDataKeyframe(model, this.data, keyframeId);
  }

  setTime(time: number): void {
    this.views.time[0] = time;
  }

  runFunction(name: EngineFunction, model: MjModel): void {
    mujoco[name](model, this.data);
  }

  readContacts(): ContactList {
    return { count: this.data.ncon, memory: this.views.arena };
  }

  computeSphereDistance(model: MjModel, { geomId, sphereId, center, radius, maxDistance }: SphereQuery): number {
    this.views.geom_xpos.set(center, 3 * sphereId);
    model.geom_size[3 * sphereId] = radius;
    return mujoco.mj_geomDistance(model, this.data, geomId, sphereId, maxDistance, null);
  }

  [Symbol.dispose](): void {
    this.data.delete();
  }

  #createViews(): WasmViews {
    const views = Object.fromEntries(VIEW_FIELDS.map((name) => [name, this.data[name]]));
    const stateArrays = STATE_FIELDS.map((name) => views[name]).filter((view) => view.length > 0);
    // The bindings' `warning` returns copies, which is too slow for every step. In the struct, it follows this field.
    const { buffer, byteOffset, byteLength } = this.data.solver_fwdinv;
    const warnings = new Int32Array(buffer, byteOffset + byteLength, 2 * mujoco.mjtWarning.mjNWARNING.value);
    const arena: Uint8Array = this.data.arena;
    return {
      ...views,
      stateArrays,
      warnings,
      // The bindings' setter is slow too. In the struct, `time` precedes `energy`.
      time: new Float64Array(buffer, this.data.energy.byteOffset - 8, 1),
      arena: new DataView(buffer, arena.byteOffset, arena.length),
    } as WasmViews;
  }
}
