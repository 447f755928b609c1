import { dirname, join } from "node:path";
import type { Command } from "commander";
import { readInputFile, tryStat } from "../../base/file_system.ts";
import { printLine } from "../../base/print.ts";
import { createEngineOption } from "../../cli/engine_option.ts";
import { findAssignment } from "../../cli/find_assignment.ts";
import { addLlmOptions } from "../../cli/llm_options.ts";
import { createIntegerParser } from "../../cli/option_parsers.ts";
import { addPluginOptions } from "../../cli/plugin_options.ts";
import { addSceneOptions, createScenarioOption, type RunFlags } from "../../cli/run_options.ts";
import { defineRun, type RunInput } from "../../cli/start_run.ts";
import { addUnconfinedOptions } from "../../cli/unconfined_options.ts";
import { MAX_JSON_BYTES } from "../../base/json_document.ts";
import { locatePlugins, type PluginLocation } from "../../plugins/locate_plugin.ts";
import { runRestrictedCommand } from "../../runtime/run_restricted_command.ts";
import { DEFAULT_SCENE, MANIFEST_FILE, parseManifest } from "../../schema/manifest.ts";
import { ChangeWatcher } from "./change_watcher.ts";
import type { DevInput, DevRequest } from "./messages.ts";
import { PageServer } from "./page_server.ts";

export default function defineCommand(command: Command): void {
  command
    .description("run a plugin at each save, and show the result in a page on loopback")
    .argument("<PLUGIN>", "a built-in name, a file or a directory")
    .option("--port <N>", "the page's port on 127.0.0.1 (default: a free one)", createIntegerParser(0, 65_535))
    .addOption(createEngineOption());
  addUnconfinedOptions(addLlmOptions(addPluginOptions(addSceneOptions(command).addOption(createScenarioOption()))))
    .addHelpText("after", "\nExample:\n  armlock dev my_controller --scene two-link --scenario biased")
    .action(async (reference: string, { port = 0, ...flags }: RunFlags & { port?: number }) => {
      const [location] = locatePlugins([reference]);
      if ((flags.scene ?? flags.suite) === undefined) flags.suite = findAssignment(reference);
      if ((flags.scene ?? flags.suite) === undefined) flags.scene = readDefaultScene(location);
      // The worker runs every episode itself, where it can observe them, and writes only to its temporary directory.
      const runFlags = { ...flags, out: "", jobs: 1, processPerEpisode: false, json: false };
      const definition = defineRun(new URL("worker.ts", import.meta.url), [location], runFlags);
      await using server = new PageServer(port, async () => {
        const { bundleViewer } = await import("../../viewer/bundle.ts");
        return await bundleViewer(["../live/main.ts", "../live/main.css"]);
      });
      using watcher = new ChangeWatcher();
      watcher.watchPath(location.path);
      let hasPrintedUrl = false;

      Deno.exitCode = await runRestrictedCommand<DevInput>({
        ...definition,
        permissions: { ...definition.permissions, write: [] },
        readInput: () => ({ pluginName: location.name, changeCount: watcher.changeCount }),
        async handleRequest(request: DevRequest) {
          if (typeof request === "string") return definition.handleRequest!(request);
          if (request.type === "wait-for-change") return watcher.waitForChange(request.changeCount);
          if (request.type === "read-input") {
            const input = await definition.readInput();
            for (const path of listInputFiles(input)) watcher.watchPath(path);
            return input;
          }
          server.setState(request.state);
          if (!hasPrintedUrl) printLine(`Open ${server.url}\nWatching ${reference}. Press Ctrl-C to stop.`);
          hasPrintedUrl = true;
        },
      });
    });
}

function readDefaultScene({ path }: PluginLocation): string {
  const manifestPath = join(path, MANIFEST_FILE);
  if (!tryStat(manifestPath)?.isFile) return DEFAULT_SCENE;
  return parseManifest(manifestPath, readInputFile(manifestPath, "the manifest", MAX_JSON_BYTES)).scene ??
    DEFAULT_SCENE;
}

/** A custom task is usually beside its scene file, and so in a directory that is watched. */
function listInputFiles({ selection: { source, suite }, settings: { params } }: RunInput): string[] {
  const { origin, files } = source.model;
  const modelPaths = Object.keys(files).map((path) => join(dirname(origin), path));
  return [source.document.file, origin, ...modelPaths, suite?.file, ...params.map(({ path }) => path)]
    .filter((path): path is string => path !== undefined && tryStat(path)?.isFile === true);
}
