type ConsoleConstructor = new (writeText: (text: string) => void) => Console;

/** Deno's own Console class formats exactly as users expect and, unlike node:console, is already loaded. */
export function createConsole(writeText: (text: string) => void): Console {
  const runtime = Deno as unknown as Record<symbol, { Console: ConsoleConstructor }> & { internal: symbol };
  return new runtime[runtime.internal].Console(writeText);
}

/** Redirects the console and the standard streams to `writeText`, because the real standard output carries frames. */
export function captureOutput(writeText: (text: string) => void): void {
  globalThis.console = createConsole(writeText);
  const decoder = new TextDecoder();
  const writeSync = (bytes: Uint8Array): number => {
    writeText(decoder.decode(bytes, { stream: true }));
    return bytes.length;
  };
  for (const stream of [Deno.stdout, Deno.stderr]) {
    Object.assign(stream, { writeSync, write: (bytes: Uint8Array) => Promise.resolve(writeSync(bytes)) });
  }
}

/** Formats a value on one short line, for an error message. */
export function inspectValue(value: unknown): string {
  return Deno.inspect(value, { depth: 1, iterableLimit: 6, strAbbreviateSize: 40, breakLength: Infinity });
}
