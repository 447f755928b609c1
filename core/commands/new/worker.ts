import { dirname, join } from "node:path";
import { InputError } from "../../base/errors.ts";
import { pathExists } from "../../base/file_system.ts";
import { INSTALLATION_DIRECTORY } from "../../base/installation.ts";
import { quoteShellArgument } from "../../base/escape.ts";
import { printLine } from "../../base/print.ts";
import { buildEditorFiles, readTextFiles } from "./editor_files.ts";
import { ENTRY_FILE_NAMES } from "../../plugins/load_plugin.ts";
import { listBuiltInPlugins } from "../../plugins/locate_plugin.ts";

export interface NewInput {
  directory: string;
  /** The directory as it was written on the command line. */
  inputPath: string;
  exercise: boolean;
  python: boolean;
  llm?: boolean;
}

const TEMPLATES = {
  typescript: { minimal: "templates/typescript", exercise: "plugins/learner", llm: "plugins/llm" },
  python: { minimal: "templates/python", exercise: "templates/python_exercise", llm: "templates/python_llm" },
};

export default function createPlugin({ directory, inputPath, exercise, python, llm }: NewInput): number {
  const language = python ? "python" : "typescript";
  const template = readTextFiles(
    join(INSTALLATION_DIRECTORY, TEMPLATES[language][llm ? "llm" : exercise ? "exercise" : "minimal"]),
  );
  const files = { ...template, ...buildEditorFiles(language) };
  // An entry file in another language is also a conflict, because only one entry file is loaded.
  const topLevelNames = [...ENTRY_FILE_NAMES, ...Object.keys(files)].map((path) => path.split("/")[0]);
  const existingName = topLevelNames.find((name) => pathExists(join(directory, name)));
  if (existingName) {
    const path = join(inputPath, existingName);
    throw new InputError(`${path} exists, and nothing is ever overwritten: choose another directory`);
  }
  for (const [name, text] of Object.entries(files)) {
    Deno.mkdirSync(dirname(join(directory, name)), { recursive: true });
    Deno.writeTextFileSync(join(directory, name), text, { createNew: true });
  }

  // Without the ./ prefix, the path would be parsed as the name of a built-in plugin or as an option.
  const pluginArgument = quoteShellArgument(
    listBuiltInPlugins().includes(inputPath) || inputPath.startsWith("-") ? `./${inputPath}` : inputPath,
  );
  const entryPath = join(inputPath, ENTRY_FILE_NAMES.find((name) => name in template)!);
  printLine(`Wrote ${entryPath}. ${exercise ? "It has two functions left to write" : "It works as it is"}. Next:`);
  const runOptions = llm ? "--scene so101-reach --llm NAME" : "--scene two-link";
  printLine(`  armlock check ${pluginArgument}\n  armlock run ${pluginArgument} ${runOptions}`);
  return 0;
}
