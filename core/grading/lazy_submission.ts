import { InputError } from "../base/errors.ts";
import { tryStat } from "../base/file_system.ts";
import type { Sandbox } from "../runtime/context.ts";
import {
  createFailedPlugin,
  describePlugin,
  installPlugin,
  type Plugin,
  type PluginOptions,
} from "../plugins/load_plugin.ts";
import type { PluginLocation } from "../plugins/locate_plugin.ts";
import { UnclearSubmissionError } from "../plugins/find_entry.ts";
import { SizeLimitError } from "../plugins/snapshot.ts";
import { preparePlugin } from "../rollout/call_plugin.ts";
import type { LazyPlugin } from "../plugins/lazy_plugin.ts";
import type { ResourceLimits } from "../rollout/settings.ts";
import { type PluginFiles, readSubmission, type SubmissionSource } from "../plugins/read_submission.ts";

/**
 * Reads a submission's metadata now, and its files again when it is about to run, so that a whole class is never in
 * memory at once. An error in the submission becomes its `failure`, and is not thrown.
 */
export function createLazySubmission(
  location: PluginLocation & SubmissionSource,
  options: PluginOptions & ResourceLimits,
  sandbox: Sandbox,
): LazyPlugin {
  const { plugin } = inspectSubmission(location, options);
  if (plugin.failure) return { plugin };
  async function install(): Promise<Plugin> {
    const { plugin: current, pluginFiles } = inspectSubmission(location, options);
    if (!pluginFiles || JSON.stringify(current) !== JSON.stringify(plugin)) {
      return createFailedPlugin(plugin.name, "The submission changed during grading", "blocked");
    }
    const { files, entry } = pluginFiles;
    const installed = await installPlugin(location, files, entry, options, sandbox.temporaryDirectory, pluginFiles)
      .catch((error) => createFailedPlugin(plugin.name, `Cannot copy the submission: ${error.message}`, "blocked"));
    return installed.failure ? installed : preparePlugin(sandbox.supervisor, installed, options);
  }
  return { plugin, install };
}

function inspectSubmission(
  location: PluginLocation & SubmissionSource,
  options: PluginOptions,
): { plugin: Plugin; pluginFiles?: PluginFiles } {
  if (location.name.includes("\ufffd") && !tryStat(location.path)) {
    return {
      plugin: createFailedPlugin(
        location.name,
        "The submission's name is not UTF-8, so it cannot be opened: rename it",
        "blocked",
      ),
    };
  }
  let pluginFiles: PluginFiles | undefined;
  try {
    pluginFiles = readSubmission(location, options);
    const { plugin } = describePlugin(location, pluginFiles.files, pluginFiles.entry, options, pluginFiles);
    return { plugin, pluginFiles };
  } catch (error) {
    const { message } = error as Error;
    const isInputError = error instanceof InputError || error instanceof SizeLimitError;
    // An unreadable file, an unclear entry file, or a mismatch with --param or --frozen is for the operator to resolve.
    const isBlocked = pluginFiles || !isInputError || error instanceof UnclearSubmissionError;
    return { plugin: createFailedPlugin(location.name, message, isBlocked ? "blocked" : "load-failed") };
  }
}
