import { type CommandDefinition, runRestrictedCommand } from "../runtime/run_restricted_command.ts";
import type { ScenarioSelection } from "../env/read_selection.ts";
import type { PluginOptions } from "../plugins/load_plugin.ts";
import { locatePlugins, type PluginLocation } from "../plugins/locate_plugin.ts";
import type { ResourceLimits } from "../rollout/settings.ts";
import { checkGrants } from "./check_grants.ts";
import { type EngineFlags, resolveNativeLibrary } from "./engine_option.ts";
import { listParamPaths, type PluginFlags, toPluginSettings } from "./plugin_options.ts";
import { toGuestOptions } from "./unconfined_options.ts";

export interface PluginInput {
  location: PluginLocation;
  settings: PluginOptions & ResourceLimits;
}

/**
 * Runs a command that takes one plugin and writes no run directory, and returns its exit status. The command's worker
 * receives a `PluginInput` merged with the result of `readInput`.
 */
export async function runWithPlugin<Input extends PluginInput>(
  reference: string,
  flags: PluginFlags & EngineFlags & { scene?: string; suite?: string },
  { workerUrl, permissions, readInput }: CommandDefinition<Omit<Input, keyof PluginInput>>,
): Promise<number> {
  const [location] = locatePlugins([reference]);
  const settings = toPluginSettings(flags);
  checkGrants(settings.grants, [location.name], { "the suite": flags.suite, "the scene": flags.scene });
  return await runRestrictedCommand({
    workerUrl,
    permissions: {
      ...permissions,
      read: [location.path, ...listParamPaths(settings)],
      nativeLibrary: resolveNativeLibrary(flags),
    },
    guests: toGuestOptions(settings),
    async readInput() {
      const input = await readInput();
      const { selection }: { selection?: ScenarioSelection } = input;
      const submissionOptions = selection && (await import("./submission_options.ts")).readSubmissionOptions(selection);
      return { location, settings: { ...settings, ...submissionOptions }, ...input };
    },
  });
}
