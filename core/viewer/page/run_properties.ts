// Converts run.json to the property lists that a report displays. Reports are shared, so the lists contain neither the
// run's secret nor the model server's address.
import type { PluginRecord, RunRecord } from "../../schema/run_record.ts";
import type { PropertyList } from "../report_data.ts";

/** Each of these can change a result independently of the controller, so runs that differ in one are not compared. */
export function getConditions({ scene, scenarios, settings, secret, versions, engine }: RunRecord): PropertyList {
  return toPropertyList({
    "scene": scene.name,
    "scene SHA-256": scene.sha256,
    "task SHA-256": scene.taskSha256,
    "scenarios": scenarios.count,
    "scenarios SHA-256": scenarios.sha256,
    "secret": secret === null ? "none" : "set, and omitted from this page",
    "CPU limit": `${settings.cpuLimit} s per episode`,
    "memory limit": `${settings.memoryLimit} MB`,
    "disk limit": `${settings.diskLimit} MB`,
    ...settings.serverWaitLimit !== undefined && { "server wait limit": `${settings.serverWaitLimit} s per episode` },
    "log limit": `${settings.logLimit} MB`,
    "MuJoCo": versions.mujoco,
    engine,
  });
}

export function getRunProperties(record: RunRecord): PropertyList {
  const { command, complete, started, finished, versions, scenarios, confinement, settings, unused } = record;
  return toPropertyList({
    command,
    started,
    "finished": complete ? finished : "no",
    "shard": settings.shard && `${settings.shard.index} of ${settings.shard.count}`,
    "skipped after a contract failure": unused?.length || null,
    "seed": scenarios.origin === "drawn" ? settings.seed : null,
    "confinement": confinement.layers.join(", "),
    "process per episode": settings.processPerEpisode ? "yes" : "no",
    "Armlock": versions.armlock,
    "Deno": versions.deno,
  });
}

export function getControllerProperties(plugin: PluginRecord, run: RunRecord): PropertyList {
  const { sha256, language, params, paramFiles, grants } = plugin;
  const { model, api, contract, retries, digest, request, budgets } = plugin.llm ?? run.llm ?? {};
  return [
    {
      "SHA-256": sha256 ?? "its files could not be read",
      language,
      "read grants": grants.read,
      "network grants": grants.net,
    },
    grants.llm
      ? { model, API: api, contract, retries, "model SHA-256": digest, request, budget: budgets?.episode }
      : {},
    params,
    Object.fromEntries(Object.entries(paramFiles).map(([name, hash]) => [`${name} SHA-256`, hash])),
  ].flatMap(toPropertyList);
}

/** Formats values other than strings as JSON, and omits undefined, null and empty arrays. */
function toPropertyList(values: Record<string, unknown>): PropertyList {
  return Object.entries(values).flatMap(([name, value]): PropertyList => {
    const text = typeof value === "string" ? value : JSON.stringify(value ?? null);
    return ["null", "[]"].includes(text) ? [] : [[name, text]];
  });
}
