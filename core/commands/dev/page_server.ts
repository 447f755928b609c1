// Serves the page of `dev` and its state. It has no request that changes anything, and it serves no file.
import { createHash, timingSafeEqual } from "node:crypto";
import { InputError, serializeError } from "../../base/errors.ts";
import type { ViewerBundle } from "../../viewer/bundle.ts";
import type { LiveState, StateResponse } from "../../viewer/live/live_state.ts";

const HOST_NAMES = ["127.0.0.1", "localhost"];
const COMMON_HEADERS = {
  "cache-control": "no-store",
  "cross-origin-resource-policy": "same-origin",
  "referrer-policy": "no-referrer",
  "x-content-type-options": "nosniff",
};

export class PageServer implements AsyncDisposable {
  /** The page's address, which includes the token. */
  readonly url: string;
  readonly #token = crypto.getRandomValues(new Uint8Array(16)).toHex();
  readonly #server: Deno.HttpServer<Deno.NetAddr>;
  readonly #abortController = new AbortController();
  readonly #bundle: Promise<ViewerBundle>;
  #response: StateResponse | undefined;
  #nextState = Promise.withResolvers<void>();

  /** A `port` of 0 selects a free one. */
  constructor(port: number, createBundle: () => Promise<ViewerBundle>) {
    try {
      this.#server = Deno.serve({
        hostname: HOST_NAMES[0],
        port,
        signal: this.#abortController.signal,
        onListen() {},
        onError: (error) => createResponse(500, serializeError(error).message),
      }, (request) => this.#handleRequest(request));
    } catch (error) {
      throw new InputError(`Cannot listen on port ${port}: ${(error as Error).message}. Choose another --port`);
    }
    this.url = `http://${HOST_NAMES[0]}:${this.#server.addr.port}/?token=${this.#token}`;
    this.#bundle = createBundle();
    // The request for the page reports the error.
    this.#bundle.catch(() => {});
  }

  setState(state: LiveState): void {
    this.#response = { version: (this.#response?.version ?? 0) + 1, state };
    this.#nextState.resolve();
    this.#nextState = Promise.withResolvers();
  }

  async [Symbol.asyncDispose](): Promise<void> {
    this.#abortController.abort();
    // esbuild is a child process until it has finished.
    await Promise.allSettled([this.#bundle]);
  }

  async #handleRequest(request: Request): Promise<Response> {
    // Another site can make a browser send requests here, under that site's own name if it rebinds its DNS record.
    const [host, origin] = ["host", "origin"].map((name) => request.headers.get(name));
    const { port } = this.#server.addr;
    const allowedHosts = HOST_NAMES.map((name) => new URL(`http://${name}:${port}`).host);
    if (!allowedHosts.includes(host!)) {
      return createResponse(403, `The Host header must be ${allowedHosts.join(" or ")}`);
    }
    if (origin !== null && origin !== `http://${host}`) return createResponse(403, `The Origin must be http://${host}`);
    const { pathname, searchParams } = new URL(request.url);
    if (!timingSafeEqual(hashToken(searchParams.get("token") ?? ""), hashToken(this.#token))) {
      return createResponse(403, "The token is missing or wrong: open the address that `armlock dev` printed");
    }
    if (request.method !== "GET") return createResponse(405, "The method must be GET", { allow: "GET" });
    if (pathname === "/") return createPageResponse(await this.#bundle);
    if (pathname !== "/state") return createResponse(404, "The path must be / or /state");
    if (!this.#response || this.#response.version <= Number(searchParams.get("after"))) await this.#nextState.promise;
    return createResponse(200, JSON.stringify(this.#response), { "content-type": "application/json" });
  }
}

/** Hashes have equal lengths, which a constant-time comparison needs. */
function hashToken(token: string): Uint8Array {
  return createHash("sha256").update(token).digest();
}

function createResponse(status: number, body: string, headers: Record<string, string> = {}): Response {
  return new Response(body, { status, headers: { ...COMMON_HEADERS, ...headers } });
}

function createPageResponse(bundle: ViewerBundle): Response {
  const nonce = crypto.randomUUID();
  const html = `<!doctype html>
<html lang="en">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>Armlock dev</title>
<style nonce="${nonce}">${bundle.style}</style>
<body><p class="noscript-message">This page needs JavaScript.</p>
<script nonce="${nonce}">${bundle.script}</script>
</html>
`;
  return createResponse(200, html, {
    "content-type": "text/html; charset=utf-8",
    "content-security-policy": `default-src 'none'; script-src 'nonce-${nonce}'; style-src 'nonce-${nonce}'; ` +
      "connect-src 'self'; frame-ancestors 'none'; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'",
  });
}
