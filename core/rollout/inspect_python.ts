// Checks the Python environment from inside the sandbox, where the plugins will use it.
import * as v from "valibot";
import { RefusedError } from "../base/errors.ts";
import { isRecord } from "../base/schema.ts";
import type { ScenarioSelection } from "../env/read_selection.ts";
import { installPlugin } from "../plugins/load_plugin.ts";
import type { Sandbox } from "../runtime/context.ts";
import type { RunRecord } from "../schema/run_record.ts";
import { callPlugin } from "./call_plugin.ts";
import type { RunSettings } from "./settings.ts";

/** Importing a large library is not subject to an episode's limits. */
const PROBE_LIMITS = { cpuLimit: 120, memoryLimit: 8192, logLimit: 0 };
const PROBE_SOURCE = `
import importlib
import sys


def find_import_error(name):
    try:
        importlib.import_module(name)
    except ModuleNotFoundError as error:
        # A distribution's name may differ from that of its module, as scikit-learn does.
        metadata = importlib.import_module("importlib.metadata")
        if error.name != name or not any(metadata.distributions(name=name)):
            return f"{name} ({error})"
    except Exception as error:
        return f"{name} ({type(error).__name__}: {error})"


def inspect(packages):
    errors = [error for name in packages if (error := find_import_error(name))]
    return [sys.version.split()[0], "numpy" in sys.modules, "; ".join(errors)]
`;

const resultSchema = v.tuple([v.string(), v.boolean(), v.string()]);

/** Returns the suite's `packages`, which its schema has validated. */
export function getDeclaredPackages({ suite }: ScenarioSelection): string[] | undefined {
  return isRecord(suite?.value) && Array.isArray(suite.value.packages) ? suite.value.packages : undefined;
}

/**
 * Returns undefined if the interpreter cannot start and no `packages` are declared. Python episodes are then `blocked`.
 *
 * @throws {RefusedError} If one of `packages` cannot be imported.
 */
export async function inspectPython(
  packages: string[] | undefined,
  settings: RunSettings,
  { supervisor, temporaryDirectory }: Sandbox,
): Promise<RunRecord["pythonEnvironment"]> {
  const files = new Map([["probe.py", new TextEncoder().encode(PROBE_SOURCE)]]);
  const options = { ...settings, params: [], grants: [], frozen: [] };
  const location = { name: "probe", path: temporaryDirectory };
  const plugin = await installPlugin(location, files, "probe.py", options, temporaryDirectory);
  plugin.code!.preload = { modules: [], environment: {} };
  const result = await callPlugin(supervisor, plugin, PROBE_LIMITS, (call) => call("inspect", packages ?? []));
  const value = "value" in result ? result.value.value : undefined;
  if (!v.is(resultSchema, value)) {
    if (!packages) return undefined;
    const cause = "failure" in result ? result.failure.reason : result.value.error;
    throw new RefusedError(`Cannot check the suite's packages: ${cause}`);
  }
  const [version, hasNumpy, errors] = value;
  if (!errors) return { version, hasNumpy, declaredPackages: packages };
  throw new RefusedError(
    `${settings.python} cannot import a package that the suite declares: ${errors}. ` +
      "Install it, or name another environment with --python",
  );
}
