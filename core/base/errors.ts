/** An expected failure. Its message is printed without a stack trace, and the command exits with `status`. */
export class CommandError extends Error {
  constructor(message: string, readonly status: number) {
    super(message);
  }
}

/** Invalid usage or input. The exit status is 2. */
export class InputError extends CommandError {
  constructor(message: string) {
    super(message, 2);
  }
}

/** The input is valid, but Armlock cannot or must not run the command. The exit status is 3. */
export class RefusedError extends CommandError {
  constructor(message: string) {
    super(message, 3);
  }
}

export interface SerializedError {
  message: string;
  status: number;
}

/** Converts an error to data that can be posted between workers. Only an internal error keeps its stack trace. */
export function serializeError(error: unknown): SerializedError {
  if (error instanceof CommandError) return { message: rewritePermissionHint(error.message), status: error.status };
  if (!(error instanceof Error)) return { message: `Internal error: ${Deno.inspect(error)}`, status: 3 };
  const isSystemError = /\(os error \d+\)|^Requires all access/.test(error.message);
  const message = isSystemError ? rewritePermissionHint(error.message) : `Internal error: ${error.stack}`;
  return { message, status: 3 };
}

/** Replaces Deno's advice to pass `--allow-all`, which is not an Armlock option and would disable confinement. */
function rewritePermissionHint(message: string): string {
  return message.replace(
    /Requires all access to (".*?"), run again with the --allow-all flag/,
    "$1 is under /dev, /proc or /sys, which Deno does not let a confined program access. Use another path",
  );
}
