// Starts `armlock dev` in a child process.
import type { LiveState } from "../../core/viewer/live/live_state.ts";
import type { TestDirectory } from "./armlock.ts";

/** Resolves once the command has printed its address. Declare the result with `await using`. */
export async function startDevServer(directory: TestDirectory, ...args: string[]) {
  const child = directory.spawnCommand(["dev", ...args]);
  const stderr = new Response(child.stderr).text();
  const address = Promise.withResolvers<URL>();
  let stdout = "";
  const reading = (async () => {
    for await (const text of child.stdout.pipeThrough(new TextDecoderStream())) {
      const [, url] = /^Open (\S+)\n/m.exec(stdout += text) ?? [];
      if (url) address.resolve(new URL(url));
    }
    address.reject(new Error(`dev exited: ${await stderr}`));
  })();
  const url = await address.promise;
  let version = 0;
  return {
    url,
    getOutput: () => stdout,
    /** Follows the server's state as the page does, and returns the next one for which `predicate` holds. */
    async waitForState(predicate: (state: LiveState) => unknown): Promise<LiveState> {
      while (true) {
        const signal = AbortSignal.timeout(180_000);
        const response = await (await fetch(`${url.origin}/state${url.search}&after=${version}`, { signal })).json();
        version = response.version;
        if (predicate(response.state)) return response.state;
      }
    },
    async [Symbol.asyncDispose]() {
      child.kill();
      await Promise.all([child.status, reading]);
    },
  };
}
