// The binary layout of one MuJoCo release on 64-bit systems. tests/system/native checks it against that release's headers.
import type { OutputField } from "../engine_data.ts";

/** It must be the version of the WebAssembly build, which compiles the models that the library loads. */
export const NATIVE_MUJOCO_VERSION = "4.2.0";

/** The offsets of members of `mjData` [bytes]. All but `ncon` are pointers. */
export const DATA_OFFSETS: Record<OutputField | "ncon" | "contact", number> = {
  ncon: 160560,
  qacc: 160800,
  sensordata: 160824,
  xpos: 160856,
  xquat: 160864,
  xmat: 160872,
  geom_xpos: 160920,
  subtree_com: 161000,
  cvel: 161328,
  actuator_force: 161448,
  qfrc_actuator: 161456,
  contact: 161528,
};

/** The offsets of members of `mjModel` [bytes]. */
export const MODEL_OFFSETS = { geom_size: 2584 } as const;

/** The size of `mjLogConfig` [bytes]. */
export const LOG_CONFIG_SIZE = 1032;
