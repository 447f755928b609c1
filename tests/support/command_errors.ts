import assert from "node:assert/strict";
import { Command, CommanderError } from "commander";
import { InputError } from "../../core/base/errors.ts";

/**
 * Asserts that a command rejects `args` with an error for which main.ts exits with status 2. The command runs in this
 * process, so paths in `args` must be absolute.
 *
 * @param defineCommand The default export of the command's cli.ts.
 */
export async function assertInvalidArguments(
  defineCommand: (command: Command) => void,
  args: string[],
  message: RegExp,
) {
  const command = new Command().exitOverride().configureOutput({ writeErr() {} });
  defineCommand(command);
  await assert.rejects(command.parseAsync(args, { from: "user" }), (error: Error) => {
    assert.ok(error instanceof InputError || error instanceof CommanderError, error.stack);
    assert.match(error.message, message);
    return true;
  });
}
