import { InvalidArgumentError, Option } from "commander";
import { InputError } from "../base/errors.ts";
import { type Param, parseLiteral } from "../plugins/params.ts";
import { SCENARIO_KEY_PREFIX, type SweepAxis } from "../plugins/sweep.ts";
import { createRepeatedParser } from "./option_parsers.ts";
import { parseParam } from "./plugin_options.ts";

const MAX_COMBINATIONS = 1000;
/** These identify or score a scenario, so all variants must share them. */
const FIXED_SCENARIO_KEYS = ["name", "weight", "hidden", "criteria", "repeat"];

export function createSweepOption(): Option {
  return new Option(
    "--sweep <KEY=V1,V2,...>",
    "one variant for each value of a parameter, or of a key such as scenario.scale.mass; repeat it for a grid",
  ).argParser(createRepeatedParser(parseSweepAxis)).helpGroup("Plugins:");
}

export function parseSweepAxis(text: string): SweepAxis {
  const [, key, list] = /^((?:[^=]+:)?[\w-]+|scenario(?:\.[^.=]+)+)=(.*)$/s.exec(text) ?? [];
  if (!key) {
    throw new InvalidArgumentError("Expected KEY=V1,V2,..., where KEY is PARAM, PLUGIN:PARAM or scenario.PATH.");
  }
  const values = splitValues(list);
  if (values.includes("")) throw new InvalidArgumentError("Expected a value on each side of every comma.");
  const parsedValues = values.map((value) => JSON.stringify(parseLiteral(value)));
  const duplicate = values.find((_, index) => parsedValues.indexOf(parsedValues[index]) < index);
  if (duplicate) throw new InvalidArgumentError(`The value ${duplicate} is given twice.`);
  if (key.includes(":") || !key.startsWith(SCENARIO_KEY_PREFIX)) {
    return { key, values, params: values.map((value) => parseParam(`${key}=${value}`)) };
  }
  if (!FIXED_SCENARIO_KEYS.includes(key.split(".")[1])) return { key, values };
  throw new InvalidArgumentError(`All variants share a scenario's ${FIXED_SCENARIO_KEYS.join(", ")}.`);
}

/** @throws {InputError} If the grid is too large, or two options would set the same value. */
export function validateSweep(axes: SweepAxis[], params: Param[]): void {
  const combinationCount = axes.reduce((product, { values }) => product * values.length, 1);
  if (combinationCount > MAX_COMBINATIONS) {
    throw new InputError(`--sweep gives ${combinationCount} combinations, but at most ${MAX_COMBINATIONS} are allowed`);
  }
  axes.forEach((axis, index) => {
    const overlappingAxis = axes.slice(0, index).find((other) => areOverlapping(axis, other));
    if (overlappingAxis) {
      throw new InputError(
        `--sweep ${overlappingAxis.key} and --sweep ${axis.key} set the same value: list all values in one option`,
      );
    }
    // `--param KEY` may still serve the plugins other than the one in `--sweep PLUGIN:KEY`.
    const swept = axis.params?.[0];
    if (swept && params.some(({ key, plugin }) => key === swept.key && (!swept.plugin || plugin === swept.plugin))) {
      throw new InputError(`The parameter ${swept.key} is given twice, by --param and by --sweep: remove one`);
    }
  });
}

function areOverlapping(a: SweepAxis, b: SweepAxis): boolean {
  const [first, second] = [a.params?.[0], b.params?.[0]];
  if (!first && !second) return `${a.key}.`.startsWith(`${b.key}.`) || `${b.key}.`.startsWith(`${a.key}.`);
  return first?.key === second?.key && (!first!.plugin || !second!.plugin || first!.plugin === second!.plugin);
}

/** Splits `list` at each comma that is outside brackets, braces and JSON strings. */
function splitValues(list: string): string[] {
  const values = [""];
  let depth = 0;
  for (const [token] of list.matchAll(/"(?:[^"\\]|\\.)*"|./gs)) {
    if (token === "[" || token === "{") depth++;
    else if (token === "]" || token === "}") depth--;
    if (token === "," && depth === 0) values.push("");
    else values[values.length - 1] += token;
  }
  return values.map((value) => value.trim());
}
