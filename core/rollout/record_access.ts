// Connects a run's plugins and guests to its access record.
import type { SupervisorClient } from "../../sandbox/client/supervisor_client.ts";
import type { Access, GuestAccess } from "../../sandbox/supervisor/access_log.ts";
import type { Language, RuntimeDescription } from "../../sandbox/supervisor/requests.ts";
import type { LazyPlugin } from "../plugins/lazy_plugin.ts";
import type { Plugin } from "../plugins/load_plugin.ts";
import { OMISSION_REASONS } from "../plugins/snapshot.ts";
import { writeEpisodeAccess, writeInventory } from "../records/access_files.ts";
import type { CommandContext } from "../runtime/context.ts";
import type { ProbeRecord } from "../schema/access_record.ts";

const MAX_EXCLUDED_FILES = 1000;

/** Writes what each of `plugins` can reach. */
export async function writeInventories(
  runDirectory: string,
  plugins: Plugin[],
  supervisor: SupervisorClient,
): Promise<void> {
  const runtimes = new Map<Language | undefined, RuntimeDescription | null>();
  for (const { name, language, inventory, omittedFiles = [], grants } of plugins) {
    if (language && !runtimes.has(language)) runtimes.set(language, await supervisor.describeRuntime(language));
    const runtime = runtimes.get(language);
    writeInventory(runDirectory, name, {
      files: inventory?.files ?? [],
      excluded: omittedFiles.slice(0, MAX_EXCLUDED_FILES).map(({ path, reason }) => ({
        path,
        reason: OMISSION_REASONS[reason],
      })),
      excludedCount: omittedFiles.length,
      readable: [...grants.read, ...runtime?.readable ?? []],
      interpreter: runtime ? { program: runtime.program, version: runtime.version } : null,
      packages: { ...inventory?.packages, ...runtime?.packages },
      instructions: inventory?.instructions ?? [],
    });
  }
}

/** Writes what a plugin's `prepare` has tried: now, or when the returned plugin is installed. */
export function recordCallAccess(runDirectory: string, { plugin, install }: LazyPlugin): LazyPlugin {
  const writeAccess = (prepared: Plugin): Plugin => {
    writeEpisodeAccess(runDirectory, { plugin: plugin.name, scenario: null }, prepared.callAccess);
    return prepared;
  };
  return { plugin: writeAccess(plugin), install: install && (async () => writeAccess(await install())) };
}

/**
 * Returns the record of an episode that has moved to another guest. The counts are those of the `last` guest, whose
 * result counts. A denial that only an `earlier` guest had is kept, so that forcing a restart erases no attempt.
 */
export function mergeGuestAccess(
  earlier: GuestAccess | undefined,
  last: GuestAccess | undefined,
): GuestAccess | undefined {
  if (!earlier || !last) return last ?? earlier;
  const isRepeated = ({ operation, target }: Access): boolean =>
    last.accesses.some((access) => access.operation === operation && access.target === target);
  return {
    ...last,
    accesses: [...last.accesses, ...earlier.accesses.filter((access) => !access.allowed && !isRepeated(access))],
    omitted: { ...last.omitted, denied: Math.max(last.omitted.denied, earlier.omitted.denied) },
  };
}

/** Has the main thread run the canary probes for the languages of `plugins`. It rejects if isolation is not shown. */
export function requestCanaryProbes(plugins: Plugin[], { requestMainThread }: CommandContext): Promise<ProbeRecord[]> {
  return requestMainThread([...new Set(plugins.flatMap(({ language }) => language ?? []))].sort());
}
