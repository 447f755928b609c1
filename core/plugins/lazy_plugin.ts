import type { Plugin } from "./load_plugin.ts";

/** A plugin of a run. If `install` is present, `plugin` is only metadata, and the files are copied on demand. */
export interface LazyPlugin {
  plugin: Plugin;
  install?(): Promise<Plugin>;
}

/** Returns the plugin, ready to launch. Disposing of the result deletes a copy that was made on demand. */
export async function acquirePlugin(
  { plugin: metadata, install }: LazyPlugin,
): Promise<{ plugin: Plugin } & Disposable> {
  const plugin = install ? await install() : metadata;
  return {
    plugin,
    [Symbol.dispose]() {
      if (install && plugin.code) Deno.removeSync(plugin.code.directory, { recursive: true });
    },
  };
}
