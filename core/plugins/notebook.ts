// Converts a Jupyter notebook to the Python module that runs in its place.
import * as v from "valibot";
import { InputError } from "../base/errors.ts";
import { MAX_JSON_BYTES } from "../base/json_document.ts";

export const NOTEBOOK_FILE = /\.ipynb$/i;

const notebookSchema = v.object({
  cells: v.array(v.object({ cell_type: v.string(), source: v.union([v.string(), v.array(v.string())]) })),
});
/** The cell magics whose body is Python. The body of any other one, such as %%bash, is dropped. */
const PYTHON_CELL_MAGIC = /^\s*%%(time|capture|(write)?file\s+(-a\s+)?\S+\.py)(?=\s).*\n?/;
/** A line magic, a shell command, or a request for help. A continuation line that starts with != or % is Python. */
const IPYTHON_LINE = /^([ \t]{0,200})(%[a-z]\w*(?:[ \t].*)?|![^=\n].*|\w+ = !.*|[\w.]+\?\??)$/gm;

/**
 * Returns the code cells in order, without IPython's own syntax.
 *
 * @throws {InputError} If `bytes` are not a notebook of format 4.
 */
export function convertNotebook(path: string, bytes: Uint8Array): string {
  try {
    if (bytes.length > MAX_JSON_BYTES) throw new Error(`it is larger than ${MAX_JSON_BYTES >> 20} MB`);
    return v.parse(notebookSchema, JSON.parse(new TextDecoder().decode(bytes))).cells
      .filter((cell) => cell.cell_type === "code")
      .map(({ source }) => [source].flat().join("").replace(PYTHON_CELL_MAGIC, ""))
      .filter((source) => !/^\s*%%/.test(source))
      .map((source) => `${source.replace(IPYTHON_LINE, "$1pass  # $2")}\n`).join("\n");
  } catch (error) {
    throw new InputError(`${path} is not a valid notebook: ${(error as Error).message.slice(0, 200)}`);
  }
}

/** Returns a source file's text, or a notebook's code. An invalid notebook has none. */
export function readSourceText(path: string, bytes: Uint8Array): string {
  if (!NOTEBOOK_FILE.test(path)) return new TextDecoder().decode(bytes);
  try {
    return convertNotebook(path, bytes);
  } catch {
    return "";
  }
}
