import { type Backend, BACKENDS, findBackend } from "../../sandbox/confinement/confine.ts";
import { InputError } from "../base/errors.ts";

/**
 * Returns the back end that ARMLOCK_KERNEL names, without testing it, or else the first one that works on this system.
 * No value of the variable disables the kernel layer.
 */
export function chooseBackend(): Backend | undefined {
  const name = Deno.env.get("ARMLOCK_KERNEL");
  if (!name) return findBackend();
  const backend = BACKENDS.find((candidate) => candidate === name);
  if (!backend) throw new InputError(`ARMLOCK_KERNEL is "${name}": expected ${BACKENDS.join(" or ")}, or nothing`);
  return backend;
}
