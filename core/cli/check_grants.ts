import { InputError } from "../base/errors.ts";
import { resolveRealPath } from "../base/file_system.ts";
import { OLLAMA_PORT } from "../llm/providers/server_address.ts";
import { containsPath, type Grant } from "../plugins/grants.ts";
import { matchesPluginName } from "../plugins/params.ts";
import { resolveModelServer } from "./llm_options.ts";

/**
 * Validates the `--grant` options of a command.
 *
 * @param protectedPaths The paths that no plugin may read, keyed by their description in error messages.
 * @throws {InputError} If a grant does not match exactly one plugin, or exposes a protected path or the model server.
 */
export function checkGrants(
  grants: Grant[],
  pluginNames: string[],
  protectedPaths: Record<string, string | undefined>,
  modelPorts: number[] = resolveModelServer({}).ports,
): void {
  const protectedEntries = Object.entries(protectedPaths)
    .map(([description, path]) => ({ description, path: path && resolveRealPath(path) }));
  protectedEntries.push({ description: "other processes", path: "/proc" });
  for (const { plugin, kind, target } of grants) {
    const createError = (cause: string): InputError =>
      new InputError(`Cannot grant ${plugin}:${kind}=${target}: ${cause}`);
    // A path is matched by its base name. Plugins with equal base names get suffixes such as " (2)", and all match.
    const matchingNames = pluginNames.filter((name) =>
      matchesPluginName(plugin.includes("/") ? name.replace(/ \(\d+\)$/, "") : name, plugin)
    );
    if (matchingNames.length === 0) throw createError(`the plugins are ${pluginNames.join(", ")}`);
    if (matchingNames.length > 1) {
      throw createError(`that could mean ${matchingNames.map((name) => `"${name}"`).join(" or ")}`);
    }
    if (kind === "net") {
      if (![OLLAMA_PORT, ...modelPorts].includes(Number(target.split(":").at(-1)))) continue;
      throw createError("that is the model server's port. --llm grants the model");
    }
    const exposedEntry = protectedEntries.find(({ path }) =>
      path && (containsPath(target, path) || containsPath(path, target))
    );
    if (exposedEntry) throw createError(`it would expose ${exposedEntry.description}`);
    if (containsPath(target, Deno.realPathSync(Deno.env.get("TMPDIR") || "/tmp"))) {
      throw createError("it would expose other plugins' copies");
    }
  }
}
