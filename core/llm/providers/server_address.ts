// The addresses of model servers. The command line uses this module without loading a client.
import { InputError } from "../../base/errors.ts";
import type { LlmSettings } from "../../schema/llm_settings.ts";

export const OLLAMA_PORT = 11434;

export interface ServerAddress {
  /** Has no trailing slash. */
  url: string;
  /** HOST:PORT. */
  address: string;
  port: number;
}

/** Parses the base URL of an OpenAI-compatible API. No message quotes `text`, which may contain a key by mistake. */
export function parseBaseUrl(text: string): ServerAddress {
  const url = URL.parse(text);
  if (!url || !/^https?:$/.test(url.protocol) || url.port === "0" || /[*,]/.test(url.hostname)) {
    throw new InputError("Cannot use the value of --llm-url: expected a URL such as http://127.0.0.1:8080/v1");
  }
  if (url.username || url.password || url.search || url.hash) {
    throw new InputError(
      "--llm-url must not contain a user name, a password or a query, because run.json records it. " +
        "Pass a key with --llm-key-env",
    );
  }
  if (url.hostname === "0.0.0.0") url.hostname = "127.0.0.1";
  const port = Number(url.port || (url.protocol === "https:" ? 443 : 80));
  const path = url.pathname.replace(/\/+$/, "").replace(/\/chat\/completions$/, "");
  return { url: url.origin + path, address: `${url.hostname}:${port}`, port };
}

/** Parses `text` as Ollama parses OLLAMA_HOST. */
export function parseOllamaHost(text: string = ""): ServerAddress {
  const [, scheme, authority, path] = /^(?:(\w+):\/\/)?([^/]*)(.*)$/s.exec(text.trim().replace(/^["']|["']$/g, ""))!;
  const isBareIpv6 = /^[\da-f]*:[\da-f]*:[\da-f:]*$/i.test(authority);
  const [, hostname, rawPort] = isBareIpv6 ? ["", `[${authority}]`] : /^(.*?)(?::(\d+))?$/s.exec(authority)!;
  const port = Number(rawPort ?? (scheme === undefined ? OLLAMA_PORT : /^https$/i.test(scheme) ? 443 : 80));
  // A client reaches a server that listens on a wildcard address through loopback.
  const host = hostname === "" || hostname === "0.0.0.0" ? "127.0.0.1" : hostname === "[::]" ? "[::1]" : hostname;
  if (hostname.includes("@")) {
    throw new InputError("The Ollama host must not contain a user name or password, because run.json records it");
  }
  const url = URL.parse(`${scheme ?? "http"}://${host}:${port}${path}`);
  if (!url || !/^https?:$/.test(url.protocol) || port === 0 || /[?#*,]/.test(text)) {
    throw new InputError(`Cannot use "${text}" as the Ollama host: expected HOST, HOST:PORT or http://HOST:PORT`);
  }
  const address = `${url.hostname}:${port}`;
  return { url: `${url.protocol}//${address}${url.pathname.replace(/\/+$/, "")}`, address, port };
}

/**
 * Returns where prompts would go, as a phrase, if that needs `--allow-cloud`. It sends no request. An Ollama server on
 * another machine does not need it, because preflight can ask that server whether it forwards them.
 */
export function findRemoteLocation(model: string, serverUrl: string, api: LlmSettings["llmApi"]): string | undefined {
  const { hostname } = new URL(serverUrl);
  if (api === "openai" && !/^(localhost|127(\.\d+){3}|\[::1\])$/.test(hostname)) return `on ${hostname}`;
  if (/[:-]cloud$/i.test(model) || /(^|\.)ollama\.com\.?$/.test(hostname)) return "in Ollama's cloud";
}
