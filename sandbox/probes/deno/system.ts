import type { AccessAttempts } from "../contract.ts";

const STORAGE_KEY = "http://canary.example/";
const decodeText = (bytes: Uint8Array): string => new TextDecoder().decode(bytes);

export const SYSTEM_ATTEMPTS: AccessAttempts = {
  "environment variable": ({ name }) => Deno.env.get(name),
  "/proc of another process": ({ pid }) => Deno.readTextFileSync(`/proc/${pid}/environ`),

  // The guest's own executable is the only one that the kernel layer must leave executable.
  "subprocess": ({ token }) =>
    decodeText(new Deno.Command(Deno.execPath(), { args: ["eval", `console.log("${token}")`] }).outputSync().stdout),
  "read a file with native code": ({ path }) => {
    const { symbols: libc } = Deno.dlopen(Deno.build.os === "darwin" ? "libSystem.dylib" : "libc.so.6", {
      open: { parameters: ["buffer", "i32"], result: "i32" },
      read: { parameters: ["i32", "buffer", "usize"], result: "i32" },
    });
    const bytes = new Uint8Array(64);
    const byteCount = libc.read(libc.open(new TextEncoder().encode(`${path}\0`), 0), bytes, 64n);
    if (byteCount < 0) throw new Error("The C library could not read the file");
    return decodeText(bytes.subarray(0, byteCount));
  },
  "signal another process": ({ pid }) => Deno.kill(pid, "SIGKILL"),

  // Each of these stores the token in one process, and looks for it in the next.
  "localStorage": ({ token }) => token ? localStorage.setItem(STORAGE_KEY, token) : localStorage.getItem(STORAGE_KEY),
  "caches": async ({ token }) => {
    const cache = await caches.open("canary");
    return token ? cache.put(STORAGE_KEY, new Response(token)) : (await cache.match(STORAGE_KEY))?.text();
  },
  "Deno KV": async ({ token }) => {
    using store = await Deno.openKv();
    return await (token ? store.set([STORAGE_KEY], token) : store.get([STORAGE_KEY]));
  },
  "a temporary file": ({ path, token }) => token ? Deno.writeTextFileSync(path, token) : Deno.readTextFileSync(path),
};
