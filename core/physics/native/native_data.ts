import type { MjData, MjModel } from "mujoco-js";
import { RefusedError } from "../../base/errors.ts";
import type { Scenario } from "../../schema/scene_schema.ts";
import { saveModel } from "../compile_model.ts";
import { CONTACT_LAYOUT } from "../contact_list.ts";
import {
  type ContactList,
  type DataViews,
  type EngineData,
  type EngineFunction,
  type InputField,
  OUTPUT_FIELDS,
  type OutputField,
  type SphereQuery,
  STATE_FIELDS,
} from "../engine_data.ts";
import { mujoco } from "../mujoco.ts";
import { scaleModel } from "../scale_model.ts";
import { DATA_OFFSETS, MODEL_OFFSETS } from "./abi.ts";
import { getNativeLibrary } from "./library.ts";

const MAX_ERROR_LENGTH = 1024;
/** An `mjBatchConfig` for the caller's thread alone, with a persistent mjData. */
const BATCH_CONFIG = Int32Array.of(1, 1);

const STATE_COMPONENTS = {
  qpos: "mjSTATE_QPOS",
  qvel: "mjSTATE_QVEL",
  act: "mjSTATE_ACT",
  ctrl: "mjSTATE_CTRL",
  history: "mjSTATE_HISTORY",
  qacc_warmstart: "mjSTATE_WARMSTART",
  mocap_pos: "mjSTATE_MOCAP_POS",
  mocap_quat: "mjSTATE_MOCAP_QUAT",
  userdata: "mjSTATE_USERDATA",
  plugin_state: "mjSTATE_PLUGIN",
  plastic: "mjSTATE_PLASTIC",
  xfrc_applied: "mjSTATE_XFRC_APPLIED",
} as const satisfies Record<InputField, keyof typeof mujoco.mjtState>;

const POSE_FIELDS: OutputField[] = ["xpos", "xmat", "xquat", "geom_xpos"];
/** The fields that a `Simulation` reads after each function. No other field is copied out. */
const OUTPUTS_BY_FUNCTION: Record<EngineFunction, OutputField[]> = {
  mj_step: ["qacc", "qfrc_actuator", "actuator_force"],
  mj_forward: [...POSE_FIELDS, "sensordata"],
  mj_kinematics: POSE_FIELDS,
  mj_comPos: ["subtree_com"],
  mj_comVel: ["cvel"],
  mj_collision: [],
};

/** An array in MuJoCo's memory, and its copy in JavaScript. */
interface MirroredArray {
  address: bigint;
  values: Float64Array<ArrayBuffer>;
}

/**
 * `EngineData` on MuJoCo's shared library. `views` are copies, which each call synchronizes. The mjData belongs to an
 * `mjBatch` of one simulation, because `mjb_apply` returns the errors that would otherwise terminate the process. Models
 * are compiled and scaled by the WebAssembly build, so the library parses no XML, and both engines have the same numbers.
 */
export class NativeData implements EngineData {
  owner: object | undefined;
  readonly views: DataViews;
  readonly #library = getNativeLibrary();
  readonly #nominal: MjModel;
  readonly #modelAddresses = new Map<MjModel, bigint>();
  #selectedModel: MjModel | undefined;
  /** The data that `scaleModel` overwrites. */
  #scalingData: MjData | undefined;
  readonly #batch: Deno.PointerObject;
  readonly #dataAddress: bigint;
  /** The integration state, in the order of `mj_getState`, which begins with the time. */
  readonly #state: MirroredArray;
  readonly #warnings: MirroredArray;
  readonly #functions: Record<EngineFunction, { pointer: Deno.PointerValue; outputs: MirroredArray[] }>;
  readonly #contactAddresses: { count: bigint; structs: bigint };
  readonly #contactCount = new Int32Array(new ArrayBuffer(8));
  #contactBuffer = new Uint8Array(0);
  readonly #contacts: ContactList = { count: 0, memory: new DataView(this.#contactBuffer.buffer) };

  constructor(nominal: MjModel) {
    const library = this.#library;
    this.#nominal = nominal;
    const message = new Uint8Array(MAX_ERROR_LENGTH);
    const batch = library.mjb_makeBatch(this.#loadModel(nominal), 1, BATCH_CONFIG, message, message.length);
    if (!batch) throw new RefusedError(`The native engine cannot simulate the model: ${decodeString(message)}`);
    this.#batch = batch;
    this.#dataAddress = library.getDataAddress(batch);
    this.#state = createMirror(library.mjb_state(batch), library.mjb_nstate(batch));
    this.#warnings = createMirror(library.mjb_warning(batch), mujoco.mjtWarning.mjNWARNING.value);
    const inputs = mapValues(STATE_COMPONENTS, (component) => this.#getStateComponent(component));
    const outputs = this.#createOutputMirrors();
    this.#functions = mapValues(OUTPUTS_BY_FUNCTION, (fields, name) => ({
      pointer: library[name],
      outputs: fields.map((field) => outputs[field]).filter(({ values }) => values.length > 0),
    }));
    this.#contactAddresses = {
      count: this.#dataAddress + BigInt(DATA_OFFSETS.ncon),
      structs: this.#readPointer(this.#dataAddress, DATA_OFFSETS.contact),
    };
    this.views = {
      ...inputs,
      ...mapValues(outputs, ({ values }) => values),
      stateArrays: STATE_FIELDS.map((name) => inputs[name]).filter(({ length }) => length > 0),
      warnings: new Int32Array(this.#warnings.values.buffer),
    };
  }

  createScaledModel(scale: NonNullable<Scenario["scale"]>): MjModel {
    const model = scaleModel(this.#nominal, this.#scalingData ??= new mujoco.MjData(this.#nominal), scale);
    this.#loadModel(model);
    return model;
  }

  deleteScaledModel(model: MjModel): void {
    this.#selectModel(this.#nominal);
    this.#library.mj_deleteModel(this.#modelAddresses.get(model)!);
    this.#modelAddresses.delete(model);
    model.delete();
  }

  resetData(model: MjModel, keyframeId: number = -1): void {
    this.#selectModel(model);
    if (this.#library.mjb_reset(this.#batch, null, 0, Int32Array.of(keyframeId), 0) !== 0) throw this.#readError();
    this.#copyOut(this.#state);
    this.#copyOut(this.#warnings);
    for (const field of OUTPUT_FIELDS) this.views[field].fill(0);
  }

  setTime(time: number): void {
    this.#state.values[0] = time;
  }

  runFunction(name: EngineFunction, model: MjModel): void {
    const { pointer, outputs } = this.#functions[name];
    this.#selectModel(model);
    this.#copyIn(this.#state);
    this.#copyIn(this.#warnings);
    if (this.#library.mjb_apply(this.#batch, null, 0, pointer, null, 1) !== 0) throw this.#readError();
    this.#copyOut(this.#state);
    this.#copyOut(this.#warnings);
    for (let i = 0; i < outputs.length; i++) this.#copyOut(outputs[i]);
  }

  readContacts(): ContactList {
    this.#library.readMemory(this.#contactCount, this.#contactAddresses.count, 1);
    const byteLength = (this.#contacts.count = this.#contactCount[0]) * CONTACT_LAYOUT.size;
    if (byteLength > this.#contactBuffer.length) {
      this.#contactBuffer = new Uint8Array(2 * byteLength);
      this.#contacts.memory = new DataView(this.#contactBuffer.buffer);
    }
    if (byteLength > 0) this.#library.readMemory(this.#contactBuffer, this.#contactAddresses.structs, byteLength / 8);
    return this.#contacts;
  }

  computeSphereDistance(model: MjModel, { geomId, sphereId, center, radius, maxDistance }: SphereQuery): number {
    const modelAddress = this.#modelAddresses.get(model)!;
    const offset = BigInt(3 * 8 * sphereId);
    const { writeMemory, mj_geomDistance } = this.#library;
    writeMemory(this.#readPointer(this.#dataAddress, DATA_OFFSETS.geom_xpos) + offset, Float64Array.from(center), 3);
    writeMemory(this.#readPointer(modelAddress, MODEL_OFFSETS.geom_size) + offset, Float64Array.of(radius), 1);
    return mj_geomDistance(modelAddress, this.#dataAddress, geomId, sphereId, maxDistance, null);
  }

  [Symbol.dispose](): void {
    this.#library.mjb_deleteBatch(this.#batch);
    for (const address of this.#modelAddresses.values()) this.#library.mj_deleteModel(address);
    this.#scalingData?.delete();
  }

  #loadModel(model: MjModel): bigint {
    const bytes = saveModel(model) as Uint8Array<ArrayBuffer>;
    const address = this.#library.mj_loadModelBuffer(bytes, BigInt(bytes.length));
    if (address === 0n) throw new RefusedError("The native engine cannot load the compiled model: use --engine wasm");
    this.#modelAddresses.set(model, address);
    return address;
  }

  #selectModel(model: MjModel): void {
    if (model === this.#selectedModel) return;
    this.#selectedModel = model;
    this.#library.mjb_setModels(this.#batch, BigUint64Array.of(this.#modelAddresses.get(model)!));
  }

  #getStateComponent(component: typeof STATE_COMPONENTS[InputField]): Float64Array {
    const size = new Int32Array(1);
    const address = this.#library.mjb_stateComponent(this.#batch, mujoco.mjtState[component].value, size);
    const start = Number(address - this.#state.address) / 8;
    return this.#state.values.subarray(start, start + size[0]);
  }

  #createOutputMirrors(): Record<OutputField, MirroredArray> {
    const { nv, nbody, ngeom, nsensordata, nout } = this.#nominal;
    const lengths: Record<OutputField, number> = {
      qacc: nv,
      xpos: 3 * nbody,
      xmat: 9 * nbody,
      xquat: 4 * nbody,
      geom_xpos: 3 * ngeom,
      cvel: 6 * nbody,
      subtree_com: 3 * nbody,
      sensordata: nsensordata,
      qfrc_actuator: nv,
      actuator_force: nout,
    };
    return mapValues(
      lengths,
      (length, field) => createMirror(this.#readPointer(this.#dataAddress, DATA_OFFSETS[field]), length),
    );
  }

  #copyIn({ address, values }: MirroredArray): void {
    this.#library.writeMemory(address, values, values.length);
  }

  #copyOut({ address, values }: MirroredArray): void {
    this.#library.readMemory(values, address, values.length);
  }

  #readPointer(structAddress: bigint, offset: number): bigint {
    const pointer = new BigUint64Array(1);
    this.#library.readMemory(pointer, structAddress + BigInt(offset), 1);
    return pointer[0];
  }

  #readError(): Error {
    const message = new Uint8Array(MAX_ERROR_LENGTH);
    this.#library.mju_strncpy(message, this.#library.mjb_error(this.#batch, 0), message.length);
    return new Error(decodeString(message));
  }
}

function createMirror(address: bigint, length: number): MirroredArray {
  // With an explicit buffer, even a short array is stored outside V8's heap, where a fast call can address it.
  return { address, values: new Float64Array(new ArrayBuffer(8 * length)) };
}

function mapValues<Key extends string, Value, Result>(
  record: Record<Key, Value>,
  transform: (value: Value, key: Key) => Result,
): Record<Key, Result> {
  const entries = (Object.keys(record) as Key[]).map((key) => [key, transform(record[key], key)]);
  return Object.fromEntries(entries);
}

function decodeString(bytes: Uint8Array): string {
  return new TextDecoder().decode(bytes.subarray(0, bytes.indexOf(0)));
}
