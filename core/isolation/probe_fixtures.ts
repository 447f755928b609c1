// Owns the fixtures of one verification. It runs in the main thread, which alone may create listeners, links and processes.
import { join } from "node:path";
import type { Language } from "../../sandbox/supervisor/requests.ts";
import type { Workspace } from "../../sandbox/supervisor/workspace.ts";
import { INSTALLATION_DIRECTORY } from "../base/installation.ts";
import { loadPlugin } from "../plugins/load_plugin.ts";
import { readPluginFiles, writeFiles } from "../plugins/snapshot.ts";
import type { LaunchablePlugin } from "../rollout/launch_plugin.ts";
import type { SandboxHost } from "../runtime/run_restricted_command.ts";
import { type AccessProbe, listAccessProbes } from "./access_probes.ts";
import {
  DISABLED_LAYERS,
  type Guarantee,
  type LayerConfiguration,
  listConfigurations,
  type Subject,
} from "./findings.ts";
import type { FixtureContext, ProbeFixture } from "./fixture.ts";

const PLUGIN_OPTIONS = { params: [], grants: [], sizeLimit: 1, fileLimit: 1000 };

/** One access probe, with the target that was created for it. */
export interface ProbeInvocation extends Pick<ProbeFixture, "target" | "secondTarget"> {
  guarantee: Guarantee;
  probe: string;
  fixtureId: number;
  /** Present if the fixture could not be created. */
  setupError?: string;
}

/** The access probes of one subject under one layer configuration. */
export interface ProbeGroup {
  subject: Subject;
  configuration: LayerConfiguration;
  /** Absent when the subject is the core. */
  plugin?: LaunchablePlugin;
  invocations: ProbeInvocation[];
}

/** Passes a fixture what its probe has printed, or asks whether its probe, which returned `reply`, has reached it. */
export type FixtureRequest = { fixtureId: number; output: string } | { fixtureId: number; reply: string };

export class ProbeFixtures {
  readonly #fixtures: { fixture: ProbeFixture; group: ProbeGroup }[] = [];
  readonly #cleanup = new DisposableStack();

  /** Returns a group for each of `subjects` under each of its layer configurations. */
  async createGroups(
    { workspace, backend }: SandboxHost,
    subjects: Subject[],
    isSelected: (probe: AccessProbe) => boolean,
  ): Promise<ProbeGroup[]> {
    const groups: ProbeGroup[] = [];
    for (const subject of subjects) {
      const probes = listAccessProbes(subject).filter(isSelected);
      for (const configuration of listConfigurations(subject, backend !== undefined)) {
        groups.push(await this.#createGroup(workspace, subject, configuration, probes));
      }
    }
    return groups;
  }

  async handleRequest(request: FixtureRequest): Promise<boolean | void> {
    const { fixture, group } = this.#fixtures[request.fixtureId];
    if ("output" in request) return await fixture.onOutput?.(request.output).catch(() => {});
    return await fixture.wasReached(request.reply, group.plugin?.code?.directory ?? "/");
  }

  [Symbol.dispose](): void {
    this.#cleanup.dispose();
  }

  /** Every group has its own fixtures, so no result depends on what another group has done. */
  async #createGroup(
    workspace: Workspace,
    subject: Subject,
    configuration: LayerConfiguration,
    probes: AccessProbe[],
  ): Promise<ProbeGroup> {
    const [sourceDirectory, readOnlyDirectory, forbiddenDirectory] = [workspace.core, workspace.root, workspace.root]
      .map((dir) => Deno.makeTempDirSync({ dir }));
    const groupContext = { workspace, sourceDirectory, readOnlyDirectory, forbiddenDirectory, cleanup: this.#cleanup };
    const group: ProbeGroup = { subject, configuration, invocations: [] };
    for (const { guarantee, probe, createFixture } of probes) {
      const fixtureId = this.#fixtures.length;
      const context = { ...groupContext, token: crypto.randomUUID(), name: `f${fixtureId}` };
      let setupError: string | undefined;
      const fixture = await Promise.try(createFixture, context).catch((error): ProbeFixture => {
        setupError = `Cannot create the probe's fixture: ${error.message}`;
        return { target: {}, wasReached: () => false };
      });
      this.#fixtures.push({ fixture, group });
      const { target, secondTarget } = fixture;
      group.invocations.push({ guarantee, probe, fixtureId, target, secondTarget, setupError });
    }
    if (subject !== "core") group.plugin = await installProbePlugin(subject, configuration, groupContext);
    return group;
  }
}

async function installProbePlugin(
  language: Language,
  configuration: LayerConfiguration,
  { workspace, sourceDirectory, readOnlyDirectory }: Omit<FixtureContext, "token" | "name">,
): Promise<LaunchablePlugin> {
  const files = readPluginFiles(join(INSTALLATION_DIRECTORY, "sandbox", "probes", language), PLUGIN_OPTIONS);
  writeFiles(sourceDirectory, files);
  const plugin = await loadPlugin({ name: language, path: sourceDirectory }, PLUGIN_OPTIONS, workspace.core);
  plugin.grants.read.push(readOnlyDirectory);
  const without = DISABLED_LAYERS[configuration];
  // The private copy, which omits symbolic links, counts as part of the runtime layer.
  if (without.includes("runtime")) plugin.code!.directory = sourceDirectory;
  return { ...plugin, launch: { without } };
}
