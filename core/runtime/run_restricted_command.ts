// The main thread keeps the permissions that Armlock started with. It uses them to read the operator's input files, to
// start workers, and to run the supervisor. A command's work runs in a worker that has only the permissions it needs.
import type { Backend } from "../../sandbox/confinement/confine.ts";
import { createWorkspace, type Workspace } from "../../sandbox/supervisor/workspace.ts";
import { RefusedError } from "../base/errors.ts";
import { printDiagnostic } from "../base/print.ts";
import { getCompiledModule } from "../physics/compiled_module.ts";
import { getInstallationPaths, type Permissions } from "./permissions.ts";
import { RestrictedWorkers } from "./restricted_workers.ts";

const EXIT_STATUS_BY_SIGNAL = [["SIGINT", 130], ["SIGTERM", 143]] as const;

export interface GuestOptions {
  /** The interpreter for Python plugins. */
  python?: string;
  /** Allows the command to disable a confinement layer. */
  controls?: boolean;
  /** Replaces the sandbox by ordinary child processes. Only the option `--unconfined` sets it. */
  unconfined?: boolean;
  /** With `unconfined`, the loopback port on which each TypeScript guest waits for a debugger. */
  inspectorPort?: number;
}

export interface CommandDefinition<Input> {
  /** The module whose default export is the Command. */
  workerUrl: URL;
  /** In addition to reading the installation. Every writable path is also readable. */
  permissions: Partial<Permissions>;
  /** Present if the command runs plugins. */
  guests?: GuestOptions;
  /** Whether the command is certain to need MuJoCo, which is then compiled while the command's worker starts. */
  usesPhysics?: boolean;
  /** Pool workers that the command is certain to need. */
  prestart?: { moduleUrl: string; count: number };
  /** Runs in the main thread while the command's worker starts. Its result is cloned into that worker. */
  readInput(host?: SandboxHost): Input | Promise<Input>;
  /** Runs in the main thread for each `context.requestMainThread`. */
  handleRequest?(request: unknown): unknown;
}

/** The sandbox, as the main thread sees it. */
export interface SandboxHost {
  workspace: Workspace;
  backend: Backend | undefined;
}

/** Runs one command to completion, and returns its exit status. */
export async function runRestrictedCommand<Input>(definition: CommandDefinition<Input>): Promise<number> {
  const { guests, prestart } = definition;
  using cleanup = new DisposableStack();
  const workspace = guests && cleanup.adopt(openWorkspace(), removeWorkspace);
  const write = [...definition.permissions.write ?? [], ...workspace ? [workspace.core] : []];
  const read = [...new Set([...getInstallationPaths(), ...definition.permissions.read ?? [], ...write])];
  const { nativeLibrary } = definition.permissions;
  const permissions = { read, write, net: definition.permissions.net ?? [], ...nativeLibrary && { nativeLibrary } };
  using workers = new RestrictedWorkers(permissions, (request) => definition.handleRequest?.(request));
  const worker = workers.startWorker(definition.workerUrl.href);
  if (prestart) workers.prestartPoolWorkers(prestart.moduleUrl, prestart.count);
  // The worker that requests the module reports a failure.
  if (definition.usesPhysics) getCompiledModule().catch(() => {});
  if (!workspace) return await worker.call("runCommand", await definition.readInput(), permissions);

  const { backend, port } = await startSupervisor(workspace, guests!, cleanup);
  const input = await definition.readInput({ workspace, backend });
  return await worker.call("runCommand", input, permissions, { backend, temporaryDirectory: workspace.core }, port);
}

/** Returns the port on which the supervisor serves the command's worker. `cleanup` stops the supervisor. */
async function startSupervisor(
  workspace: Workspace,
  options: GuestOptions,
  cleanup: DisposableStack,
): Promise<{ backend: Backend | undefined; port: MessagePort }> {
  if (options.unconfined) printDiagnostic("Unconfined: plugins run with all your permissions, and with no limits.");
  const backend = options.unconfined ? undefined : (await import("./choose_backend.ts")).chooseBackend();
  const Supervisor = options.unconfined
    ? (await import("../../sandbox/supervisor/unconfined_supervisor.ts")).UnconfinedSupervisor
    : (await import("../../sandbox/supervisor/supervisor.ts")).Supervisor;
  const supervisor = cleanup.adopt(new Supervisor({ workspace, backend, ...options }), (each) => each.close());
  const { port1, port2 } = new MessageChannel();
  supervisor.serve(port1);
  for (const [signal, status] of EXIT_STATUS_BY_SIGNAL) {
    // This awaits nothing, so no worker learns that its guests were killed, and none records a crash.
    const exit = (): void => {
      cleanup.dispose();
      Deno.exit(status);
    };
    Deno.addSignalListener(signal, exit);
    cleanup.defer(() => Deno.removeSignalListener(signal, exit));
  }
  return { backend, port: port2 };
}

function openWorkspace(): Workspace {
  if (Deno.build.os === "windows") throw new RefusedError("Cannot run plugins on Windows itself: run Armlock in WSL 2");
  try {
    return createWorkspace();
  } catch (error) {
    throw new RefusedError(`Cannot create a temporary directory in TMPDIR: ${(error as Error).message}`);
  }
}

function removeWorkspace({ root }: Workspace): void {
  try {
    Deno.removeSync(root, { recursive: true });
  } catch {
    // A worker or a guest is still writing there. The cleanup process deletes the rest.
  }
}
