import { canInspectProcess } from "../confinement/seccomp_listener.ts";
import { watchChild } from "./guest.ts";
import type { ProcessSpawner } from "./process_spawner.ts";
import type { GuestSpec } from "./requests.ts";

export const NO_RELAY_MESSAGE = "a Python plugin's network grant needs seccomp user notification, pidfd_getfd and " +
  "process_vm_readv, and this system denies one of them. In Docker, add --cap-add SYS_PTRACE";

/** Returns whether this system can relay connections. It tries what the relay needs on a confined shell. */
export async function canRelayConnections(spawner: ProcessSpawner, spec: GuestSpec): Promise<boolean> {
  const argv = ["/bin/sh", "-c", "echo >&2; read line"];
  const child = spawner.spawn({ argv, env: {}, read: [], cwd: "/", hasRelay: true }, spec);
  const { promise: hasOutput, resolve } = Promise.withResolvers<void>();
  const shell = watchChild(child, resolve);
  await Promise.race([hasOutput, shell.exited]);
  const isSupported = shell.stderr.text === "\n" && canInspectProcess(shell.getPid());
  await child.stdin.close().catch(() => {});
  await shell.exited;
  return isSupported;
}
