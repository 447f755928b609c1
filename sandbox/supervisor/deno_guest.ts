// Starts TypeScript guests. Deno's permissions are their runtime layer.
import { existsSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { listReadablePaths } from "../confinement/policy.ts";
import { EpisodeDirectory } from "./episode_directory.ts";
import { type Guest, watchChild } from "./guest.ts";
import { type GrantedAddresses, NetworkRelay } from "./network_relay.ts";
import { PathClassifier } from "./path_classifier.ts";
import { PermissionObserver } from "./permission_observer.ts";
import { createPipe, createPipes } from "./pipe.ts";
import type { GuestCommand, ProcessSpawner } from "./process_spawner.ts";
import type { GuestSpec, RuntimeDescription } from "./requests.ts";
import { stageRuntimeFiles, type Workspace } from "./workspace.ts";

export const DENO_RUNTIME_DIRECTORIES = ["guests/typescript", "protocol", "sdk"];

/** `os.tmpdir()` reads these variables. */
const READABLE_VARIABLES = ["TMPDIR", "TMP", "TEMP"];

/** With `addresses`, the guest's connections are relayed. */
export function startDenoGuest(
  spec: GuestSpec,
  workspace: Workspace,
  spawner: ProcessSpawner,
  addresses?: GrantedAddresses,
): Guest {
  using resources = new DisposableStack();
  const directory = spec.useContexts ? undefined : resources.use(new EpisodeDirectory(workspace.episodes));
  // Deno's permissions do not resolve links, so they alone would let a guest write to a linked node_modules.
  const linkPackages = spawner.hasKernelLayer(spec) || spec.without?.includes("runtime");
  directory?.copyPluginFiles(spec.pluginDirectory, { linkPackages, linkLargeFiles: spawner.hasKernelLayer(spec) });
  const { paths: pipes } = resources.use(createPipes(workspace.core, `pipe-${crypto.randomUUID()}-`));
  const relay = addresses && resources.use(new NetworkRelay(addresses));
  const command = { ...createCommand(spec, workspace, directory), hasRelay: relay !== undefined };
  // An episode in a context moves to a process before it can attempt any access.
  const observer = directory && !spec.without?.includes("runtime")
    ? observePermissions(command, spec, workspace, resources)
    : undefined;
  const child = spawner.spawn(command, spec, pipes);
  const owner = resources.move();
  return { ...watchChild(child), pipes, directory, observer, relay, [Symbol.dispose]: () => owner.dispose() };
}

/** `readable` is what the kernel layer allows. Deno's permissions allow a plugin less. */
export function describeDenoRuntime(): RuntimeDescription {
  const program = Deno.execPath();
  const read = [dirname(fileURLToPath(import.meta.resolve("mujoco-js")))];
  const readable = listReadablePaths(program, { read, connect: [] }).map(({ path }) => path);
  return { program, version: `Deno ${Deno.version.deno}`, packages: {}, readable };
}

/** Changes `command` so that Deno logs its permission checks to the returned observer, which `resources` owns. */
function observePermissions(
  command: GuestCommand,
  spec: GuestSpec,
  workspace: Workspace,
  resources: DisposableStack,
): PermissionObserver {
  const pipePath = createPipe(join(workspace.root, `audit-${crypto.randomUUID()}`), resources);
  command.auditPipe = command.env.DENO_AUDIT_PERMISSIONS = pipePath;
  const paths = new PathClassifier({ writable: command.write!, readable: command.read, granted: spec.read });
  return resources.use(
    new PermissionObserver(pipePath, { paths, workingDirectory: command.cwd, net: spec.net, env: READABLE_VARIABLES }),
  );
}

function createCommand(spec: GuestSpec, workspace: Workspace, directory?: EpisodeDirectory): GuestCommand {
  const bindingsUrl = import.meta.resolve("mujoco-js");
  const packages = join(spec.pluginDirectory, "node_modules");
  const pluginPaths = directory ? [directory.path, ...existsSync(packages) ? [packages] : []] : [spec.pluginDirectory];
  const read = [...pluginPaths, dirname(fileURLToPath(bindingsUrl))];
  const write = directory && [directory.path];
  const hasRuntimeLayer = !spec.without?.includes("runtime");
  const permissions = { read: [...read, ...spec.read], write: write ?? [], net: spec.net, env: READABLE_VARIABLES };
  const { flags, configFile } = hasRuntimeLayer
    ? encodePermissions(permissions, workspace)
    : { flags: ["--no-config", "--allow-all", "--unstable-kv"] };
  // The supervisor enforces the memory limit, so V8's own limit must be higher.
  const maxHeapMegabytes = Math.ceil(spec.limits.memoryBytes / 2 ** 19);
  return {
    argv: [
      Deno.execPath(),
      "run",
      "--no-npm",
      "--no-code-cache",
      "--no-prompt",
      `--v8-flags=--max-semi-space-size=4,--max-old-space-size=${maxHeapMegabytes}`,
      ...flags,
      join(workspace.runtime, "guests/typescript", directory ? "process_main.js" : "context_main.js"),
      bindingsUrl,
    ],
    env: {
      // A cache directory that cannot exist leaves localStorage, caches and KV nowhere to store anything.
      DENO_DIR: hasRuntimeLayer ? "/dev/null/none" : join(spec.pluginDirectory, ".deno"),
      DENO_NO_PACKAGE_JSON: "1",
      DENO_NO_UPDATE_CHECK: "1",
      NO_COLOR: "1",
      ...directory && { TMPDIR: directory.temporaryDirectory },
    },
    cwd: directory?.workingDirectory ?? spec.pluginDirectory,
    read: [...read, ...configFile ? [configFile] : [], ...stageRuntimeFiles(workspace, DENO_RUNTIME_DIRECTORIES)],
    write,
  };
}

/** Deno splits a flag at every comma, and its escape for a comma does not work, so such paths go in a file. */
function encodePermissions(
  permissions: Record<string, string[]>,
  workspace: Workspace,
): { flags: string[]; configFile?: string } {
  // An empty list would grant everything.
  const granted = Object.entries(permissions).filter(([, items]) => items.length > 0);
  const importFlags = ["--no-remote", "--deny-import"];
  if (!granted.some(([, items]) => items.some((item) => item.includes(",")))) {
    return { flags: ["--no-config", ...importFlags, ...granted.map(([name, items]) => `--allow-${name}=${items}`)] };
  }
  const configFile = Deno.makeTempFileSync({ dir: workspace.root, suffix: ".json" });
  const config = { lock: false, permissions: { default: Object.fromEntries(granted) } };
  Deno.writeTextFileSync(configFile, JSON.stringify(config));
  return { flags: ["--quiet", `--config=${configFile}`, ...importFlags, "--permission-set"], configFile };
}
