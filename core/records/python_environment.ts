// Tells apart the failures that the operator's Python environment may have caused.
import { isDeepStrictEqual } from "node:util";
import type { Receipt } from "../schema/receipt.ts";
import type { RunRecord } from "../schema/run_record.ts";

const MISSING_PACKAGE = /ModuleNotFoundError|ImportError: Error importing numpy|ImportError: \S+\.so\b/;

/** `text` is an error message of a Python plugin. */
export function isMissingPackageError(text: string): boolean {
  return MISSING_PACKAGE.test(text);
}

/** Returns whether the Python plugins of two runs had the same interpreter, as far as the records show. */
function hasSamePython(a: RunRecord, b: RunRecord): boolean {
  const describe = ({ settings, pythonEnvironment }: RunRecord): unknown[] => [
    settings.python,
    pythonEnvironment?.version,
    pythonEnvironment?.hasNumpy,
  ];
  return isDeepStrictEqual(describe(a), describe(b));
}

/** Returns a predicate for the receipts of `stored` that may differ with the Python environment of `current`. */
export function createStaleReceiptFilter(stored: RunRecord, current: RunRecord): (receipt: Receipt) => boolean {
  const pythonPlugins = new Set(stored.plugins.filter(({ language }) => language === "python").map(({ name }) => name));
  const isSamePython = hasSamePython(stored, current);
  // A missing package may have been installed since, but that matters only if the suite does not exclude it.
  const [storedPackages, packages] = [stored, current].map((record) => record.pythonEnvironment?.declaredPackages);
  const mayHaveNewPackage = !packages || !isDeepStrictEqual(storedPackages, packages);
  return ({ plugin, reason }) =>
    pythonPlugins.has(plugin) && (!isSamePython || (mayHaveNewPackage && isMissingPackageError(reason)));
}
