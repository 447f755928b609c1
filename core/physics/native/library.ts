// This thread's binding to MuJoCo's shared library. Only `openNativeLibrary` needs the ffi permission: no pointer is
// ever dereferenced in JavaScript, and MuJoCo's own `mju_copy` moves all values in and out.
import { RefusedError } from "../../base/errors.ts";
import type { Engine } from "../../schema/engine.ts";
import { LOG_CONFIG_SIZE, NATIVE_MUJOCO_VERSION } from "./abi.ts";

/** A function of MuJoCo that is only passed to `mjb_apply`. */
const FUNCTION_ADDRESS = { type: "pointer" } as const;

// An address in MuJoCo's memory is a "usize", so that an offset can be added to it.
const SYMBOLS = {
  readMemory: { name: "mju_copy", parameters: ["buffer", "usize", "i32"], result: "void" },
  writeMemory: { name: "mju_copy", parameters: ["usize", "buffer", "i32"], result: "void" },
  mj_version: { parameters: [], result: "i32" },
  mju_setLogConfig: { parameters: [{ struct: Array<"i32">(LOG_CONFIG_SIZE / 4).fill("i32") }], result: "void" },
  mj_loadModelBuffer: { parameters: ["buffer", "i64"], result: "usize" },
  mj_deleteModel: { parameters: ["usize"], result: "void" },
  mj_geomDistance: { parameters: ["usize", "usize", "i32", "i32", "f64", "pointer"], result: "f64" },
  mjb_makeBatch: { parameters: ["usize", "i32", "buffer", "buffer", "i32"], result: "pointer" },
  mjb_deleteBatch: { parameters: ["pointer"], result: "void" },
  mjb_setModels: { parameters: ["pointer", "buffer"], result: "void" },
  mjb_nstate: { parameters: ["pointer"], result: "i32" },
  mjb_state: { parameters: ["pointer"], result: "usize" },
  mjb_stateComponent: { parameters: ["pointer", "i32", "buffer"], result: "usize" },
  mjb_warning: { parameters: ["pointer"], result: "usize" },
  mjb_reset: { parameters: ["pointer", "pointer", "i32", "buffer", "i32"], result: "i32" },
  mjb_apply: { parameters: ["pointer", "pointer", "i32", "pointer", "pointer", "i32"], result: "i32" },
  mjb_error: { parameters: ["pointer", "i32"], result: "usize" },
  mju_strncpy: { parameters: ["buffer", "usize", "i32"], result: "void" },
  mj_step: FUNCTION_ADDRESS,
  mj_forward: FUNCTION_ADDRESS,
  mj_kinematics: FUNCTION_ADDRESS,
  mj_comPos: FUNCTION_ADDRESS,
  mj_comVel: FUNCTION_ADDRESS,
  mj_collision: FUNCTION_ADDRESS,
} as const satisfies Deno.ForeignLibraryInterface;

export type NativeLibrary = Deno.DynamicLibrary<typeof SYMBOLS>["symbols"] & {
  /** Returns the address of the mjData of a persistent batch that has one simulation. */
  getDataAddress(batch: Deno.PointerObject): bigint;
};

let library: NativeLibrary | undefined;

/**
 * Makes the library at `path` the engine of this thread, and revokes the thread's ffi permission, so that it can load no
 * other library. The functions that are already bound keep working.
 */
export function openNativeLibrary(path: string): void {
  try {
    library = bindLibrary(path);
  } catch (error) {
    throw new RefusedError(
      `Cannot load ${path}: ${(error as Error).message}. Reinstall it with: ` +
        `pip install --force-reinstall mujoco==${NATIVE_MUJOCO_VERSION}`,
    );
  } finally {
    Deno.permissions.revokeSync({ name: "ffi" });
  }
}

function bindLibrary(path: string): NativeLibrary {
  const { symbols } = Deno.dlopen(path, SYMBOLS);
  const [major, minor, patch] = NATIVE_MUJOCO_VERSION.split(".").map(Number);
  if (symbols.mj_version() !== 1e6 * major + 1e3 * minor + patch) {
    throw new Error(`its content is not MuJoCo ${NATIVE_MUJOCO_VERSION}`);
  }
  // By default, MuJoCo prints each warning and appends it to MUJOCO_LOG.TXT in the working directory.
  symbols.mju_setLogConfig(new Uint8Array(LOG_CONFIG_SIZE));
  let dataAddress = 0n;
  const callback = new Deno.UnsafeCallback(
    { parameters: ["usize", "usize"], result: "void" },
    (_model, data) => void (dataAddress = data),
  );
  return {
    ...symbols,
    getDataAddress(batch) {
      symbols.mjb_apply(batch, null, 0, callback.pointer, null, 0);
      return dataAddress;
    },
  };
}

export function getNativeLibrary(): NativeLibrary {
  if (!library) throw new Error("Cannot use the native engine: this thread has not called openNativeLibrary");
  return library;
}

/** Returns the engine that this thread's episodes run on. It is "native" only if the user passed `--engine native`. */
export function getThreadEngine(): Engine {
  return library ? "native" : "wasm";
}
