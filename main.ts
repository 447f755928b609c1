// Parses the arguments and runs one command. core/commands/NAME/cli.ts defines a command's options and permissions, and
// starts core/commands/NAME/worker.ts in a worker that has only those permissions.
import { Command, CommanderError } from "commander";
import { serializeError } from "./core/base/errors.ts";
import { printDiagnostic } from "./core/base/print.ts";
import { VERSION } from "./core/base/installation.ts";

const COMMAND_NAMES =
  "run dev list new check trace report train freeze handout grade merge replay audit verify mcp serve"
    .split(" ");

// `deno task` changes to the project's directory. Restore the user's, so that relative paths resolve against it.
const userDirectory = Deno.env.get("ARMLOCK_CWD");
if (userDirectory) Deno.chdir(userDirectory);

const program = new Command("armlock")
  .description("Runs robot controllers that nobody has to trust, and returns scores that anybody can check.")
  .version(VERSION)
  .configureOutput({ writeErr: (text) => printDiagnostic(text.trimEnd()) })
  .exitOverride();

try {
  // Importing only the requested command shortens startup. Help and usage errors need all of them.
  for (const name of COMMAND_NAMES.includes(Deno.args[0]) ? [Deno.args[0]] : COMMAND_NAMES) {
    (await import(`./core/commands/${name}/cli.ts`)).default(program.command(name));
  }
  await program.parseAsync(Deno.args, { from: "user" });
} catch (error) {
  if (error instanceof CommanderError) Deno.exit(error.exitCode === 0 ? 0 : 2);
  const { message, status } = serializeError(error);
  printDiagnostic(`error: ${message}`);
  Deno.exitCode = status;
}
Deno.exit();
