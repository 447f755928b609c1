// The entry of every restricted worker. It runs either a command or the tasks of a pool.
import { SupervisorClient } from "../../sandbox/client/supervisor_client.ts";
import { setCompiledModuleSource } from "../physics/compiled_module.ts";
import type { Command, CommandContext, MainThreadService, WorkerService } from "./context.ts";
import { RpcChannel } from "./rpc_channel.ts";
import { type PoolModule, servePoolTasks } from "./worker_pool.ts";

let loadingModule: Promise<Command<unknown> & PoolModule<unknown, unknown, unknown>>;

async function importModule(moduleUrl: string, nativeLibrary?: string): typeof loadingModule {
  if (nativeLibrary) (await import("../physics/native/library.ts")).openNativeLibrary(nativeLibrary);
  return (await import(moduleUrl)).default;
}

function startPoolWorker(moduleUrl: string): MessagePort {
  const { port1, port2 } = new MessageChannel();
  mainThread.notify("startPoolWorker", moduleUrl, port1);
  return port2;
}

const service: WorkerService = {
  loadModule(moduleUrl, nativeLibrary) {
    loadingModule = importModule(moduleUrl, nativeLibrary);
    // The call that needs the module reports the error.
    loadingModule.catch(() => {});
  },
  async runCommand(input, permissions, sandbox, supervisorPort) {
    const context = {
      permissions,
      sandbox: sandbox && { ...sandbox, supervisor: new SupervisorClient(supervisorPort!), startPoolWorker },
      startPoolWorker,
      requestMainThread: (request: unknown) => mainThread.call("handleRequest", request),
    };
    const command: Command<unknown> = await loadingModule;
    return await command(input, context as CommandContext);
  },
  servePoolTasks: (port) => servePoolTasks(port, loadingModule),
};

const mainThread = new RpcChannel<MainThreadService>(self, service);
setCompiledModuleSource(() => mainThread.call("getCompiledModule"));
