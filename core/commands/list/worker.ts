import { join } from "node:path";
import { getRootLocation, readJson } from "../../base/json_document.ts";
import { parseWithSchema } from "../../base/schema.ts";
import { printLine } from "../../base/print.ts";
import { formatTable } from "../../base/format.ts";
import { listBuiltInPlugins, PLUGINS_DIRECTORY } from "../../plugins/locate_plugin.ts";
import { MANIFEST_FILE, parseManifest } from "../../schema/manifest.ts";
import { listBuiltInScenes, SCENES_DIRECTORY } from "../../env/read_scene.ts";
import { sceneSchema } from "../../schema/scene_schema.ts";

export default function listBuiltIns({ json }: { json: boolean }): number {
  const plugins = listBuiltInPlugins().map((name) => {
    const manifestPath = join(PLUGINS_DIRECTORY, name, MANIFEST_FILE);
    const { description = "", params = {} } = parseManifest(manifestPath, Deno.readFileSync(manifestPath));
    return { name, description, params };
  });
  const scenes = listBuiltInScenes().map((name) => {
    const document = readJson(join(SCENES_DIRECTORY, `${name}.json`), "the scene");
    const { description = "", scenarios } = parseWithSchema(sceneSchema, document.value, getRootLocation(document));
    return { name, description, scenarios: scenarios.map((scenario) => (scenario as { name: string }).name) };
  });
  if (json) printLine(JSON.stringify({ plugins, scenes }));
  else {
    const pluginRows = plugins.map((
      { name, description, params },
    ) => [name, description, Object.keys(params).join(", ")]);
    const sceneRows = scenes.map(({ name, description, scenarios }) => [name, description, scenarios.join(", ")]);
    printLine(`${formatTable(["plugin", "what it does", "parameters"], pluginRows)}\n`);
    printLine(formatTable(["scene", "the task", "scenarios"], sceneRows));
  }
  return 0;
}
