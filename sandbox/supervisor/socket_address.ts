import { readMemory } from "../confinement/seccomp_listener.ts";

export const AF_UNIX = 1, AF_INET = 2, AF_INET6 = 10, AF_NETLINK = 16;

const decoder = new TextDecoder();

/** Reads and formats the struct sockaddr that a thread has passed to a system call. */
export function readAddress(threadId: number, pointer: bigint, length: bigint): string {
  return formatAddress(readMemory(threadId, pointer, Number(BigInt.asUintN(32, length))));
}

/** Formats a struct sockaddr. An abstract Unix socket starts with "@". */
export function formatAddress(bytes: Uint8Array): string {
  const family = bytes[0] | bytes[1] << 8, port = bytes[2] << 8 | bytes[3];
  if (family === AF_INET && bytes.length >= 8) return `${bytes.subarray(4, 8).join(".")}:${port}`;
  if (family === AF_INET6 && bytes.length >= 24) {
    const groups = Array.from({ length: 8 }, (_, i) => (bytes[8 + 2 * i] << 8 | bytes[9 + 2 * i]).toString(16));
    return `${new URL(`http://[${groups.join(":")}]`).hostname}:${port}`;
  }
  if (family === AF_UNIX) return decoder.decode(bytes.subarray(2, 110)).replace(/^\0/, "@").split("\0")[0];
  return `(address family ${family})`;
}
