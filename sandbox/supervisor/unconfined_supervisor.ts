// Replaces the supervisor under --unconfined. Each guest is an ordinary child process with the user's permissions,
// environment and terminal. Nothing is metered or observed, so nothing here is specific to Linux.
import { join } from "node:path";
import { createBlindObserver } from "./access_log.ts";
import { DENO_RUNTIME_DIRECTORIES } from "./deno_guest.ts";
import { EpisodeDirectory } from "./episode_directory.ts";
import { createPipes } from "./pipe.ts";
import { killChild } from "./process_spawner.ts";
import {
  getDefaultPython,
  inspectInstallation,
  listInstalledPackages,
  type PythonInstallation,
} from "./python_installation.ts";
import type { GuestExit, GuestSpec, Language, PipePaths, Reply, Request, RuntimeDescription } from "./requests.ts";
import { stageRuntimeFiles, type Workspace } from "./workspace.ts";

const UNOBSERVED_MESSAGE = "All access: the plugin ran with --unconfined";
/** Ctrl-C reaches every process on the terminal. A guest ignores it, so that it is not recorded as a crash. */
const IGNORE_INTERRUPT = "trap '' INT";

export interface UnconfinedOptions {
  workspace: Workspace;
  /** The interpreter for Python plugins: a path, or a name on PATH. */
  python?: string;
  /** If present, each TypeScript guest waits for a debugger on this loopback port. */
  inspectorPort?: number;
}

export class UnconfinedSupervisor {
  readonly #options: UnconfinedOptions;
  readonly #children = new Set<Deno.ChildProcess>();
  /** A guest that is killed at a debugger's prompt leaves the terminal in raw mode, so `close` restores these. */
  readonly #terminalSettings = Deno.stdin.isTerminal() ? runStty("-g") : "";
  #installation: PythonInstallation | undefined;

  constructor(options: UnconfinedOptions) {
    this.#options = options;
  }

  /** Answers the requests of one core worker. */
  serve(port: MessagePort): void {
    const { workspace } = this.#options;
    const childrenById = new Map<number, Deno.ChildProcess>();
    const reply = (message: Reply): void => port.postMessage(message);

    const runGuest = async (id: number, spec: GuestSpec): Promise<string> => {
      using directory = new EpisodeDirectory(workspace.episodes);
      directory.copyPluginFiles(spec.pluginDirectory, { linkPackages: true });
      using pipes = createPipes(workspace.core, `pipe-${crypto.randomUUID()}-`);
      const child = this.#spawnGuest(spec.language, directory, pipes.paths);
      childrenById.set(id, child);
      this.#children.add(child);
      this.#reportChildren();
      // The guest has no metering to start, so the worker must not request that.
      reply({
        type: "launched",
        id,
        pipes: pipes.paths,
        workingDirectory: directory.workingDirectory,
        isMetered: true,
      });
      const { signal, code } = await child.status;
      childrenById.delete(id);
      this.#children.delete(child);
      this.#reportChildren();
      return signal ?? `status ${code}`;
    };

    port.onmessage = async ({ data: request }: MessageEvent<Request>) => {
      if (request.type === "connect") this.serve(request.port);
      else if (request.type === "describe-runtime") request.port.postMessage(this.#describeRuntime(request.language));
      else if (request.type === "launch") {
        const exit = await runGuest(request.id, request.spec).then(
          (status): GuestExit => ({ status, stderr: "", access: createBlindObserver(UNOBSERVED_MESSAGE).finish() }),
          ({ message }): GuestExit => ({ status: "no process", stderr: "", sandboxError: message }),
        );
        reply({ type: "exited", id: request.id, exit });
      } else if (request.type === "stop" && childrenById.has(request.id)) killChild(childrenById.get(request.id)!);
    };
  }

  close(): void {
    const hasGuests = this.#children.size > 0;
    this.#children.forEach(killChild);
    if (hasGuests && this.#terminalSettings) runStty(this.#terminalSettings);
  }

  #spawnGuest(language: Language, directory: EpisodeDirectory, { input, output }: PipePaths): Deno.ChildProcess {
    // Deno's debugger uses a socket, so its standard streams carry the frames. Python's needs the terminal.
    const [script, args] = language === "deno"
      ? ['exec <"$1" >"$2"; shift 2; exec "$@"', [input, output, ...this.#listDenoArguments()]]
      : ['exec "$@"', [this.#getInstallation().program, "-B", this.#getPythonScript("__main__.py"), input, output]];
    return new Deno.Command("/bin/sh", {
      args: ["-c", `${IGNORE_INTERRUPT}; ${script}`, "sh", ...args],
      cwd: directory.workingDirectory,
      env: {
        TMPDIR: directory.temporaryDirectory,
        ...language === "deno" ? { DENO_NO_PACKAGE_JSON: "1" } : { PYTHONUTF8: "1", PYTHONHASHSEED: "0" },
      },
      stdin: "inherit",
      stdout: "null",
      stderr: "inherit",
    }).spawn();
  }

  #listDenoArguments(): string[] {
    const { workspace, inspectorPort } = this.#options;
    const [guestDirectory] = stageRuntimeFiles(workspace, DENO_RUNTIME_DIRECTORIES);
    return [
      ...[Deno.execPath(), "run", "--no-config", "--no-npm", "--no-code-cache", "--allow-all"],
      ...inspectorPort === undefined ? [] : [`--inspect-wait=127.0.0.1:${inspectorPort}`],
      join(guestDirectory, "process_main.js"),
      import.meta.resolve("mujoco-js"),
    ];
  }

  /** Returns null if the interpreter cannot be used. Launching a guest reports why. */
  #describeRuntime(language: Language): RuntimeDescription | null {
    const readable = ["/"];
    if (language === "deno") {
      return { program: Deno.execPath(), version: `Deno ${Deno.version.deno}`, packages: {}, readable };
    }
    try {
      const installation = this.#getInstallation();
      const { program, version } = installation;
      return { program, version: `Python ${version}`, packages: listInstalledPackages(installation), readable };
    } catch {
      return null;
    }
  }

  #getInstallation(): PythonInstallation {
    const { python = getDefaultPython() } = this.#options;
    return this.#installation ??= inspectInstallation(python, this.#getPythonScript("installation.py"));
  }

  #getPythonScript(fileName: string): string {
    return join(stageRuntimeFiles(this.#options.workspace, ["guests/python"])[0], fileName);
  }

  #reportChildren(): void {
    this.#options.workspace.cleanupProcess.setProcessIds([...this.#children].map(({ pid }) => pid));
  }
}

/** Returns what `stty` prints for the terminal on standard input, or "" if it fails or is not installed. */
function runStty(argument: string): string {
  const { stdout } = new Deno.Command("/bin/sh", { args: ["-c", 'stty "$1"', "sh", argument], stdin: "inherit" })
    .outputSync();
  return new TextDecoder().decode(stdout).trim();
}
