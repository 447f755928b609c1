// A scenario's `bias` and `noise`, as they apply to one array of numbers.
import { convertRotationVector, multiplyQuaternions } from "../../sandbox/sdk/quaternion.ts";
import type { Random } from "../base/random.ts";
import type { Scenario } from "../schema/scene_schema.ts";

type ChannelValues = number | number[];

/** The entries of `bias` and `noise` for one array. A list of values has the array's entries from index `offset`. */
export interface ChannelReference {
  /** A key of `bias` and `noise`, such as "sensors" or "base.orientation". */
  channel: string;
  offset: number;
}

/** Returns each channel of a `bias` or `noise`, with its values and its path in the scenario. */
export function listChannels(
  settings: Scenario["bias"],
): { channel: string; path: string[]; values: ChannelValues }[] {
  const defaultKeys: Record<string, string> = { objects: ".position", base: ".position", ballJoints: ".orientation" };
  return Object.entries(settings ?? {}).flatMap(([group, values]) =>
    typeof values === "number" || Array.isArray(values)
      ? [{ channel: group + (defaultKeys[group] ?? ""), path: [group], values }]
      : Object.entries(values).map(([key, values]) => ({ channel: `${group}.${key}`, path: [group, key], values }))
  );
}

export class Disturbance {
  readonly #entries: { index: number; bias: number; standardDeviation: number }[] = [];
  readonly #random: Random | undefined;

  /** `size` is the number of values to disturb. `random` is required if the scenario has `noise`. */
  constructor({ bias, noise }: Scenario, references: ChannelReference[], size: number, random: Random | undefined) {
    this.#random = random;
    if (!bias && !noise) return;
    for (const { channel, offset } of references) {
      const [biases, deviations] = [bias, noise].map((settings) =>
        listChannels(settings).find((entry) => entry.channel === channel)?.values ?? 0
      );
      for (let index = 0; index < size; index++) {
        const getEntry = (values: ChannelValues): number => Array.isArray(values) ? values[offset + index] : values;
        const entry = { index, bias: getEntry(biases), standardDeviation: getEntry(deviations) };
        if (entry.bias !== 0 || entry.standardDeviation !== 0) this.#entries.push(entry);
      }
    }
  }

  get isActive(): boolean {
    return this.#entries.length > 0;
  }

  addTo(values: Float64Array | number[]): void {
    for (const { index, bias, standardDeviation } of this.#entries) {
      values[index] += standardDeviation === 0 ? bias : bias + standardDeviation * this.#random!.gaussian();
    }
  }

  /** Applies the disturbance as a rotation vector in the frame that `quaternion` describes. `size` must be 3. */
  rotate(quaternion: Float64Array): void {
    const rotation = [0, 0, 0];
    this.addTo(rotation);
    multiplyQuaternions(quaternion, convertRotationVector(rotation), quaternion);
  }
}
