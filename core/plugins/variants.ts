// A variant is a plugin with some settings overridden. A run treats each variant as a plugin of its own, so variants
// share the scenarios, and are summarized and compared like any two plugins.

export interface Variant {
  /** The name of the plugin that was varied. */
  plugin: string;
  /** The value of each setting that differs between the plugin's variants. */
  overrides: Record<string, string>;
}

/** The values of each setting to vary. A setting with fewer than two distinct values is not varied. */
export type VariantAxes = Record<string, readonly string[]>;

/** Returns one variant of `plugin` for each combination of values, or `plugin` alone if no setting is varied. */
export function expandVariants<Item extends { name: string; variant?: Variant }>(
  plugin: Item,
  axes: VariantAxes,
): Item[] {
  let variants = [plugin];
  for (const [key, values] of Object.entries(axes)) {
    const distinctValues = [...new Set(values)];
    if (distinctValues.length < 2) continue;
    variants = variants.flatMap((item) => distinctValues.map((value) => createVariant(item, { [key]: value })));
  }
  return variants;
}

/** Returns the variant of `item` that has `overrides` in addition to its own. */
export function createVariant<Item extends { name: string; variant?: Variant }>(
  item: Item,
  overrides: Variant["overrides"],
): Item {
  const variant = {
    plugin: item.variant?.plugin ?? item.name,
    overrides: { ...item.variant?.overrides, ...overrides },
  };
  return { ...item, name: formatVariantName(variant), variant };
}

/** Returns a name such as "llm (model=a, contract=strict)". */
export function formatVariantName({ plugin, overrides }: Variant): string {
  return `${plugin} (${Object.entries(overrides).map((entry) => entry.join("=")).join(", ")})`;
}
