// Carries a guest's connections to its granted servers. The guest's filter passes `socket` and `connect` to the
// supervisor, which never lets either call continue. It opens its own connection to the granted address, connects the
// guest's socket to a private listener on loopback, and copies bytes between the two without parsing them.
import { lookup } from "node:dns/promises";
import { constants } from "node:os";
import { readMainThreadSeconds } from "../confinement/meter.ts";
import { RELAY_LISTENER_DESCRIPTOR } from "../confinement/plan.ts";
import { type Answer, copyDescriptor, type Notification, SeccompListener } from "../confinement/seccomp_listener.ts";
import { getSyscallNumber } from "../confinement/syscall_number.ts";
import { syscall } from "../confinement/syscall.ts";
import { ServerWaitMeter } from "./server_wait_meter.ts";
import { AF_INET, AF_INET6, formatAddress, readAddress } from "./socket_address.ts";

/** Each connection holds two descriptors and two buffers of the supervisor's. */
export const MAX_CONNECTIONS = 64;

const { EPERM, EISCONN, EINPROGRESS, EMFILE, ENOTCONN, ECONNABORTED, EHOSTUNREACH } = constants.errno;
const SOCK_STREAM = 1, SOCK_NONBLOCK = 0x800, SOCK_CLOEXEC = 0x80000, IPPROTO_TCP = 6;
const BUFFER_BYTES = 1 << 16;
const LOOPBACK = "127.0.0.1";

/** Maps each IP:PORT that a guest may connect to, as `formatAddress` writes it, to the HOST:PORT that was granted. */
export type GrantedAddresses = ReadonlyMap<string, string>;

export async function resolveGrants(grants: string[]): Promise<GrantedAddresses> {
  const addresses = new Map<string, string>();
  for (const grant of grants) {
    const { hostname, port } = splitAddress(grant);
    const results = await lookup(hostname, { all: true }).catch(({ code }) => {
      throw new Error(`the host of the grant net=${grant} cannot be resolved (${code})`);
    });
    for (const { address, family } of results) {
      addresses.set(`${family === 6 ? new URL(`http://[${address}]`).hostname : address}:${port}`, grant);
    }
  }
  return addresses;
}

export class NetworkRelay {
  readonly waitMeter = new ServerWaitMeter();
  /** What the guest has sent to its servers [bytes]. */
  sentBytes = 0;
  readonly #addresses: GrantedAddresses;
  readonly #listener = Deno.listen({ hostname: LOOPBACK, port: 0 });
  /** Receives the accepted end of each guest socket, by the address of that socket. */
  readonly #acceptCallbacks = new Map<string, (connection: Deno.TcpConn) => void>();
  /** The resources of each open connection. */
  readonly #connections = new Set<DisposableStack>();
  #seccompListener: SeccompListener | undefined;
  #wasActive = false;
  #supervisorSeconds = readMainThreadSeconds();
  #delaySeconds = 0;

  constructor(addresses: GrantedAddresses) {
    this.#addresses = addresses;
    this.#acceptConnections();
  }

  /** Answers the calls of a guest whose launcher has installed the listener. A Python guest's observer forwards them. */
  attach(pid: number): void {
    this.#seccompListener = new SeccompListener(pid, RELAY_LISTENER_DESCRIPTOR, (call) => {
      const { syscallNumber, threadId, args } = call;
      if (syscallNumber === getSyscallNumber(Deno.build.arch, "socket")) return this.createSocket(call) ?? -EPERM;
      return this.connect(pid, call, readAddress(threadId, args[1], args[2]));
    });
  }

  /** Returns the grant that allows a connection to `address`, if there is one. */
  findGrant(address: string): string | undefined {
    return this.#addresses.get(address);
  }

  /** Answers a `socket` call, or returns undefined if it does not ask for TCP. */
  createSocket({ args }: Notification): Answer | undefined {
    const [family, type, protocol] = Array.from(args, (argument) => Number(BigInt.asIntN(32, argument)));
    const isStream = (type & ~(SOCK_NONBLOCK | SOCK_CLOEXEC)) === SOCK_STREAM;
    if (!isStream || ![AF_INET, AF_INET6].includes(family) || ![0, IPPROTO_TCP].includes(protocol)) return undefined;
    // The socket belongs to the supervisor's network namespace, and is only ever connected to the IPv4 listener.
    const descriptor = syscall("socket", AF_INET, type | SOCK_CLOEXEC, 0);
    return descriptor < 0 ? descriptor : { descriptor };
  }

  /**
   * Answers a `connect` call of process `pid`. `address` is the supervisor's copy of its argument. The result is a
   * promise if a connection to the server is attempted, and otherwise a negated errno.
   */
  connect(pid: number, { args }: Notification, address: string): number | Promise<number> {
    if (!this.#addresses.has(address)) return -EPERM;
    if (this.#connections.size >= MAX_CONNECTIONS) return -EMFILE;
    const socket = copyDescriptor(pid, Number(BigInt.asIntN(32, args[0])));
    if (socket < 0) return socket;
    const peerResult = syscall("getpeername", socket, new Uint8Array(16), Int32Array.of(16));
    if (peerResult === -ENOTCONN) return this.#openConnection(socket, address).finally(() => syscall("close", socket));
    syscall("close", socket);
    return peerResult || -EISCONN;
  }

  /**
   * Returns an upper estimate of the time that the guest has waited for the relay itself [s]. Bytes wait only while the
   * supervisor's thread is busy.
   */
  measureDelaySeconds(): number {
    const supervisorSeconds = readMainThreadSeconds();
    if (this.#wasActive) this.#delaySeconds += supervisorSeconds - this.#supervisorSeconds;
    this.#wasActive = false;
    this.#supervisorSeconds = supervisorSeconds;
    return this.#delaySeconds;
  }

  [Symbol.dispose](): void {
    this.#seccompListener?.[Symbol.dispose]();
    this.#listener.close();
    for (const resources of this.#connections) resources.dispose();
  }

  /** Returns the result of the guest's `connect`. */
  async #openConnection(socket: number, address: string): Promise<number> {
    const resources = new DisposableStack();
    this.#connections.add(resources);
    resources.defer(() => this.#connections.delete(resources));
    resources.defer(() => this.waitMeter.endWait(resources));
    const { signal } = resources.adopt(new AbortController(), (controller) => controller.abort());
    this.waitMeter.startWait(resources);
    let server: Deno.TcpConn;
    try {
      server = await Deno.connect({ ...splitAddress(address), signal });
    } catch (error) {
      resources.dispose();
      return -(constants.errno[(error as { code: keyof typeof constants.errno }).code] ?? EHOSTUNREACH);
    }
    if (resources.disposed) return server.close(), -ECONNABORTED;
    resources.use(server);
    this.waitMeter.endWait(resources);

    const { port } = this.#listener.addr;
    const socketAddress = new Uint8Array(16);
    socketAddress.set([AF_INET, 0, port >> 8, port & 0xff, ...LOOPBACK.split(".").map(Number)]);
    // This does not block: the handshake is local, and the listener's backlog exceeds MAX_CONNECTIONS.
    const result = syscall("connect", socket, socketAddress, socketAddress.length);
    if (result < 0 && result !== -EINPROGRESS) return resources.dispose(), result;
    syscall("getsockname", socket, socketAddress, Int32Array.of(socketAddress.length));
    this.#acceptCallbacks.set(formatAddress(socketAddress), (guest) => this.#copyBothWays(guest, server, resources));
    return result;
  }

  /** Any local process can connect to the listener, so a connection that the relay did not make is closed. */
  async #acceptConnections(): Promise<void> {
    try {
      for await (const connection of this.#listener) {
        const address = `${connection.remoteAddr.hostname}:${connection.remoteAddr.port}`;
        const callback = this.#acceptCallbacks.get(address);
        this.#acceptCallbacks.delete(address);
        if (callback) callback(connection);
        else connection.close();
      }
    } catch {
      // The supervisor has no free descriptor. The guest's connections get no answer, and it exceeds a time limit.
    }
  }

  async #copyBothWays(guest: Deno.TcpConn, server: Deno.TcpConn, resources: DisposableStack): Promise<void> {
    if (resources.disposed) return guest.close();
    using _connection = resources;
    resources.use(guest);
    const { waitMeter } = this;
    const requests = copyStream(guest, server, (byteCount) => {
      this.#wasActive = true;
      this.sentBytes += byteCount;
      waitMeter.startWait(resources);
    });
    const answers = copyStream(server, guest, () => {
      this.#wasActive = true;
      waitMeter.recordAnswer(resources);
    }).finally(() => waitMeter.endWait(resources));
    // An error on either side closes both connections, which is how the other side learns of it.
    await Promise.all([requests, answers]).catch(() => {});
  }
}

/** Copies until `source` ends, and then ends `destination`. It holds one buffer, so a slow reader slows the writer. */
async function copyStream(
  source: Deno.TcpConn,
  destination: Deno.TcpConn,
  onRead: (byteCount: number) => void,
): Promise<void> {
  destination.setNoDelay(true);
  const buffer = new Uint8Array(BUFFER_BYTES);
  for (let length; (length = await source.read(buffer)) !== null;) {
    onRead(length);
    for (let offset = 0; offset < length;) offset += await destination.write(buffer.subarray(offset, length));
  }
  await destination.closeWrite();
}

/** Splits HOST:PORT, and removes the brackets of an IPv6 address. */
function splitAddress(address: string): { hostname: string; port: number } {
  const offset = address.lastIndexOf(":");
  return { hostname: address.slice(0, offset).replace(/^\[|\]$/g, ""), port: Number(address.slice(offset + 1)) };
}
