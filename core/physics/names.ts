// Looks up the elements of a compiled model by name.
import type { MjModel } from "mujoco-js";
import { createInputError, type JsonLocation } from "../base/json_document.ts";
import { formatSuggestion } from "../base/suggest.ts";
import { mujoco } from "./mujoco.ts";

/** For each kind of element, its `mjtObj` member and the field of MjModel that counts it. */
const ELEMENT_KINDS = {
  body: ["mjOBJ_BODY", "nbody"],
  joint: ["mjOBJ_JOINT", "njnt"],
  site: ["mjOBJ_SITE", "nsite"],
  actuator: ["mjOBJ_ACTUATOR", "nactuator"],
  sensor: ["mjOBJ_SENSOR", "nsensor"],
  keyframe: ["mjOBJ_KEY", "nkey"],
} as const;

type ElementKind = keyof typeof ELEMENT_KINDS;

/** Returns the names of all elements of one kind, indexed by id. An unnamed element has "". */
export function getElementNames(model: MjModel, kind: ElementKind): string[] {
  const [objectType, countField] = ELEMENT_KINDS[kind];
  const { value } = mujoco.mjtObj[objectType];
  return Array.from({ length: model[countField] }, (_, id) => {
    // For an unnamed element, the bindings dereference the null pointer and return arbitrary text.
    const name = mujoco.mj_id2name(model, value, id);
    return mujoco.mj_name2id(model, value, name) === id ? name : "";
  });
}

/** @throws If no element has this name. The error lists the valid names, and is an input error if it has a `location`. */
export function getElementId(model: MjModel, kind: ElementKind, name: string, location?: JsonLocation): number {
  const id = mujoco.mj_name2id(model, mujoco.mjtObj[ELEMENT_KINDS[kind][0]].value, name);
  if (id >= 0) return id;
  const suggestion = formatSuggestion(name, getElementNames(model, kind).filter(Boolean));
  throw createLookupError(`the model has no ${kind} "${name}". ${suggestion}`, location);
}

/** @throws If no body has this name, or the body has no free joint. */
export function getFreeBodyId(model: MjModel, name: string, location?: JsonLocation): number {
  const bodyId = getElementId(model, "body", name, location);
  if (model.jnt_type[model.body_jntadr[bodyId]] === mujoco.mjtJoint.mjJNT_FREE.value) return bodyId;
  throw createLookupError(`the body "${name}" has no free joint, so it cannot be used as a movable object`, location);
}

/** Returns the ids of the hinge and slide joints. */
export function getScalarJointIds(model: MjModel): number[] {
  const { mjJNT_HINGE, mjJNT_SLIDE } = mujoco.mjtJoint;
  return [...model.jnt_type].flatMap((type, id) =>
    type === mjJNT_HINGE.value || type === mjJNT_SLIDE.value ? [id] : []
  );
}

function createLookupError(message: string, location?: JsonLocation): Error {
  return location ? createInputError(location, message) : new Error(message);
}
