import type { Field } from "../../protocol/messages.ts";
import type { Observation } from "../../sdk/contract.ts";

export type ObservationReader = (row: Float64Array) => Observation;

interface SourceTree {
  [key: string]: string | SourceTree;
}

export function getObservationSize(fields: Field[]): number {
  return fields.reduce((sum, { size = 1 }) => sum + size, 0);
}

/**
 * Returns the source of an ObservationReader whose body is one object literal. A new context starts in V8's interpreter,
 * where a loop over `fields` would cost more than a simple controller does.
 */
export function generateObservationReader(fields: Field[]): string {
  const tree: SourceTree = Object.create(null);
  let offset = 0;
  for (const { path, size } of fields) {
    const parent = path.slice(0, -1).reduce((node, key) => (node[key] ??= Object.create(null)) as SourceTree, tree);
    const elements = Array.from({ length: size ?? 1 }, () => `row[${offset++}]`);
    parent[path.at(-1)!] = size === undefined ? elements[0] : `[${elements}]`;
  }
  return `(row) => (${formatLiteral(tree)})`;
}

function formatLiteral(node: string | SourceTree): string {
  if (typeof node === "string") return node;
  return `{${Object.entries(node).map(([key, child]) => `${JSON.stringify(key)}: ${formatLiteral(child)}`)}}`;
}
