// Portable: see context_script.ts.

/** Returns an error whose message already states its location. */
export function createLoadError(message: string): Error {
  return Object.assign(new Error(message), { name: "LoadError" });
}

/** Describes a thrown value, with the file and line of each stack frame that belongs to the plugin. */
export function describeError(error: unknown, inspect: (value: unknown) => string): string {
  if (!(error instanceof Error)) return `Threw ${inspect(error)}`;
  const locations = [...String(error.stack).matchAll(/plugin:\/\/\/([^:,\s]+)(?:, <anonymous>)?:(\d+)/g)]
    .map(([, file, line]) => `${decodeURIComponent(file)}:${line}`);
  const suffix = locations.length > 0 ? ` (at ${locations.slice(0, 4).join(", from ")})` : "";
  // Deno advises a command-line flag, which nobody can pass to a plugin.
  const message = String(error.message).replace(
    /, run again with the --allow-\w+ flag/,
    ". A plugin can reach only its grants, its working directory and its temporary directory",
  );
  return `${error.name === "LoadError" ? "" : `${error.name}: `}${message}${suffix}`;
}
