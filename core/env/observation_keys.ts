import type { ObservationLayout } from "./observation_layout.ts";

/** One entry of the flat dictionary that a Gymnasium environment returns as its observation. */
export interface ObservationKey {
  key: string;
  /** The index of the entry's first value in the observation vector. */
  offset: number;
  size: number;
}

/**
 * Returns a key for each field that is not empty: the field's path in a Python plugin, joined by "/", because PyTorch
 * refuses "." in a module's name. `to_gymnasium_observation` in armlock.py gives a plugin the same keys.
 */
export function listObservationKeys({ specs }: ObservationLayout): ObservationKey[] {
  const toSnakeCase = (text: string): string => text.replace(/[A-Z]/g, "_$&").toLowerCase();
  return specs.toSorted((a, b) => a.offset - b.offset).map(({ field: { path, size = 1 }, offset }) => {
    // Except under `base`, the second segment is a name from the scene.
    const segments = path.map((segment, i) => i === 1 && path[0] !== "base" ? segment : toSnakeCase(segment));
    return { key: segments.join("/"), offset, size };
  }).filter(({ size }) => size > 0);
}
