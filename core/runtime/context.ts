// What a command's worker receives, and the services through which it and the main thread call each other.
import type { SupervisorClient } from "../../sandbox/client/supervisor_client.ts";
import type { Backend } from "../../sandbox/confinement/confine.ts";
import type { Permissions } from "./permissions.ts";
import type { StartPoolWorker } from "./worker_pool.ts";

/** The sandbox, as a command that runs plugins sees it. */
export interface Sandbox {
  supervisor: SupervisorClient;
  startPoolWorker: StartPoolWorker;
  /** The kernel layer, or undefined where the system has none. */
  backend: Backend | undefined;
  /** A directory that the core can write to. It is deleted when the command ends. */
  temporaryDirectory: string;
}

export interface CommandContext {
  /** The permissions that this worker holds. */
  permissions: Permissions;
  /** Present only if the command's definition has `guests`. */
  sandbox: Sandbox;
  startPoolWorker: StartPoolWorker;
  /** Calls the `handleRequest` of the command's definition. */
  requestMainThread<Response>(request: unknown): Promise<Response>;
}

/** The default export of a command's worker module. It returns the exit status. */
export type Command<Input> = (input: Input, context: CommandContext) => number | Promise<number>;

/** What the main thread can call in a restricted worker. `loadModule` comes first, and then one of the others. */
export interface WorkerService {
  loadModule(moduleUrl: string, nativeLibrary?: string): void;
  runCommand(
    input: unknown,
    permissions: Permissions,
    sandbox?: Pick<Sandbox, "backend" | "temporaryDirectory">,
    supervisorPort?: MessagePort,
  ): Promise<number>;
  servePoolTasks(port: MessagePort): void;
}

/** What a restricted worker can call in the main thread. */
export interface MainThreadService {
  startPoolWorker(moduleUrl: string, port: MessagePort): void;
  handleRequest(request: unknown): unknown;
  getCompiledModule(): Promise<WebAssembly.Module>;
}
