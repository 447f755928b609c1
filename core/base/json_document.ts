// Parses user-written JSON, which may have comments, trailing commas and a byte-order mark. Errors name the file and
// the line.
import { findNodeAtLocation, parse, parseTree, printParseErrorCode, visit } from "jsonc-parser";
import { InputError } from "./errors.ts";
import { readInputFile } from "./file_system.ts";
import { createEncodingError } from "./text_encoding.ts";

export const MAX_JSON_BYTES: number = 32 << 20;
const MAX_DEPTH = 32;
const PARSE_OPTIONS = { allowTrailingComma: true };

export interface JsonDocument {
  file: string;
  text: string;
  value: unknown;
}

/** The location of a value in a document: `path` lists the keys and indices from the root. */
export interface JsonLocation {
  document: JsonDocument;
  path: (string | number)[];
}

/** `description` names the file in error messages, such as "the suite". */
export function readJson(file: string, description: string): JsonDocument {
  return parseJson(file, readInputFile(file, description, MAX_JSON_BYTES));
}

/** @throws {InputError} If `bytes` are not valid UTF-8 JSON, have a duplicate key, or are nested too deeply. */
export function parseJson(file: string, bytes: Uint8Array): JsonDocument {
  let text: string;
  try {
    text = new TextDecoder("utf-8", { fatal: true }).decode(bytes);
  } catch {
    throw createEncodingError(file);
  }
  const throwSyntaxError = (line: number, column: number, cause: string): never => {
    throw new InputError(`${file}:${line + 1}:${column + 1}: ${cause}`);
  };
  // For each enclosing object or array, the keys that it has so far.
  const keyStack: Set<string>[] = [];
  const enterContainer = (_offset: number, _length: number, line: number, column: number): void => {
    if (keyStack.push(new Set()) > MAX_DEPTH) {
      throwSyntaxError(line, column, `nested more than ${MAX_DEPTH} levels deep`);
    }
  };
  visit(text, {
    onObjectBegin: enterContainer,
    onArrayBegin: enterContainer,
    onObjectEnd: () => keyStack.pop(),
    onArrayEnd: () => keyStack.pop(),
    onObjectProperty(key, _offset, _length, line, column) {
      if (keyStack.at(-1)!.has(key)) throwSyntaxError(line, column, `the key "${key}" is given twice`);
      if (key === "__proto__") throwSyntaxError(line, column, `"${key}" cannot be a key`);
      keyStack.at(-1)!.add(key);
    },
    onError(code, offset, length, line, column) {
      const cause = printParseErrorCode(code).replace(/(?<!^)[A-Z]/g, " $&").toLowerCase();
      const position = length > 0 ? `at ${text.slice(offset, offset + Math.min(length, 30))}` : "at the end";
      throwSyntaxError(line, column, `not valid JSON: ${cause} ${position}`);
    },
  }, PARSE_OPTIONS);
  return { file, text, value: parse(text, [], PARSE_OPTIONS) };
}

export function getRootLocation(document: JsonDocument): JsonLocation {
  return { document, path: [] };
}

export function getChildLocation({ document, path }: JsonLocation, ...keys: (string | number)[]): JsonLocation {
  return { document, path: [...path, ...keys] };
}

/** Creates an error of the form "FILE:LINE: KEY: PROBLEM". For a missing key, LINE is that of the enclosing value. */
export function createInputError({ document: { file, text }, path }: JsonLocation, problem: string): InputError {
  const tree = parseTree(text, [], PARSE_OPTIONS)!;
  let node;
  for (let depth = path.length; !node; depth--) node = findNodeAtLocation(tree, path.slice(0, depth));
  const line = text.slice(0, node.offset).split(/\r\n?|\n/).length;
  const keyPath = path.map((key) => typeof key === "number" ? `[${key}]` : `.${key}`).join("").replace(/^\./, "");
  return new InputError(`${file}:${line}: ${keyPath && `${keyPath}: `}${problem}`);
}
