import { getCompiledModule } from "../physics/compiled_module.ts";
import type { MainThreadService, WorkerService } from "./context.ts";
import { type Permissions, toDenoPermissions } from "./permissions.ts";
import { RpcChannel } from "./rpc_channel.ts";

/** Deno names the thread of the N-th worker "worker-N". The supervisor finds it by the worker's name, which is N. */
let startedWorkerCount = 0;

/** Only the main thread may call this. */
export function startNumberedWorker(entry: URL, options: WorkerOptions): Worker {
  return new Worker(entry, { ...options, name: String(++startedWorkerCount) });
}

/**
 * The workers of one command, which all have the same permissions. The main thread starts them, because Deno takes half
 * a second to start a worker from within a worker.
 */
export class RestrictedWorkers implements Disposable {
  readonly #options: WorkerOptions;
  readonly #nativeLibrary: string | undefined;
  readonly #service: MainThreadService;
  readonly #workers = new Map<Worker, RpcChannel<WorkerService>>();
  readonly #prestarted: { moduleUrl: string; channel: RpcChannel<WorkerService> }[] = [];

  constructor(permissions: Permissions, handleRequest: MainThreadService["handleRequest"]) {
    this.#options = { type: "module", deno: { permissions: toDenoPermissions(permissions) } };
    this.#nativeLibrary = permissions.nativeLibrary;
    this.#service = {
      handleRequest,
      getCompiledModule,
      startPoolWorker: (moduleUrl, port) => {
        const index = this.#prestarted.findIndex((entry) => entry.moduleUrl === moduleUrl);
        const channel = index >= 0 ? this.#prestarted.splice(index, 1)[0].channel : this.startWorker(moduleUrl);
        channel.notify("servePoolTasks", port);
      },
    };
  }

  /** An uncaught error in any worker rejects the pending calls to all of them. */
  startWorker(moduleUrl: string): RpcChannel<WorkerService> {
    const worker = startNumberedWorker(new URL("worker_main.ts", import.meta.url), this.#options);
    const channel = new RpcChannel<WorkerService>(worker, this.#service);
    this.#workers.set(worker, channel);
    worker.onerror = (event) => {
      event.preventDefault();
      for (const each of this.#workers.values()) each.rejectPendingCalls(new Error(event.message));
    };
    channel.notify("loadModule", moduleUrl, this.#nativeLibrary);
    return channel;
  }

  /** Starts workers for a pool that the command will run, so that they load while it reads its input. */
  prestartPoolWorkers(moduleUrl: string, count: number): void {
    for (let i = 0; i < count; i++) this.#prestarted.push({ moduleUrl, channel: this.startWorker(moduleUrl) });
  }

  [Symbol.dispose](): void {
    for (const worker of this.#workers.keys()) worker.terminate();
  }
}
