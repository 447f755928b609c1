// deno-lint-ignore no-control-regex
const CONTROL_CHARACTERS = /[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069]/g;

/** Makes untrusted text safe to print, by writing control and bidirectional characters as \uXXXX. Keeps LF and tab. */
export function escapeControlCharacters(text: string): string {
  return text.replaceAll("\r\n", "\n").replace(CONTROL_CHARACTERS, (character) => {
    return `\\u${character.charCodeAt(0).toString(16).padStart(4, "0")}`;
  });
}

/** Escapes control characters, and replaces each line break or tab and the whitespace around it with one space. */
export function escapeToSingleLine(text: string): string {
  return escapeControlCharacters(text).replace(/\s*[\n\t]\s*/g, " ");
}

/** Quotes `text`, if needed, so that a POSIX shell parses it as one argument. */
export function quoteShellArgument(text: string): string {
  return /^[\w./:=@+-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}
