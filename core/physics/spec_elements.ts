import type { MjsElement, MjSpec } from "mujoco-js";
import { mujoco } from "./mujoco.ts";

/** Returns the elements of one kind in a parsed model, in the order of their ids in the compiled one. */
export function listSpecElements(
  spec: MjSpec,
  kind: "mjOBJ_ACTUATOR" | "mjOBJ_GEOM" | "mjOBJ_JOINT" | "mjOBJ_KEY",
): MjsElement[] {
  const elements: MjsElement[] = [];
  let element = mujoco.mjs_firstElement(spec, mujoco.mjtObj[kind]);
  for (; element; element = mujoco.mjs_nextElement(spec, element)) elements.push(element);
  return elements;
}
