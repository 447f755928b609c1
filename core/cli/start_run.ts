import type { Language } from "../../sandbox/supervisor/requests.ts";
import { RefusedError } from "../base/errors.ts";
import { ROLLOUT_POOL_MODULE_URL } from "../rollout/settings.ts";
import { type CommandDefinition, runRestrictedCommand } from "../runtime/run_restricted_command.ts";
import { quoteShellArgument } from "../base/escape.ts";
import type { PluginLocation } from "../plugins/locate_plugin.ts";
import type { ScenarioSelection } from "../env/read_selection.ts";
import type { RunSettings } from "../rollout/settings.ts";
import { API_KEY_REQUEST } from "../schema/llm_settings.ts";
import { checkGrants } from "./check_grants.ts";
import { resolveNativeLibrary } from "./engine_option.ts";
import { resolveModelServer, takeApiKey } from "./llm_options.ts";
import { listParamPaths, toPluginSettings } from "./plugin_options.ts";
import type { RunFlags } from "./run_options.ts";
import { toGuestOptions } from "./unconfined_options.ts";

/** A run with this many episodes uses a second rollout worker on any scene, so both workers are started early. */
const MIN_EPISODES_FOR_PRESTART = 50;

/** The input of the `run` and `grade` workers. */
export interface RunInput {
  locations: PluginLocation[];
  selection: ScenarioSelection;
  settings: RunSettings;
  /** The user's working directory. */
  workingDirectory: string;
}

interface GradeRequest {
  /** The directory or the zip that has the class's submissions. */
  submissionsPath: string;
  /** The run directory of `--from`. */
  previousDirectory?: string;
  /** Merged into the worker's input. */
  input: object;
}

/** Runs `grade` if there is a `gradeRequest`, and otherwise `run`. Returns the exit status. */
export function startRun(
  workerUrl: URL,
  locations: PluginLocation[],
  flags: RunFlags & { out: string },
  gradeRequest?: GradeRequest,
): Promise<number> {
  return runRestrictedCommand(defineRun(workerUrl, locations, flags, gradeRequest)).catch((error) => {
    // 28 is ENOSPC. 69 and 122 are EDQUOT on macOS and Linux.
    if (!/\(os error (28|69|122)\)/.test(error.message)) throw error;
    throw new RefusedError(
      `${error.message}. Free some disk space, then add: --resume --out ${quoteShellArgument(flags.out)}`,
    );
  });
}

/** Validates the options, and returns the permissions and the input of a command that runs episodes. */
export function defineRun(
  workerUrl: URL,
  locations: PluginLocation[],
  flags: RunFlags & { out: string },
  gradeRequest?: GradeRequest,
): CommandDefinition<RunInput> {
  const { submissionsPath, previousDirectory } = gradeRequest ?? {};
  const { server, net, ports } = resolveModelServer(flags);
  const apiKey = takeApiKey(flags);
  const settings = { ...toPluginSettings(flags), ...server };
  checkGrants(settings.grants, locations.map(({ name }) => name), {
    "the suite": settings.suite,
    "the scene": settings.scene,
    "the run directory": settings.out,
    "the previous run": previousDirectory,
    "other submissions": submissionsPath,
  }, ports);
  const pluginPaths = submissionsPath ? [submissionsPath] : locations.map(({ path }) => path);
  if (previousDirectory) pluginPaths.push(previousDirectory);
  const sweptParams = settings.sweep?.flatMap(({ params }) => params ?? []) ?? [];
  const isLongRun = locations.length > 1 || (settings.episodes ?? 0) >= MIN_EPISODES_FOR_PRESTART;
  const prestartedWorkerCount = isLongRun && settings.jobs > 1 && !settings.llm ? 2 : 0;
  return {
    workerUrl,
    permissions: {
      read: [...pluginPaths, ...listParamPaths({ params: [...settings.params, ...sweptParams] })],
      write: [settings.out],
      net,
      nativeLibrary: resolveNativeLibrary(flags),
    },
    guests: toGuestOptions(settings),
    usesPhysics: true,
    prestart: { moduleUrl: ROLLOUT_POOL_MODULE_URL, count: prestartedWorkerCount },
    // The worker asks for the canary probes of some languages, for the API key, or else for the viewer's bundle.
    handleRequest: async (request?: Language[] | string) =>
      request === API_KEY_REQUEST
        ? apiKey
        : Array.isArray(request)
        ? (await import("../isolation/canary.ts")).runCanaryCheck(request, settings.python)
        : (await import("../viewer/bundle.ts")).bundleViewer(),
    async readInput() {
      const { readSelection } = await import("../env/read_selection.ts");
      let selection = await readSelection(settings);
      if (selection.suite) selection = (await import("../plugins/read_references.ts")).addReferences(selection);
      const submissionOptions = (await import("./submission_options.ts")).readSubmissionOptions(selection);
      return {
        ...gradeRequest?.input,
        locations,
        selection,
        settings: { ...settings, ...submissionOptions },
        workingDirectory: Deno.cwd(),
      };
    },
  };
}
