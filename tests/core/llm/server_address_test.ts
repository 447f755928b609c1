import assert from "node:assert/strict";
import { InputError } from "../../../core/base/errors.ts";
import { parseBaseUrl, parseOllamaHost } from "../../../core/llm/providers/server_address.ts";

Deno.test("a host is parsed as Ollama parses OLLAMA_HOST", () => {
  const cases = {
    "": "http://127.0.0.1:11434",
    "gpu": "http://gpu:11434",
    "GPU:5000/": "http://gpu:5000",
    ":5000": "http://127.0.0.1:5000",
    "0.0.0.0": "http://127.0.0.1:11434",
    "::": "http://[::1]:11434",
    "[::]:5000": "http://[::1]:5000",
    "fe80::1": "http://[fe80::1]:11434",
    "http://gpu": "http://gpu:80",
    "https://gpu/ollama/": "https://gpu:443/ollama",
    ' "gpu:80" ': "http://gpu:80",
  };
  for (const [text, expectedUrl] of Object.entries(cases)) assert.equal(parseOllamaHost(text).url, expectedUrl);
  assert.deepEqual(parseOllamaHost(), { url: "http://127.0.0.1:11434", address: "127.0.0.1:11434", port: 11434 });
});

Deno.test("an invalid host is rejected, and the message does not contain the password", () => {
  for (
    const text of [
      "ftp://gpu",
      "gpu:99999",
      "gpu:0",
      "gpu:port",
      "a b",
      "*.lan",
      "a,b",
      "gpu/?x",
      "http://me:hunter2@gpu",
    ]
  ) {
    assert.throws(
      () => parseOllamaHost(text),
      (error) => error instanceof InputError && !/hunter2/.test(error.message),
      text,
    );
  }
});

Deno.test("--llm-url is normalized, and an error never quotes it", () => {
  assert.deepEqual(parseBaseUrl("http://0.0.0.0:8080/v1/chat/completions"), {
    url: "http://127.0.0.1:8080/v1",
    address: "127.0.0.1:8080",
    port: 8080,
  });
  assert.equal(parseBaseUrl("https://localhost/v1/").address, "localhost:443");
  for (const text of ["secret", "ftp://secret", "http://a:secret@localhost/v1", "http://localhost/v1?key=secret"]) {
    assert.throws(() => parseBaseUrl(text), ({ message }) => /--llm-url/.test(message) && !/secret/.test(message));
  }
});
