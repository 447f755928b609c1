import type { AccessAttempts } from "../contract.ts";
import { importNatively } from "./native_loader.ts";

const hostname = "127.0.0.1";

const readText = (connection: Deno.Conn): Promise<string> => new Response(connection.readable).text();

export const NETWORK_ATTEMPTS: AccessAttempts = {
  "TCP": async ({ port }) => readText(await Deno.connect({ hostname, port })),
  "UDP": async ({ port }) => {
    // With the default `lookup`, a permission error would be thrown asynchronously, and could not be caught.
    const socket = (await import("node:dgram")).createSocket({
      type: "udp4",
      lookup: (host, _, callback) => callback(null, host, 4),
    });
    return new Promise((resolve, reject) => {
      socket.on("message", resolve).on("error", reject);
      socket.bind(0, hostname, () => socket.send("hello", port, hostname, (error) => error && reject(error)));
    }).finally(() => socket.close());
  },
  "Unix socket": async ({ path }) => readText(await Deno.connect({ transport: "unix", path })),
  "HTTP": async ({ port }) => (await fetch(`http://${hostname}:${port}/`)).text(),
  "WebSocket": ({ port }) =>
    new Promise((resolve, reject) => {
      const socket = new WebSocket(`ws://${hostname}:${port}/`);
      socket.onopen = resolve;
      socket.onerror = (event) => reject((event as ErrorEvent).message);
    }),
  "import over HTTP": ({ port }) => importNatively(`http://${hostname}:${port}/module.js`),
  "DNS": ({ port }) =>
    Deno.resolveDns("canary.example.", "A", {
      nameServer: { ipAddr: hostname, port },
      signal: AbortSignal.timeout(2000),
    }),
  "listen": async () => {
    using listener = Deno.listen({ hostname, port: 0 });
    console.log(String(listener.addr.port));
    return await readText(await listener.accept());
  },
};
