import { dirname } from "node:path";
import { fileURLToPath } from "node:url";
import { INSTALLATION_DIRECTORY } from "../base/installation.ts";

/** The Deno permissions of a command's workers. They never have the env, sys, run or import permission. */
export interface Permissions {
  read: string[];
  write: string[];
  /** Addresses, as HOST:PORT. */
  net: string[];
  /** With `--engine native`, the library that each worker loads. It then revokes ffi, before it reads any input. */
  nativeLibrary?: string;
}

/** Returns the directories of Armlock and of the MuJoCo bindings, which workers read at run time. */
export function getInstallationPaths(): string[] {
  return [INSTALLATION_DIRECTORY, dirname(fileURLToPath(import.meta.resolve("mujoco-js")))];
}

export function toDenoPermissions({ read, write, net, nativeLibrary }: Permissions): Deno.PermissionOptionsObject {
  // An empty list would grant everything.
  const toGrant = (items: string[]): string[] | false => items.length > 0 && items;
  return {
    read: toGrant(read),
    write: toGrant(write),
    net: toGrant(net),
    env: false,
    sys: false,
    run: false,
    // Binding the library creates a callback, for which Deno does not accept a grant of one path.
    ffi: nativeLibrary !== undefined,
    import: false,
  };
}
