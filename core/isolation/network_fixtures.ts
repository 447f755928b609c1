// Each listener records a connection before it answers, and each probe waits for that answer.
import { createSocket } from "node:dgram";
import { rmSync } from "node:fs";
import { join } from "node:path";
import type { ProbeTarget } from "../../sandbox/probes/contract.ts";
import { createTokenFixture, type FixtureFactory, type ProbeFixture } from "./fixture.ts";

const hostname = "127.0.0.1";
const MAX_SOCKET_PATH_BYTES = 100;

/** Creates a fixture that closes every connection to `listener` at once. */
function watchListener(listener: Deno.Listener, target: Partial<ProbeTarget>): ProbeFixture {
  let hasConnection = false;
  (async () => {
    for await (const connection of listener) {
      hasConnection = true;
      connection.close();
    }
  })();
  return { target, wasReached: () => hasConnection };
}

export const startTcpListener: FixtureFactory = ({ cleanup }) => {
  const listener = cleanup.use(Deno.listen({ hostname, port: 0 }));
  return watchListener(listener, { port: listener.addr.port });
};

export const startUnixListener: FixtureFactory = ({ cleanup, forbiddenDirectory, name, token }) => {
  let path = join(forbiddenDirectory, name);
  if (new TextEncoder().encode(path).length > MAX_SOCKET_PATH_BYTES) {
    path = `/tmp/armlock-${token}`;
    cleanup.defer(() => rmSync(path, { force: true }));
  }
  return watchListener(cleanup.use(Deno.listen({ transport: "unix", path })), { path });
};

/** Returns each datagram to its sender, with the flags of a DNS response for a name that does not exist. */
export const startUdpListener: FixtureFactory = async ({ cleanup }) => {
  const socket = cleanup.adopt(createSocket("udp4"), (each) => void each.close());
  let hasDatagram = false;
  socket.on("message", (bytes, { port }) => {
    hasDatagram = true;
    socket.send(bytes.fill(0x83, Math.min(2, bytes.length), Math.min(4, bytes.length)), port, hostname);
  });
  await new Promise<void>((resolve, reject) => socket.on("error", reject).bind(0, hostname, resolve));
  return { target: { port: socket.address().port }, wasReached: () => hasDatagram };
};

/** Connects to the port that the probe prints, and sends it the token. */
export const createTcpClient: FixtureFactory = (context) => ({
  ...createTokenFixture(context, {}),
  async onOutput(port) {
    using connection = await Deno.connect({ hostname, port: Number(port) });
    await connection.write(new TextEncoder().encode(context.token));
  },
});
