import type { MjModel, MjSpec } from "mujoco-js";
import { dirname, resolve } from "node:path/posix";
import { InputError } from "../base/errors.ts";
import type { SceneDefinition } from "../schema/scene_schema.ts";
import { explainModelError } from "./explain_model_error.ts";
import type { ModelFiles } from "./model_files.ts";
import { mujoco } from "./mujoco.ts";
import { getElementNames, getScalarJointIds } from "./names.ts";
import { type ActuatorReplacement, applyActuatorReplacement, planActuatorReplacement } from "./replace_actuators.ts";
import { tryCompileWithoutVisualGeoms } from "./visual_geoms.ts";

/** The name of a sphere geom with collisions disabled. It is moved to each obstacle for MuJoCo's distance query. */
export const OBSTACLE_GEOM = "armlock/obstacle";

/** The model's directory in MuJoCo's in-memory file system. It is nested so that paths can begin with up to 12 "..". */
const MODEL_DIRECTORY = `/model${"/_".repeat(12)}`;
const UNUSED_CONTACT_BIT = 1 << 30;
/** The name of the custom text in which a compiled model stores its `ModelEdits`. */
const EDITS_TEXT = "armlock/edits";
/** A smaller `<size memory>` is raised to MuJoCo's default. Unused parts of the arena occupy no physical memory. */
const MIN_ARENA_BYTES = 13 << 20;

/** The keys of a scene that change its model. */
export interface ModelSettings extends Pick<SceneDefinition, "actions" | "joints"> {
  /** The value of `actions` if the model has no actuators. */
  fallbackActions?: SceneDefinition["actions"];
}

/** What a guest must do to the model's files to compile the same model. */
export interface ModelEdits {
  discardsVisualGeoms: boolean;
  actuators?: ActuatorReplacement;
}

/** Compiles the model for simulation. */
export function compileModel(source: ModelFiles, settings: ModelSettings = {}): MjModel {
  const model = compileWithActions(settings, (actuators) => {
    const compileVariant = <T>(discardsVisualGeoms: boolean, compileSpec: (spec: MjSpec) => T): T =>
      parseAndCompile(source, (spec) => {
        if (actuators) applyActuatorReplacement(spec, actuators);
        addObstacleGeom(spec);
        const text = mujoco.mjs_addText(spec)!;
        mujoco.mjs_setName(text.element, EDITS_TEXT);
        text.data = JSON.stringify({ discardsVisualGeoms, actuators } satisfies ModelEdits);
        return compileSpec(spec);
      });
    return compileVariant(true, tryCompileWithoutVisualGeoms) ?? compileVariant(false, mujoco.mj_compile);
  });
  if (model.nv === 0 || model.nu === 0) {
    const remedy = model.nv > 0 ? '. To put one on each joint, set "actions" to "torque" or "position"' : "";
    throw new InputError(`The model ${source.origin} needs at least one joint, and one actuator${remedy}`);
  }
  model.narena = Math.max(model.narena, MIN_ARENA_BYTES);
  model.geom_contype[mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_GEOM.value, OBSTACLE_GEOM)] = 0;
  using options = model.opt;
  if (!(options.timestep > 0)) throw new InputError(`The model ${source.origin} needs a timestep above 0`);
  // MuJoCo's automatic reset would hide divergence, and a sleeping body has state that a `Simulation` does not save.
  options.disableflags |= mujoco.mjtDisableBit.mjDSBL_AUTORESET.value;
  options.enableflags &= ~mujoco.mjtEnableBit.mjENBL_SLEEP.value;
  return model;
}

/** Compiles the model with its visual geoms. If that fails, as with a missing visual mesh, uses `compileModel`. */
export function compileDisplayModel(source: ModelFiles, settings: ModelSettings = {}): MjModel {
  try {
    return compileWithActions(settings, (actuators) =>
      parseAndCompile(source, (spec) => {
        if (actuators) applyActuatorReplacement(spec, actuators);
        return mujoco.mj_compile(spec);
      }));
  } catch {
    return compileModel(source, settings);
  }
}

/** Serializes a model in MuJoCo's binary format (MJB), which other threads and guests load without compiling. */
export function saveModel(model: MjModel): Uint8Array {
  mujoco.mj_saveModel(model, "/saved.mjb", null);
  const bytes = mujoco.FS.readFile("/saved.mjb");
  mujoco.FS.unlink("/saved.mjb");
  return bytes;
}

/** `model` must be the result of `compileModel`. */
export function getModelEdits(model: MjModel): ModelEdits {
  const id = mujoco.mj_name2id(model, mujoco.mjtObj.mjOBJ_TEXT.value, EDITS_TEXT);
  const [address, size] = [model.text_adr[id], model.text_size[id]];
  return JSON.parse(new TextDecoder().decode(model.text_data.slice(address, address + size - 1)));
}

/** With `actions`, compiles twice, because the new actuators depend on the inertias and limits of the compiled model. */
function compileWithActions(
  { actions, joints, fallbackActions }: ModelSettings,
  compile: (actuators?: ActuatorReplacement) => MjModel,
): MjModel {
  const model = compile();
  const kind = actions ?? (model.nu === 0 ? fallbackActions : undefined);
  if (!kind) return model;
  using original = model;
  const scalarJointIds = getScalarJointIds(original);
  const names = getElementNames(original, "joint");
  // `describeRobot` reports an invalid name, with its location.
  const jointIds = joints?.map((name) => names.indexOf(name)).filter((id) => scalarJointIds.includes(id));
  return compile(planActuatorReplacement(original, kind, jointIds ?? scalarJointIds));
}

function addObstacleGeom(spec: MjSpec): void {
  const obstacleGeom = mujoco.mjs_addGeom(mujoco.mjs_findBody(spec, "world")!, mujoco.mjs_getSpecDefault(spec)!)!;
  mujoco.mjs_setName(obstacleGeom.element, OBSTACLE_GEOM);
  // A geom without a contact bit would be discarded as visual. `compileModel` clears the bit afterwards.
  Object.assign(obstacleGeom, { type: mujoco.mjtGeom.mjGEOM_SPHERE, contype: UNUSED_CONTACT_BIT, conaffinity: 0 });
  Object.assign(obstacleGeom, { meshname: "", material: "" });
  // Rangefinder sensors ignore geoms whose alpha is 0.
  obstacleGeom.rgba.fill(0);
  obstacleGeom.fromto.fill(NaN);
  obstacleGeom.size.set([1e-3, 0, 0]);
}

/** Copies the model's files to MuJoCo's in-memory file system, parses the main file, and calls `compileSpec`. */
function parseAndCompile<T>(source: ModelFiles, compileSpec: (spec: MjSpec) => T): T {
  const { FS } = mujoco;
  const loadFile = <Result>(key: string, compileSpec: (spec: MjSpec) => Result): Result => {
    using spec = mujoco.parseXMLString(new TextDecoder().decode(source.files[key]));
    return compileSpec(spec);
  };
  using cleanup = new DisposableStack();
  try {
    for (const [key, bytes] of Object.entries(source.files)) {
      const path = resolve(MODEL_DIRECTORY, key);
      FS.mkdirTree(dirname(path), 0o777);
      FS.writeFile(path, bytes, { canOwn: true });
      cleanup.defer(() => FS.analyzePath(path, false).exists && FS.unlink(path));
    }
    FS.chdir(MODEL_DIRECTORY);
    return loadFile(source.main, compileSpec);
  } catch (error) {
    throw new InputError(
      `Cannot load the model ${explainModelError(error, source, (key) => loadFile(key, mujoco.mj_compile))}`,
    );
  }
}
