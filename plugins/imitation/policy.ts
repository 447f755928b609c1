// The policy file format. A file is verified by retraining from its seed and comparing every value.
import { fitWeights, type ProgressCallback, RECIPE } from "./recipe.ts";

const FORMAT = "armlock-imitation-1";
/** Identifies the training algorithm in a policy file. Changing it invalidates every existing file. */
const ALGORITHM_ID = "fd95a58e09bbd6df26c478f85eff79724291709f92c0ebf110a0a936e52792dd";

export interface Policy {
  format: string;
  seed: number;
  recipe: typeof RECIPE;
  source: string;
  loss: number;
  weights: number[];
}

export function trainPolicy(seed: number, onProgress?: ProgressCallback): Policy {
  return { format: FORMAT, seed, recipe: RECIPE, source: ALGORITHM_ID, ...fitWeights(seed, onProgress) };
}

/** Reads the policy file at `path`. Throws unless retraining from its seed reproduces every value. */
export function readPolicy(path: string): Policy {
  // The stack is empty because the cause is in the policy file, not at a line of this plugin.
  const createError = (cause: string): Error =>
    Object.assign(new Error(`${path.split("/").at(-1)} is refused: ${cause}`), { stack: "" });
  let stored: Partial<Policy> | null;
  try {
    stored = JSON.parse(new TextDecoder().decode(Deno.readFileSync(path)));
  } catch (error) {
    throw createError(`it is not JSON as \`armlock train\` writes it. ${(error as Error).message}`);
  }
  if (stored?.format !== FORMAT || typeof stored.seed !== "number" || stored.seed !== stored.seed >>> 0) {
    throw createError("it is not a policy from `armlock train`");
  }
  const retrained = trainPolicy(stored.seed);
  const keyPath = findFirstDifference(stored, retrained, "");
  if (keyPath === undefined) return retrained;
  throw createError(
    `it was edited, or trained by another network or recipe. Retraining with seed ${stored.seed} does not reproduce ` +
      `its ${keyPath}. Train it again`,
  );
}

/** Returns the key path of the first value that differs, such as `weights[3]`. */
function findFirstDifference(actual: unknown, expected: unknown, keyPath: string): string | undefined {
  if (typeof expected !== "object" || typeof actual !== "object" || !actual) {
    return actual === expected ? undefined : keyPath;
  }
  const [actualFields, expectedFields] = [actual, expected] as Record<string, unknown>[];
  for (const key of Object.keys({ ...expectedFields, ...actualFields })) {
    const childPath = Array.isArray(expected) ? `${keyPath}[${key}]` : keyPath ? `${keyPath}.${key}` : key;
    const difference = findFirstDifference(actualFields[key], expectedFields[key], childPath);
    if (difference !== undefined) return difference;
  }
}
