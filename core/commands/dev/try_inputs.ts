import { sha256 } from "../../base/hash.ts";
import type { RunInput } from "../../cli/start_run.ts";
import { hashScene } from "../../env/read_scene.ts";
import { loadPlugin, type Plugin } from "../../plugins/load_plugin.ts";
import type { CommandContext } from "../../runtime/context.ts";

/** All that one try depends on. Disposing of it deletes the plugin's copy. */
export interface TryInputs extends Pick<RunInput, "selection" | "settings">, Disposable {
  plugin: Plugin;
  /** Identifies the scene and the scenarios. */
  sceneKey: string;
  /** Identifies those and the plugin. */
  key: string;
}

/** Reads the scene, the suite and the plugin as they are now. */
export async function readTryInputs({ requestMainThread, sandbox }: CommandContext): Promise<TryInputs> {
  const { locations: [location], selection, settings } = await requestMainThread<RunInput>({ type: "read-input" });
  const plugin = await loadPlugin(location, settings, sandbox.temporaryDirectory);
  const { source, suite } = selection;
  const sceneKey = sha256(JSON.stringify([hashScene(source), source.taskCode, suite?.text]));
  return {
    selection,
    settings,
    plugin,
    sceneKey,
    key: JSON.stringify([sceneKey, plugin.sha256, plugin.paramFiles, plugin.failure]),
    [Symbol.dispose]: () => plugin.code && Deno.removeSync(plugin.code.directory, { recursive: true }),
  };
}
