// Decodes an array of `mjContact`. The struct has no pointers, so every build of MuJoCo lays it out alike.
import type { ContactList } from "./engine_data.ts";

/** The size of `mjContact`, and the offsets of its members [bytes]. */
export const CONTACT_LAYOUT = { size: 320, pos: 8, geom: 276, exclude: 308 } as const;
/** The value of `exclude` for a contact that is within the margin but exerts no force. */
const IN_GAP = 1;

/** Returns the two body ids of each contact. `geomBodyIds` has the body id of each geom. */
export function listContactBodyPairs({ count, memory }: ContactList, geomBodyIds: number[]): [number, number][] {
  const { size, geom, exclude } = CONTACT_LAYOUT;
  const pairs: [number, number][] = [];
  for (let offset = 0; offset < count * size; offset += size) {
    if (memory.getInt32(offset + exclude, true) === IN_GAP) continue;
    const [first, second] = [memory.getInt32(offset + geom, true), memory.getInt32(offset + geom + 4, true)];
    pairs.push([geomBodyIds[first], geomBodyIds[second]]);
  }
  return pairs;
}

/**
 * Adds the number of contacts to `digest[0]`, and a weighted sum of their coordinates to `digest[1]` [m]. Neither depends
 * on the contacts' order. The weights are incommensurable, so that different points rarely have the same sum.
 */
export function addToContactDigest({ count, memory }: ContactList, digest: Float64Array): void {
  const { size, pos, exclude } = CONTACT_LAYOUT;
  for (let offset = 0; offset < count * size; offset += size) {
    if (memory.getInt32(offset + exclude, true) === IN_GAP) continue;
    digest[0]++;
    digest[1] += memory.getFloat64(offset + pos, true) + Math.SQRT1_2 * memory.getFloat64(offset + pos + 8, true) +
      Math.LOG2E * memory.getFloat64(offset + pos + 16, true);
  }
}
