// Describes the guest that a plugin needs, and attributes that guest's failures.
import { GuestExitedError, type GuestProcess, MAX_FRAME_BYTES } from "../../sandbox/client/guest_process.ts";
import { LaunchError } from "../../sandbox/client/supervisor_client.ts";
import { FrameError } from "../../sandbox/protocol/frame.ts";
import type { Setup } from "../../sandbox/protocol/messages.ts";
import {
  getSleepLimit,
  type GuestExit,
  type GuestSpec,
  type Limits,
  type LimitViolation,
  MAX_THREADS,
} from "../../sandbox/supervisor/requests.ts";
import type { Plugin } from "../plugins/load_plugin.ts";
import type { Termination } from "../schema/outcomes.ts";
import { type ResourceLimits, toGuestLimits } from "./settings.ts";

/** How a runtime reports on standard error that an allocation failed. */
const ALLOCATION_FAILURE = /out of memory|allocation (of .* )?failed|could not allocate|MemoryError/i;

/** `verify` overrides parts of the guest's specification for its probes. */
export type LaunchablePlugin = Plugin & { launch?: Partial<Pick<GuestSpec, "without" | "limits">> };

/** Returns whether an episode of `plugin` has no effect outside its guest, so that it can move to another guest. */
export function isRepeatable({ grants }: Plugin): boolean {
  return grants.net.length === 0 && !grants.llm;
}

/** Returns the specification of the guest in which an episode of `plugin` starts. The plugin must have `code`. */
export function createGuestSpec(plugin: LaunchablePlugin, limits: ResourceLimits): GuestSpec {
  const { language, directory, preload } = plugin.code!;
  const { read, net } = plugin.grants;
  const useContexts = language === "deno" && isRepeatable(plugin) && !limits.unconfined;
  return {
    language,
    pluginDirectory: directory,
    useContexts,
    preload,
    read,
    net,
    limits: toGuestLimits(limits),
    ...plugin.launch,
  };
}

export function createSetupMessage({ code, params, prepared }: Plugin, scene?: Setup["scene"]): Setup {
  return { type: "setup", program: code!.program, params, prepared, scene };
}

/** Stops a guest after `error`, and returns the termination that this means. An error of Armlock's own is rethrown. */
export async function classifyGuestFailure(
  error: unknown,
  guest: GuestProcess | undefined,
  limits: Limits,
): Promise<Termination> {
  if (error instanceof LaunchError) return { outcome: "blocked", reason: error.message };
  if (!guest || !(error instanceof GuestExitedError || error instanceof FrameError)) throw error;
  const exit = await guest.stop();
  if (error instanceof FrameError) {
    return error.oversized
      ? { outcome: "output-limit", reason: `It sent ${error.message}, where ${MAX_FRAME_BYTES} is the fixed limit` }
      : { outcome: "crashed", reason: `It violated the protocol with ${error.message}` };
  }
  const { status, stderr } = exit;
  return classifyExit(exit, limits) ??
    (ALLOCATION_FAILURE.test(stderr) ? describeViolation("memory", limits) : {
      outcome: "crashed",
      reason: `Its process ended early, with ${status}${stderr && `: ${guest.relativizePaths(stderr)}`}`,
    });
}

/** Returns the termination that the supervisor's findings impose, whatever the guest has reported. */
export function classifyExit({ violation, sandboxError }: GuestExit, limits: Limits): Termination | undefined {
  if (violation) return describeViolation(violation, limits);
  return sandboxError === undefined ? undefined : { outcome: "harness-error", reason: sandboxError };
}

function describeViolation(violation: LimitViolation, limits: Limits): Termination {
  const describe = (outcome: Termination["outcome"], reason: string, option?: string): Termination => (
    { outcome, reason: option ? `${reason} (${option} raises this)` : reason }
  );
  switch (violation) {
    case "cpu":
      return describe("cpu-limit", `It used more than ${limits.cpuSeconds} s of CPU time`, "--cpu-limit");
    case "sleep":
      return describe("cpu-limit", `It slept or waited for more than ${getSleepLimit(limits)} s`, "--cpu-limit");
    case "server-wait":
      return describe(
        "cpu-limit",
        `It waited more than ${limits.serverWaitSeconds} s for a granted server`,
        "--server-wait-limit",
      );
    case "memory":
      return describe("memory-limit", `It needed more than ${limits.memoryBytes / 2 ** 20} MB`, "--memory-limit");
    case "oom-kill":
      return describe("memory-limit", "The kernel killed it because the machine or its container ran out of memory");
    case "threads":
      return describe("memory-limit", `It had more than ${MAX_THREADS} threads`);
    case "disk":
      return describe("output-limit", `It wrote more than ${limits.diskBytes / 2 ** 20} MB of files`, "--disk-limit");
    case "stderr":
      return describe("output-limit", "It flooded its standard error");
  }
}
