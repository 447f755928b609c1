// Parsers for the values of command-line options.
import { resolve } from "node:path";
import { InvalidArgumentError } from "commander";

export function createNumberParser(min: number, max: number): (text: string) => number {
  return (text) => {
    if (text.trim() !== "" && Number(text) >= min && Number(text) <= max) return Number(text);
    throw new InvalidArgumentError(`Expected a number from ${min} to ${max}.`);
  };
}

export function createIntegerParser(min: number, max: number = Number.MAX_SAFE_INTEGER): (text: string) => number {
  return (text) => {
    if (/^-?\d+$/.test(text) && Number(text) >= min && Number(text) <= max) return Number(text);
    throw new InvalidArgumentError(`Expected an integer from ${min} to ${max}.`);
  };
}

export function parseAbsolutePath(text: string): string {
  return resolve(text);
}

/** Creates the parser of a repeatable option, which collects its values in an array. */
export function createRepeatedParser<T>(parseValue: (text: string) => T): (text: string, previousValues?: T[]) => T[] {
  return (text, previousValues = []) => [...previousValues, parseValue(text)];
}
