// Starts Python guests. Python has no runtime layer, so the kernel layer alone confines them.
import { join } from "node:path";
import { createChildFilter, createObservedChildFilter } from "../confinement/plan.ts";
import { listReadablePaths } from "../confinement/policy.ts";
import { PathClassifier } from "./path_classifier.ts";
import { EpisodeDirectory } from "./episode_directory.ts";
import { ForkServer } from "./fork_server.ts";
import type { Guest } from "./guest.ts";
import type { GrantedAddresses } from "./network_relay.ts";
import type { GuestCommand, ProcessSpawner } from "./process_spawner.ts";
import {
  COMMON_MODULES,
  filterPreload,
  inspectInstallation,
  listInstalledPackages,
  type PythonInstallation,
} from "./python_installation.ts";
import type { GuestSpec, Preload, RuntimeDescription } from "./requests.ts";
import { createUniqueDirectory, stageRuntimeFiles, type Workspace } from "./workspace.ts";

/** Idle servers beyond the number of workers. Submissions of a class import different sets of libraries. */
const SPARE_SERVER_COUNT = 6;
/** What installed libraries may reserve. PyTorch's CUDA build maps about a gigabyte of writable data. */
const LIBRARY_BYTES = 2 ** 30;

const FIXED_ENVIRONMENT = {
  PYTHONUTF8: "1",
  LC_ALL: "C.UTF-8",
  // Without a fixed seed, a set of strings has a different order in each process.
  PYTHONHASHSEED: "0",
  // The threads of a numerical library would spin on the plugin's CPU limit, and could change the order of sums.
  OPENBLAS_NUM_THREADS: "1",
  OMP_NUM_THREADS: "1",
  MKL_NUM_THREADS: "1",
  MUJOCO_GL: "disable",
  MPLBACKEND: "agg",
  // `getpass.getuser()`, which PyTorch calls, would otherwise read /etc/passwd.
  USER: "plugin",
};

/** Forks each guest from an idle server that has the same libraries, grants and limits, or else from a new one. */
export class ForkServerPool {
  readonly #interpreter: string;
  readonly #workspace: Workspace;
  readonly #spawner: ProcessSpawner;
  /** The least recently used server is first. */
  readonly #idle: { key: string; server: ForkServer }[] = [];
  /** The keys of the servers that died while they imported a plugin's libraries. */
  readonly #failedKeys = new Set<string>();
  #installation: PythonInstallation | undefined;

  constructor(interpreter: string, workspace: Workspace, spawner: ProcessSpawner) {
    this.#interpreter = interpreter;
    this.#workspace = workspace;
    this.#spawner = spawner;
  }

  /** `workerThreadId` is the thread that will talk to the guest. A network grant needs its `addresses`. */
  async startGuest(spec: GuestSpec, workerThreadId?: number, addresses?: GrantedAddresses): Promise<Guest> {
    const [runtimeDirectory] = stageRuntimeFiles(this.#workspace, ["guests/python"]);
    const preload = filterPreload(this.#getInstallation(), spec.preload);
    const key = JSON.stringify([preload, spec.read, spec.net, spec.limits, spec.without]);
    // The guest then imports those libraries itself, so the failure is reported with the plugin's line.
    if (this.#failedKeys.has(key)) return this.startGuest({ ...spec, preload: undefined }, workerThreadId, addresses);

    const index = this.#idle.findLastIndex((entry) => entry.key === key && !entry.server.hasExited);
    let server: ForkServer;
    try {
      server = index >= 0
        ? this.#idle.splice(index, 1)[0].server
        : await this.#startServer(spec, preload, runtimeDirectory);
    } catch (error) {
      if (preload.modules.length === 0) throw error;
      this.#failedKeys.add(key);
      return this.startGuest(spec, workerThreadId, addresses);
    }
    return await server.fork(spec.pluginDirectory, workerThreadId, () => this.#release(key, server), addresses);
  }

  /** Returns null if the interpreter cannot be used. `startGuest` reports why. */
  describeRuntime(): RuntimeDescription | null {
    try {
      const installation = this.#getInstallation();
      const { program, version, read } = installation;
      const readable = listReadablePaths(program, { read, connect: [] }).map(({ path }) => path);
      return { program, version: `Python ${version}`, packages: listInstalledPackages(installation), readable };
    } catch {
      return null;
    }
  }

  #getInstallation(): PythonInstallation {
    const [runtimeDirectory] = stageRuntimeFiles(this.#workspace, ["guests/python"]);
    return this.#installation ??= inspectInstallation(this.#interpreter, join(runtimeDirectory, "installation.py"));
  }

  async #startServer(spec: GuestSpec, preload: Preload, runtimeDirectory: string): Promise<ForkServer> {
    const directory = new EpisodeDirectory(this.#workspace.episodes);
    const pipeDirectory = createUniqueDirectory(this.#workspace.core);
    const { program, userBase, read } = this.#getInstallation();
    const { workingDirectory, temporaryDirectory } = directory;
    const command: GuestCommand = {
      argv: [program, "-B", join(runtimeDirectory, "__main__.py")],
      env: {
        ...FIXED_ENVIRONMENT,
        PYTHONUSERBASE: userBase,
        HOME: workingDirectory,
        TMPDIR: temporaryDirectory,
        MPLCONFIGDIR: temporaryDirectory,
      },
      cwd: workingDirectory,
      read: [this.#workspace.runtime, ...read],
      write: [directory.path],
      forkServer: { pipeDirectory },
      hasRelay: spec.net.length > 0,
      libraryBytes: LIBRARY_BYTES,
    };
    const paths = spec.without?.includes("kernel") ? undefined : new PathClassifier({
      writable: [directory.path, "/dev/null"],
      readable: ["/dev/urandom", ...listReadablePaths(program, { ...command, connect: [] }).map(({ path }) => path)],
      granted: spec.read,
    });
    const server = new ForkServer(this.#spawner.spawn(command, spec), directory, pipeDirectory, paths);
    server.exited.then(() => directory[Symbol.dispose]());
    try {
      await server.start({
        modules: [...COMMON_MODULES, ...preload.modules],
        environment: preload.environment,
        pipeDirectory,
        seccomp: paths ? { plain: createChildFilter(), observed: createObservedChildFilter(command.hasRelay) } : null,
      });
    } catch (error) {
      server.kill();
      throw error;
    }
    // Libraries write caches as they load. The first episode must not see files that later ones lack.
    directory.reset();
    return server;
  }

  #release(key: string, server: ForkServer): void {
    if (server.hasExited || !server.directory.reset()) return server.kill();
    this.#idle.push({ key, server });
    if (this.#idle.length > navigator.hardwareConcurrency + SPARE_SERVER_COUNT) this.#idle.shift()!.server.kill();
  }
}
