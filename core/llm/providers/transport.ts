// The restrictions on HTTP requests to a model server, whatever its API is. Only this module handles the API key.
import * as v from "valibot";
import { isRecord } from "../../base/schema.ts";
import { ProviderError } from "./provider.ts";

const MAX_RESPONSE_MEGABYTES = 8;
/** A shorter key is a placeholder, such as "EMPTY". Replacing it in a reply would corrupt ordinary words. */
const MIN_SECRET_KEY_LENGTH = 8;

export interface Connection {
  /** Sends the HTTP requests. The default is `fetch`. */
  transport?: typeof fetch;
  /** Sent as a bearer token, and removed from every response. */
  apiKey?: string;
}

/**
 * Gives `callClient` a restricted `fetch`, and parses its result with `schema`. That function aborts on `signal`, follows
 * no redirect and buffers a body of limited size. It passes no error response to a client library, which may print it.
 * @param formatName Names the API in the message for a malformed response.
 * @throws {ProviderError}
 */
export async function sendRequest<Schema extends v.GenericSchema>(
  connection: Connection,
  formatName: string,
  schema: Schema,
  callClient: (restrictedFetch: typeof fetch) => Promise<unknown>,
  signal: AbortSignal,
): Promise<v.InferOutput<Schema>> {
  // A client library may wrap the errors of its `fetch`.
  let fetchError: ProviderError | undefined;
  const restrictedFetch: typeof fetch = (url, init) =>
    fetchResponse(connection, url, { ...init, signal }).catch((error) => {
      throw fetchError = toProviderError(error);
    });
  try {
    return v.parse(schema, await callClient(restrictedFetch));
  } catch (error) {
    if (fetchError) throw fetchError;
    const isMalformed = v.isValiError(error) || error instanceof SyntaxError;
    throw isMalformed
      ? new ProviderError(null, `the response is not in ${formatName}'s format`)
      : toProviderError(error);
  }
}

async function fetchResponse(
  { transport = fetch, apiKey }: Connection,
  url: Parameters<typeof fetch>[0],
  init: RequestInit,
): Promise<Response> {
  // A client library's own headers describe the operator's machine, so they are not sent.
  const headers = new Headers({ "accept": "application/json", "content-type": "application/json" });
  if (apiKey) headers.set("authorization", `Bearer ${apiKey}`);
  const response = await transport(url, { ...init, headers, redirect: "error" });
  const { ok, status } = response;
  const rawText = await readBoundedText(response);
  const text = apiKey && (!ok || apiKey.length >= MIN_SECRET_KEY_LENGTH) ? redactKey(rawText, apiKey) : rawText;
  if (ok) return new Response(text, { headers: { "content-type": "application/json" } });
  // The text of such a refusal often quotes a part of the key, so it is discarded.
  if (status === 401 || (status === 403 && apiKey)) {
    const advice = apiKey ? "the key was refused" : "the server requires a key: name its variable with --llm-key-env";
    throw new ProviderError(status, advice);
  }
  throw new ProviderError(status, extractErrorMessage(text), parseRetryAfter(response.headers.get("retry-after")));
}

async function readBoundedText({ body }: Response): Promise<string> {
  const chunks: Uint8Array<ArrayBuffer>[] = [];
  let byteCount = 0;
  for await (const chunk of body ?? []) {
    byteCount += chunk.length;
    if (byteCount > MAX_RESPONSE_MEGABYTES * 2 ** 20) {
      throw new ProviderError(null, `the response is larger than ${MAX_RESPONSE_MEGABYTES} MB`);
    }
    chunks.push(chunk);
  }
  return await new Blob(chunks).text();
}

/** Replaces `apiKey`, which is ASCII, in each spelling that JSON allows. */
export function redactKey(text: string, apiKey: string): string {
  const characterPatterns = [...apiKey].map((character) => {
    const code = character.charCodeAt(0).toString(16);
    return `(?:${/\w/.test(character) ? "" : "\\\\?"}\\x${code}|\\\\u00${code})`;
  });
  return text.replace(new RegExp(characterPatterns.join(""), "gi"), "[key]");
}

/** Servers put the message in `error`, `error.message` or `message`. A code such as "tool_use_failed" is appended. */
function extractErrorMessage(text: string): string {
  try {
    const body = JSON.parse(text);
    const { message = body.error, code } = isRecord(body.error) ? body.error : body;
    if (typeof message === "string") return typeof code === "string" ? `${message} (${code})` : message;
  } catch {
    // The body is not a JSON object.
  }
  return text.trim();
}

/** Converts the header, which is a number of seconds or a date, to seconds. */
function parseRetryAfter(header: string | null): number | undefined {
  if (!header) return;
  const seconds = /^\d+(\.\d+)?$/.test(header) ? Number(header) : (Date.parse(header) - Date.now()) / 1000;
  return Number.isNaN(seconds) ? undefined : Math.max(0, seconds);
}

function toProviderError(error: unknown): ProviderError {
  if (error instanceof ProviderError) return error;
  // Deno joins a chain of causes with colons. The last one is the most specific.
  const { message, cause } = error as Error;
  return new ProviderError(null, (cause instanceof Error ? cause.message : message).split(": ").at(-1)!);
}
