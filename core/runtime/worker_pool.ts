// Runs a command's tasks on several workers, each with the command's permissions.
import { SupervisorClient } from "../../sandbox/client/supervisor_client.ts";
import { RpcChannel } from "./rpc_channel.ts";

/** What a pool's worker can use of the command that started it. */
export interface PoolWorkerContext<Event> {
  /** Passes `event` to the pool's `onEvent`. */
  emit(event: Event): void;
  /** Present if the pool has a supervisor. */
  supervisor?: SupervisorClient;
}

/** The default export of a pool's module. It is called once in each worker, and returns the function that runs a task. */
export type PoolModule<Config, Task, Event> = (
  config: Config,
  context: PoolWorkerContext<Event>,
) => Promise<(task: Task) => void | Promise<void>>;

/** Starts a worker that loads the module at `moduleUrl`, and returns the port on which it serves tasks. */
export type StartPoolWorker = (moduleUrl: string) => MessagePort;

export interface PoolOptions<Config, Task, Event> {
  /** The URL of a module whose default export is a PoolModule with the same type parameters. */
  moduleUrl: string;
  workerCount: number;
  config: Config;
  supervisor?: SupervisorClient;
  /** Returns a worker's next task, or undefined to end that worker. `previous` is the task that it has just finished. */
  getNextTask(previous: Task | undefined): Task | undefined | Promise<Task | undefined>;
  onEvent(event: Event): void;
}

interface TaskService<Config, Task> {
  initialize(config: Config, supervisorPort?: MessagePort): Promise<void>;
  runTask(task: Task): void | Promise<void>;
  close(): void;
}

interface EventService<Event> {
  emit(event: Event): void;
}

/** Resolves when every worker has run out of tasks, and rejects as soon as a task or `onEvent` throws. */
export async function runWorkerPool<Config, Task, Event>(
  startWorker: StartPoolWorker,
  { moduleUrl, workerCount, config, supervisor, getNextTask, onEvent }: PoolOptions<Config, Task, Event>,
): Promise<void> {
  await Promise.all(Array.from({ length: workerCount }, async () => {
    const port = startWorker(moduleUrl);
    const worker = new RpcChannel<TaskService<Config, Task>>(port, { emit: onEvent } satisfies EventService<Event>);
    await worker.call("initialize", config, supervisor?.openPort());
    for (let task; (task = await getNextTask(task)) !== undefined;) await worker.call("runTask", task);
    worker.notify("close");
    port.close();
  }));
}

/** The worker's end of `runWorkerPool`. */
export function servePoolTasks<Config, Task, Event>(
  port: MessagePort,
  loadingModule: Promise<PoolModule<Config, Task, Event>>,
): void {
  let runTask: (task: Task) => void | Promise<void>;
  const service: TaskService<Config, Task> = {
    async initialize(config, supervisorPort) {
      const supervisor = supervisorPort && new SupervisorClient(supervisorPort);
      runTask = await (await loadingModule)(config, { emit: (event) => pool.notify("emit", event), supervisor });
    },
    runTask: (task) => runTask(task),
    close: () => self.close(),
  };
  const pool = new RpcChannel<EventService<Event>>(port, service);
}
