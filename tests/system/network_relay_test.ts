// Every server and listener here is opened by the test itself, on loopback.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { MAX_CONNECTIONS } from "../../sandbox/supervisor/network_relay.ts";
import { listDenials, readAudits } from "../support/access.ts";
import { ARMLOCK, createPluginSource, createSuite, ROOT, TestDirectory } from "../support/armlock.ts";
import { createSyscallDenyingCommand } from "../support/refuse_syscalls.ts";
import { createPythonSource } from "./python/plugin_source.ts";

/** Serves the PD law of the example to a POST, and "hello" to a GET. A WebSocket gets its messages back. */
function startServer({ hostname = "127.0.0.1", port = 0, delayMs = 0 } = {}) {
  const server = Deno.serve({ hostname, port, onListen() {} }, async (request) => {
    if (request.headers.has("upgrade")) {
      const { socket, response } = Deno.upgradeWebSocket(request);
      socket.onmessage = ({ data }) => socket.send(data);
      return response;
    }
    if (request.method === "GET") return new Response("hello");
    const { goal, position, velocity } = await request.json();
    await sleep(delayMs);
    return Response.json(goal.map((target: number, i: number) => 8 * (target - position[i]) - 3 * velocity[i]));
  });
  return Object.assign(server, { port: server.addr.port, address: `${hostname}:${server.addr.port}` });
}

/** Opens a listener that counts its connections and never answers. */
function openSilentListener(hostname = "127.0.0.1", port = 0) {
  const resources = new DisposableStack();
  const listener = resources.use(Deno.listen({ hostname, port }));
  const state = { port: listener.addr.port, address: `${hostname}:${listener.addr.port}`, connectionCount: 0 };
  (async () => {
    for await (const connection of listener) state.connectionCount++, resources.use(connection);
  })();
  return Object.assign(state, { [Symbol.dispose]: () => resources.dispose() });
}

/** Runs each of `sources`, a file name by plugin name and its text, with grants of all `addresses`. */
async function runWithGrants(
  directory: TestDirectory,
  sources: Record<string, string>,
  addresses: string[],
  { options = [] as string[], prefix = [] as string[], env = {} } = {},
) {
  directory.writeFile("suite.json", createSuite({}));
  const args = Object.entries(sources).flatMap(([file, source]) => {
    const [name, extension] = file.split(".");
    directory.writeFile(`${name}/controller.${extension}`, source);
    const params = { server: { type: "string", default: addresses[0] } };
    directory.writeFile(`${name}/plugin.json`, { needs: { net: addresses }, params });
    return [name, ...addresses.flatMap((address) => ["--grant", `${name}:net=${address}`])];
  });
  const python = Deno.env.get("ARMLOCK_TEST_LIBRARIES");
  assert.ok(python, "Set ARMLOCK_TEST_LIBRARIES, as .ci/setup/python.sh does");
  const command = [...prefix, ...ARMLOCK, "run", ...args, "--suite", "suite.json", "--out", "out", "--python", python];
  const { stderr } = await new Deno.Command(command[0], {
    args: [...command.slice(1), ...options],
    cwd: directory.path,
    env,
  })
    .output();
  assert.ok(Deno.readDirSync(directory.path).some(({ name }) => name === "out"), new TextDecoder().decode(stderr));
  const run = directory.openRun("out");
  const receipts = Object.fromEntries(run.receipts.map((receipt) => [receipt.plugin, receipt]));
  return { ...run, receipts, audits: readAudits(directory.resolvePath("out")) };
}

const EXAMPLE_CLIENTS = {
  "typescript.ts": Deno.readTextFileSync(`${ROOT}/examples/policy_server/remote/controller.ts`),
  "python.py": Deno.readTextFileSync(`${ROOT}/examples/policy_server/remote_python/controller.py`),
};

for (const backend of ["landlock", "bubblewrap"]) {
  Deno.test(`under ${backend}, ordinary clients reach the granted server, and no other host or port`, async () => {
    await using server = startServer();
    using otherPort = openSilentListener();
    using otherHost = openSilentListener("127.0.0.2", server.port);
    const closedListener = Deno.listen({ hostname: "127.0.0.1", port: 0 });
    const closedPort = closedListener.addr.port;
    using directory = new TestDirectory();
    const sources = {
      "typescript.ts": createPluginSource({
        start: `console.log(await (await fetch("http://localhost:${server.port}")).text());
          const socket = new WebSocket("ws://localhost:${server.port}");
          socket.onopen = () => socket.send("echo");
          console.log(await new Promise((resolve) => socket.onmessage = ({ data }) => resolve(data)));
          const connection = await Deno.connect({ hostname: "localhost", port: ${server.port} });
          await connection.write(new TextEncoder().encode("GET / HTTP/1.0\\r\\n\\r\\n"));
          console.log((await new Response(connection.readable).text()).slice(-5));
          for (const [hostname, port] of [["127.0.0.2", ${server.port}], ["127.0.0.1", ${otherPort.port}], ["127.0.0.1", ${closedPort}]]) {
            console.log(await Deno.connect({ hostname, port }).catch(({ name }) => name));
          }`,
      }),
      "python.py": createPythonSource({
        top: `import asyncio, socket, urllib.request, websockets
async def exchange_message():
    async with websockets.connect("ws://localhost:${server.port}") as connection:
        await connection.send("echo")
        return await connection.recv()`,
        start: `print(urllib.request.urlopen("http://localhost:${server.port}").read().decode())
print(asyncio.run(exchange_message()))
with socket.create_connection(("127.0.0.1", ${server.port}), timeout=60) as connection:
    connection.sendall(b"GET / HTTP/1.0\\r\\n\\r\\n")
    print(connection.makefile().read()[-5:])
for address in ("127.0.0.2", ${server.port}), ("127.0.0.1", ${otherPort.port}), ("127.0.0.1", ${closedPort}):
    try: socket.socket().connect(address)
    except OSError as error: print(type(error).__name__)`,
      }),
    };
    const grants = [`localhost:${server.port}`, `127.0.0.1:${closedPort}`];
    closedListener.close();
    const { receipts, log, audits } = await runWithGrants(directory, sources, grants, {
      env: { ARMLOCK_KERNEL: backend },
    });

    const errors = {
      typescript: ["NotCapable", "ConnectionRefused"],
      python: ["PermissionError", "ConnectionRefusedError"],
    };
    for (const [name, [denied, refused]] of Object.entries(errors)) {
      assert.equal(receipts[name].outcome, "success", receipts[name].reason);
      assert.deepEqual(log(receipts[name]).trim().split("\n"), ["hello", "echo", "hello", denied, denied, refused]);
      assert.deepEqual(listDenials(audits[name]).sort(), [
        `connect ${otherPort.address}`,
        `connect ${otherHost.address}`,
      ]);
      const uses = audits[name].accesses!.filter(({ allowed }) => allowed);
      assert.deepEqual(uses.map(({ target }) => target).sort(), grants.toSorted());
    }
    assert.deepEqual([otherPort.connectionCount, otherHost.connectionCount], [0, 0]);
  });
}

Deno.test("a connected socket cannot be aimed at another address, and the number of connections is bounded", async () => {
  using granted = openSilentListener();
  using other = openSilentListener("127.0.0.2", granted.port);
  using directory = new TestDirectory();
  const source = createPythonSource({
    top: "import errno, socket",
    start: `granted, other = ("127.0.0.1", ${granted.port}), ("127.0.0.2", ${other.port})
first = socket.create_connection(granted)
connections = []
for attempt in [
    lambda: first.connect(other),
    lambda: first.connect(granted),
    lambda: socket.socket().sendto(b"x", socket.MSG_FASTOPEN, other),
    lambda: socket.socket().sendmsg([b"x"], [], socket.MSG_FASTOPEN, other),
    lambda: socket.socket().listen(),
    lambda: [connections.append(socket.create_connection(granted)) for _ in range(${MAX_CONNECTIONS})],
]:
    try: attempt()
    except OSError as error: print(errno.errorcode[error.errno], end=" ")
print(len(connections))`,
  });
  const { receipts, log } = await runWithGrants(directory, { "python.py": source }, [granted.address]);
  assert.equal(log(receipts.python), `EPERM EISCONN EPERM EPERM EPERM EMFILE ${MAX_CONNECTIONS - 1}\n`);
  assert.deepEqual([granted.connectionCount, other.connectionCount], [MAX_CONNECTIONS, 0]);
});

Deno.test("the example clients wait out a slow server, while a plugin that sleeps is stopped", async () => {
  await using server = startServer({ delayMs: 20 });
  using directory = new TestDirectory();
  const { receipts, record } = await runWithGrants(
    directory,
    {
      ...EXAMPLE_CLIENTS,
      "sleeping_typescript.ts": createPluginSource({
        start:
          `await (await fetch("http://${server.address}")).text(); await new Promise((end) => setTimeout(end, 1e6));`,
      }),
      "sleeping_python.py": createPythonSource({
        top: "import socket, time",
        start: `connection = socket.create_connection(("127.0.0.1", ${server.port})); time.sleep(1000)`,
      }),
    },
    [server.address],
    { options: ["--cpu-limit", "2", "--jobs", "4"] },
  );

  for (const { outcome, reason, steps } of [receipts.typescript, receipts.python]) {
    assert.equal(outcome, "success", reason);
    assert.ok(steps * 0.02 > 3, `The wait of ${steps} steps must exceed the sleep limit of 2 s`);
  }
  assert.equal(receipts.python.trace.sha256, receipts.typescript.trace.sha256);
  for (const { reason } of [receipts.sleeping_typescript, receipts.sleeping_python]) assert.match(reason, /It slept/);
  assert.equal(record.settings.serverWaitLimit, 120);
});

Deno.test("a server that never answers ends the episode at --server-wait-limit", async () => {
  using listener = openSilentListener();
  using directory = new TestDirectory();
  const { receipts, record } = await runWithGrants(directory, EXAMPLE_CLIENTS, [listener.address], {
    options: ["--server-wait-limit", "0.3"],
  });
  for (const { outcome, reason } of [receipts.typescript, receipts.python]) {
    assert.equal(outcome, "cpu-limit");
    assert.match(reason, /more than 0\.3 s for a granted server \(--server-wait-limit/);
  }
  assert.equal(record.settings.serverWaitLimit, 0.3);
});

Deno.test("where the system cannot relay, Python is blocked, and TypeScript connects under Deno's permissions", async () => {
  await using server = startServer();
  using directory = new TestDirectory();
  const { receipts } = await runWithGrants(directory, EXAMPLE_CLIENTS, [server.address], {
    prefix: createSyscallDenyingCommand("pidfd_getfd"),
  });
  assert.deepEqual([receipts.typescript.outcome, receipts.python.outcome], ["success", "blocked"]);
  assert.match(receipts.python.reason, /network grant needs seccomp user notification/);
});
