import { InputError } from "../../base/errors.ts";
import type { Plugin } from "../../plugins/load_plugin.ts";
import { acceptsParam, type Param } from "../../plugins/params.ts";
import { listCombinations, type SweepAxis } from "../../plugins/sweep.ts";
import { createVariant } from "../../plugins/variants.ts";

/**
 * Returns a variant of `plugin` for each combination of the axes that apply to it, or `plugin` alone if none does.
 * `preparePlugin` returns the plugin with some more parameters. Variants that differ only in `scenario.` keys share
 * one call.
 */
export async function createSweepVariants(
  plugin: Plugin,
  allAxes: SweepAxis[],
  preparePlugin: (params: Param[]) => Promise<Plugin>,
): Promise<Plugin[]> {
  const axes = allAxes.filter(({ params }) => !params || acceptsParam(plugin.name, plugin.manifest, params[0]));
  // The variants of a language model use these two keys of `overrides`.
  const reservedAxis = axes.find(({ key }) => plugin.grants.llm && (key === "model" || key === "contract"));
  if (reservedAxis) {
    throw new InputError(
      `--sweep ${reservedAxis.key} is ambiguous for ${plugin.name}: write ${plugin.name}:${reservedAxis.key} for its ` +
        "parameter, or repeat --llm or --contract",
    );
  }
  const pluginsByParams = new Map<string, Plugin>();
  const variants: Plugin[] = [];
  for (const overrides of listCombinations(axes)) {
    const params = axes.flatMap(({ key, values, params }) => params?.[values.indexOf(overrides[key])] ?? []);
    const cacheKey = JSON.stringify(params);
    if (!pluginsByParams.has(cacheKey)) pluginsByParams.set(cacheKey, await preparePlugin(params));
    const preparedPlugin = pluginsByParams.get(cacheKey)!;
    variants.push(axes.length > 0 ? createVariant(preparedPlugin, overrides) : preparedPlugin);
  }
  return variants;
}
