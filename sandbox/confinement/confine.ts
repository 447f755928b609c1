// The kernel layer. The supervisor and the launcher are trusted; the program that the launcher executes is not.
import { createBubblewrapPrefix, isBubblewrapUsable } from "./bubblewrap.ts";
import { getLandlockAbi } from "./landlock.ts";
import { createLauncherCommand, createLaunchPlan } from "./plan.ts";
import { listReadablePaths, type Policy } from "./policy.ts";
import { syscall } from "./syscall.ts";

export type { Policy };

/** The mechanisms that restrict file system access. Both use the same seccomp filter and resource limits. */
export const BACKENDS = ["landlock", "bubblewrap"] as const;

export type Backend = typeof BACKENDS[number];

/** Returns the first of BACKENDS that works on this system. */
export function findBackend(): Backend | undefined {
  if (Deno.build.os !== "linux" || !hasSeccomp()) return undefined;
  if (getLandlockAbi() > 0) return "landlock";
  return isBubblewrapUsable() ? "bubblewrap" : undefined;
}

/** Installs a filter from a null pointer. Only a kernel that supports filters reads the pointer, and returns EFAULT. */
function hasSeccomp(): boolean {
  const PR_SET_SECCOMP = 22, SECCOMP_MODE_FILTER = 2, EFAULT = 14;
  return syscall("prctl", PR_SET_SECCOMP, SECCOMP_MODE_FILTER, 0) === -EFAULT;
}

/**
 * Returns the argv that runs `command` confined. Spawn it from this process's main thread, with standard error piped,
 * directly or through a shell's `exec`: the guest is killed when the thread that spawned it exits.
 *
 * @param command Its first element is the absolute path of a binary, not of a wrapper script.
 * @param launcherPath The absolute path of launcher/main.ts, converted to JavaScript.
 * @throws If this kernel cannot enforce `policy`.
 */
export function confine(backend: Backend, command: string[], policy: Policy, launcherPath: string): string[] {
  if (backend === "landlock") {
    const abi = getLandlockAbi();
    if (abi === 0) throw new Error("Cannot confine a guest with Landlock: this kernel does not offer it");
    return createLauncherCommand(launcherPath, createLaunchPlan(command, policy, abi));
  }
  // A network namespace allows all ports or none, so a port grant needs Landlock under bubblewrap too.
  const plan = createLaunchPlan(command, policy, policy.connect.length > 0 ? getLandlockAbi() : 0);
  const paths = [launcherPath, ...listReadablePaths(command[0], policy).map(({ path }) => path)];
  // A named pipe can be opened for writing on a read-only mount.
  if (policy.forkServer) paths.push(policy.forkServer.pipeDirectory);
  if (policy.auditPipe) paths.push(policy.auditPipe);
  return createLauncherCommand(launcherPath, { ...plan, parentPid: null }, createBubblewrapPrefix(paths, policy));
}
