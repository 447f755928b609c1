// Recognizes copies of a run's suite and scenarios among a plugin's files, under any name and in any formatting.
import { sha256 } from "../base/hash.ts";
import { type JsonDocument, parseJson } from "../base/json_document.ts";
import { isRecord } from "../base/schema.ts";

export interface WithheldContent {
  /** The hashes of the documents that define the scenarios, of each hidden scenario, and of the secret. */
  hashes: Set<string>;
  /** A larger file is not parsed, because the value of an untrusted file could exhaust the core's memory. */
  maxBytes: number;
}

const MIN_PARSED_BYTES = 1 << 20;

/** `selection` has the keys of a ScenarioSelection. `scenarios` adds those of a stored run. */
export function describeWithheldContent(
  selection: { source?: { document: JsonDocument }; suite?: JsonDocument; sampling?: object; secret?: string },
  scenarios: unknown[] = [],
): WithheldContent {
  const { source, suite, sampling, secret } = selection;
  // A suite that lists its scenarios takes none from the scene file, which students usually have.
  const documents = [suite, !suite || sampling ? source?.document : undefined].filter((each) => each !== undefined);
  const hiddenScenarios = [...documents.flatMap(({ value }) => listScenarios(value)), ...listScenarios(scenarios)]
    .filter(({ hidden }) => hidden !== false);
  return {
    hashes: new Set([
      ...documents.map(({ value }) => hashValue(value)),
      ...hiddenScenarios.map(hashScenario),
      ...secret ? [hashValue(secret)] : [],
    ]),
    maxBytes: Math.max(MIN_PARSED_BYTES, ...documents.map(({ text }) => 4 * text.length)),
  };
}

/** Returns whether `bytes` are JSON that equals a withheld document, or holds a hidden scenario or the secret. */
export function isWithheld(bytes: Uint8Array, { hashes, maxBytes }: WithheldContent): boolean {
  const decoder = new TextDecoder();
  if (bytes.length > maxBytes || !/^\s*([{[]|\/[/*]|$)/.test(decoder.decode(bytes.subarray(0, 256)))) return false;
  if (!/"(scenarios|ranges|secret|goal)"/.test(decoder.decode(bytes))) return false;
  let value: unknown;
  try {
    ({ value } = parseJson("", bytes));
  } catch {
    return false;
  }
  const secret = isRecord(value) ? value.secret : undefined;
  return [hashValue(value), hashValue(secret), ...listScenarios(value).map(hashScenario)].some((hash) =>
    hashes.has(hash)
  );
}

/** `value` is a suite, a scene, or the list in a run's scenarios.json. */
function listScenarios(value: unknown): Record<string, unknown>[] {
  const scenarios = isRecord(value) ? value.scenarios : value;
  return Array.isArray(scenarios) ? scenarios.filter(isRecord) : [];
}

/** The hash omits the weight and the other keys that change between versions of a suite. */
function hashScenario({ name, goal = {} }: Record<string, unknown>): string {
  return hashValue([name, goal]);
}

/** The hash does not depend on the order of keys. */
function hashValue(value: unknown): string {
  const sortKeys = (_key: string, item: unknown): unknown =>
    isRecord(item) ? Object.fromEntries(Object.entries(item).sort(([a], [b]) => a < b ? -1 : 1)) : item;
  return sha256(JSON.stringify(value ?? null, sortKeys));
}
