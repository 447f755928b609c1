// Internal settings. run.json has its own schema: to record a new setting, add it in create_run_record.ts.
import type { Limits } from "../../sandbox/supervisor/requests.ts";
import type { SelectionOptions } from "../env/read_selection.ts";
import type { LlmSettings } from "../schema/llm_settings.ts";
import type { PluginOptions } from "../plugins/load_plugin.ts";
import type { SweepAxis } from "../plugins/sweep.ts";
import type { Shard } from "../schema/run_record.ts";

/** The largest value of `--episodes`. */
export const MAX_SAMPLED_SCENARIOS = 200_000;
/** The default of `--disk-limit` [MB]. */
export const DEFAULT_DISK_LIMIT = 64;
/** The default of `--server-wait-limit` [s]. */
export const DEFAULT_SERVER_WAIT_LIMIT = 120;

/** The limits of one episode. */
export interface ResourceLimits {
  /** CPU time [s]. */
  cpuLimit: number;
  /** Resident memory [MB]. */
  memoryLimit: number;
  /** The total size of the files that the episode writes [MB]. */
  diskLimit?: number;
  /** The total time that the episode waits for granted servers [s]. */
  serverWaitLimit?: number;
  /** The total size of the text that the episode prints [MB]. */
  logLimit: number;
  /** If true, guests have no sandbox, and only `logLimit` applies. */
  unconfined?: boolean;
}

/** The parsed options of `run` and `grade`, with their defaults applied. */
export interface RunSettings extends SelectionOptions, PluginOptions, ResourceLimits, Partial<LlmSettings> {
  /** The absolute path of the run directory. */
  out: string;
  jobs: number;
  processPerEpisode: boolean;
  /** Whether `run` begins with the canary probes. */
  verify?: boolean;
  /** Only `run` has this option. */
  sweep?: SweepAxis[];
  resume?: boolean;
  shard?: Shard;
  /** Only `grade` has this option. */
  allowNoKernelLayer?: boolean;
  /** Only `grade` has this option. */
  showHidden?: boolean;
  minSuccess?: number;
  json: boolean;
}

export function toGuestLimits(
  { cpuLimit, memoryLimit, diskLimit = DEFAULT_DISK_LIMIT, serverWaitLimit = DEFAULT_SERVER_WAIT_LIMIT }:
    ResourceLimits,
): Limits {
  return {
    cpuSeconds: cpuLimit,
    memoryBytes: memoryLimit * 2 ** 20,
    diskBytes: diskLimit * 2 ** 20,
    serverWaitSeconds: serverWaitLimit,
  };
}

/** The main thread starts the workers with this module, and must not load MuJoCo by importing it. */
export const ROLLOUT_POOL_MODULE_URL: string = new URL("rollout_pool_module.ts", import.meta.url).href;
