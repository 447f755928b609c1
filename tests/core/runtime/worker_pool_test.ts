import assert from "node:assert/strict";
import { runWorkerPool } from "../../../core/runtime/worker_pool.ts";
import { SupervisorClient } from "../../../sandbox/client/supervisor_client.ts";

const toModuleUrl = (source: string) => `data:text/javascript,${encodeURIComponent(source)}`;

const WORKER_URL = toModuleUrl(`
  import { servePoolTasks } from "${import.meta.resolve("../../../core/runtime/worker_pool.ts")}";
  onmessage = ({ data: { moduleUrl, port } }) => servePoolTasks(port, import(moduleUrl).then((module) => module.default));
`);

/** Runs `tasks` on real workers, whose module has the default export `source`. Returns their events. */
async function runPool(source: string, tasks: unknown[], options = {}) {
  using resources = new DisposableStack();
  const events = [];
  function startWorker(moduleUrl: string) {
    const worker = resources.adopt(new Worker(WORKER_URL, { type: "module" }), (worker) => worker.terminate());
    const { port1, port2 } = new MessageChannel();
    worker.postMessage({ moduleUrl, port: port1 }, [port1]);
    return resources.adopt(port2, (port) => port.close());
  }
  await runWorkerPool(startWorker, {
    moduleUrl: toModuleUrl(`export default ${source}`),
    workerCount: 1,
    config: undefined,
    getNextTask: () => tasks.shift(),
    onEvent: (event) => events.push(event),
    ...options,
  });
  return events;
}

Deno.test("each task runs once, and getNextTask receives it after its events have arrived", async () => {
  const tasks = [0, 1, 2, 3, 4], products = [], finishedTasks = [];
  await runPool("(factor, { emit }) => async (task) => emit(await factor * task)", [], {
    workerCount: 2,
    config: 10,
    onEvent: (product) => products.push(product),
    getNextTask(previous) {
      if (previous !== undefined) finishedTasks.push([previous, products.includes(10 * previous)]);
      return Promise.resolve(tasks.shift());
    },
  });
  assert.deepEqual(products.sort(), [0, 10, 20, 30, 40]);
  assert.deepEqual(finishedTasks.sort(), [0, 1, 2, 3, 4].map((task) => [task, true]));
});

Deno.test("an error in the module, in a task or in onEvent rejects the pool, and no further task starts", async () => {
  await assert.rejects(runPool("() => { throw new Error('in setup'); }", [1]), { message: /in setup/, status: 3 });
  const tasks = [1, 2, 3];
  await assert.rejects(runPool("() => () => { throw new Error('in task'); }", tasks), {
    message: /in task/,
    status: 3,
  });
  assert.deepEqual(tasks, [2, 3]);
  const error = new Error("in onEvent");
  const onEvent = () => {
    throw error;
  };
  await assert.rejects(runPool("(_, { emit }) => emit", tasks, { onEvent }), (reason) => reason === error);
  assert.deepEqual(tasks, [3]);
});

Deno.test("each worker has its own port to the supervisor, if the pool has one", async () => {
  using resources = new DisposableStack();
  const { port1, port2 } = new MessageChannel();
  resources.defer(() => (port1.close(), port2.close()));
  // This mock supervisor fails each launch, and reports the number of the port on which it arrived.
  let portCount = 0;
  port1.onmessage = ({ data: { port } }) => {
    const exit = { status: `port ${portCount++}`, stderr: "" };
    resources.defer(() => port.close());
    port.onmessage = ({ data: { type, id } }) => type === "launch" && port.postMessage({ type: "exited", id, exit });
  };
  const source =
    "async (_, { emit, supervisor }) => emit(await supervisor?.launch({}).catch(({ message }) => message))";
  const messages = await runPool(source, [], { workerCount: 2, supervisor: new SupervisorClient(port2) });
  assert.deepEqual(messages.sort(), [0, 1].map((index) => `The sandbox did not start: port ${index}`));
  assert.deepEqual(await runPool(source, []), [undefined]);
});
