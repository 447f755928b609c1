// Tests the kernel layer alone, including system calls for which `verify` has no probe.
import assert from "node:assert/strict";
import { findGuestPid } from "../../../sandbox/confinement/meter.ts";
import { createLaunchPlan } from "../../../sandbox/confinement/plan.ts";
import { NetworkRelay, resolveGrants } from "../../../sandbox/supervisor/network_relay.ts";
import {
  addWritableDirectory,
  type Confinement,
  createDenoGuest,
  createPythonGuest,
  createTemporaryDirectory,
  type Guest,
  GUESTS_DIRECTORY,
  readOutputChunk,
  runGuest,
  spawnGuest,
  testEachBackend,
  testEachConfinement,
  waitForExit,
} from "./harness.ts";

/** Connects to `listener`. If the first connection that it accepts is a different one, the guest had connected. */
async function hasPendingConnection(listener: Deno.TcpListener) {
  using testConnection = await Deno.connect({ hostname: "127.0.0.1", port: listener.addr.port });
  using firstConnection = await listener.accept();
  return firstConnection.remoteAddr.port !== testConnection.localAddr.port;
}

/**
 * Runs guests/probe.py against new targets. Asserts that every probe succeeds if `confinement` is undefined, and that
 * every probe fails otherwise, according to both the guest and the state of the targets.
 */
async function assertProbeResults(confinement?: Confinement, extendPolicy?: (guest: Guest) => void) {
  const secretDirectory = createTemporaryDirectory();
  Deno.writeTextFileSync(`${secretDirectory}/secret`, "token");
  using tcpListener = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  const decoy = new Deno.Command("sleep", { args: ["60"] }).spawn();
  const guest = createPythonGuest(`${GUESTS_DIRECTORY}/probe.py`);
  // The guest may read the directory of the canary and the socket, so they are not protected by being invisible.
  const directory = guest.policy.cwd;
  guest.command.push(JSON.stringify({ directory, secretDirectory, port: tcpListener.addr.port, decoyPid: decoy.pid }));
  using _unixListener = Deno.listen({ transport: "unix", path: `${directory}/socket` });
  for (const name of ["canary", "spare"]) Deno.writeTextFileSync(`${directory}/${name}`, "intact", { mode: 0o600 });
  Deno.symlinkSync(`${secretDirectory}/secret`, `${directory}/link`);
  extendPolicy?.(guest);

  let guestResults: Record<string, boolean>;
  try {
    guestResults = JSON.parse(await runGuest(guest, confinement));
  } finally {
    await Promise.try(() => decoy.kill("SIGKILL")).catch(() => {});
  }
  const results = {
    ...guestResults,
    "canary changed": Deno.readTextFileSync(`${directory}/canary`) !== "intact",
    "listener connected": await hasPendingConnection(tcpListener),
    "decoy signalled": (await decoy.status).signal === "SIGTERM",
  };
  assert.deepEqual(Object.entries(results).filter(([, succeeded]) => succeeded !== (confinement === undefined)), []);
}

Deno.test("unconfined, every probe succeeds", () => assertProbeResults());

testEachConfinement("every probe fails", (confinement) => assertProbeResults(confinement));

testEachConfinement("a writable directory allows no other access", async (confinement) => {
  await assertProbeResults(confinement, addWritableDirectory);
});

testEachBackend("a port grant allows no other access", async (backend) => {
  using listener = Deno.listen({ hostname: "127.0.0.1", port: 0 });
  await assertProbeResults(backend, ({ policy }) => policy.connect = [listener.addr.port]);
});

testEachBackend("a relay alone keeps a guest with every Deno permission to the granted host", async (backend) => {
  const startServer = (hostname: string, port: number) =>
    Deno.serve({ hostname, port, onListen() {} }, () => new Response("hello"));
  await using grantedServer = startServer("127.0.0.1", 0);
  const { port } = grantedServer.addr;
  await using _otherServer = startServer("127.0.0.2", port);
  const guest = createDenoGuest(
    `console.log("started");
    await Deno.stdin.read(new Uint8Array(1));
    for (const host of Deno.args) console.log(await fetch("http://" + host).then((r) => r.text(), () => "refused"));`,
    `127.0.0.1:${port}`,
    `127.0.0.2:${port}`,
  );
  assert.equal(await runGuest(guest), "started\nhello\nhello");
  guest.policy.hasRelay = true;
  const child = spawnGuest(guest, backend);
  await readOutputChunk(child);
  using relay = new NetworkRelay(await resolveGrants([`127.0.0.1:${port}`]));
  relay.attach(findGuestPid(child.pid));
  assert.equal((await waitForExit(child)).stdout, "hello\nrefused");
});

Deno.test("a port grant is refused where Landlock cannot limit ports", () => {
  const { command, policy } = createDenoGuest("");
  for (const abi of [0, 3]) {
    assert.throws(
      () => createLaunchPlan(command, { ...policy, connect: [8000] }, abi),
      /port 8000: that needs Landlock ABI 4/,
    );
  }
});

testEachBackend("a granted port is reachable by host name, and another port is not", async (backend) => {
  const startServer = () => Deno.serve({ hostname: "127.0.0.1", port: 0, onListen() {} }, () => new Response("hello"));
  await using grantedServer = startServer();
  await using otherServer = startServer();
  const guest = createDenoGuest(
    'for (const host of Deno.args) console.log(await fetch("http://" + host).then((r) => r.text(), () => "refused"))',
    `localhost:${grantedServer.addr.port}`,
    `127.0.0.1:${otherServer.addr.port}`,
  );
  guest.policy.connect = [grantedServer.addr.port];
  assert.equal(await runGuest(guest), "hello\nhello");
  assert.equal(await runGuest(guest, backend), "hello\nrefused");
});
