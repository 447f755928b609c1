/** JSON values in shared memory. A worker reads one at a time, where a posted array would be cloned whole into each. */
export interface SharedList {
  /** The values as UTF-8 JSON, without separators. */
  bytes: Uint8Array;
  endOffsets: Uint32Array;
}

export function createSharedList(items: unknown[]): SharedList {
  const endOffsets = new Uint32Array(new SharedArrayBuffer(4 * items.length));
  const encodeItem = (item: unknown): Uint8Array => new TextEncoder().encode(JSON.stringify(item));
  items.forEach((item, i) => endOffsets[i] = (endOffsets[i - 1] ?? 0) + encodeItem(item).length);
  const bytes = new Uint8Array(new SharedArrayBuffer(endOffsets.at(-1) ?? 0));
  items.forEach((item, i) => bytes.set(encodeItem(item), endOffsets[i - 1] ?? 0));
  return { bytes, endOffsets };
}

export function readSharedItem<Item>({ bytes, endOffsets }: SharedList, index: number): Item {
  return JSON.parse(new TextDecoder().decode(bytes.slice(endOffsets[index - 1] ?? 0, endOffsets[index])));
}
