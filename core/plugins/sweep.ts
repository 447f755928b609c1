// A sweep gives a plugin one variant for each combination of values. A key is a parameter or a key of the scenario.
import { InputError } from "../base/errors.ts";
import { isRecord } from "../base/schema.ts";
import type { Scenario } from "../schema/scene_schema.ts";
import { type Param, parseLiteral } from "./params.ts";
import type { Variant } from "./variants.ts";

export const SCENARIO_KEY_PREFIX = "scenario.";

/** One `--sweep KEY=V1,V2,…`. */
export interface SweepAxis {
  /** KEY or PLUGIN:KEY for a parameter, and otherwise "scenario." and a dotted path. */
  key: string;
  /** The values as they appear on the command line. */
  values: string[];
  /** For a parameter, one element for each of `values`. */
  params?: Param[];
}

/** Returns each combination of one value from every axis, by key. The last axis varies fastest. */
export function listCombinations(axes: SweepAxis[]): Record<string, string>[] {
  return axes.reduce<Record<string, string>[]>(
    (combinations, { key, values }) =>
      combinations.flatMap((combination) => values.map((value) => ({ ...combination, [key]: value }))),
    [{}],
  );
}

/**
 * Returns the scenario that `variant` runs in place of `scenario`, which is not modified. The name and the seed are
 * kept, so all variants get the same random streams.
 *
 * @throws {InputError} If a key has an index that is not in its list.
 */
export function applyScenarioOverrides(scenario: Scenario, variant?: Pick<Variant, "overrides">): Scenario {
  for (const [key, text] of Object.entries(variant?.overrides ?? {})) {
    if (!key.startsWith(SCENARIO_KEY_PREFIX)) continue;
    scenario = replaceAtPath(scenario, key.split(".").slice(1), parseLiteral(text), key) as Scenario;
  }
  return scenario;
}

function replaceAtPath(container: unknown, path: string[], value: unknown, key: string): unknown {
  if (path.length === 0) return value;
  const [segment, ...remainingPath] = path;
  if (!Array.isArray(container)) {
    const record = isRecord(container) ? container : {};
    return { ...record, [segment]: replaceAtPath(record[segment], remainingPath, value, key) };
  }
  const index = /^\d+$/.test(segment) ? Number(segment) : Infinity;
  if (index >= container.length) {
    throw new InputError(`${key} has "${segment}" where a list needs an index from 0 to ${container.length - 1}`);
  }
  return container.with(index, replaceAtPath(container[index], remainingPath, value, key));
}
