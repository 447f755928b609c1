import { OMISSION_REASONS, type OmittedFile } from "./snapshot.ts";

/** How Python, NumPy, Deno and the module loader report a file that does not exist. */
const MISSING_FILE = /no such file|not found|not among the plugin's files|Cannot import/i;
const PATH_TOKEN = /[^\s'"():,]+/g;

/** If the error `message` is about a file that was left out of the plugin's copy, appends the reason to it. */
export function explainOmittedFile(message: string, omittedFiles: OmittedFile[] = []): string {
  if (omittedFiles.length === 0 || !MISSING_FILE.test(message)) return message;
  const words = message.match(PATH_TOKEN)!.map((word) => `${word.replace(/^\.\//, "")}/`);
  const omitted = omittedFiles.find(({ path }) =>
    message.includes(`'${path}'`) || words.some((word) => word.startsWith(`${path}/`))
  );
  if (!omitted) return message;
  return `${message}. ${omitted.path} was left out of the plugin's copy because it is ${
    OMISSION_REASONS[omitted.reason]
  }`;
}
