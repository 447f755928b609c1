import { join } from "node:path";
import { type Backend, confine, type Policy } from "../confinement/confine.ts";
import { findProgram } from "../confinement/find_program.ts";
import { CANARY_PREFIX, type GuestSpec, type PipePaths } from "./requests.ts";
import { stageRuntimeFiles, type Workspace } from "./workspace.ts";

const LAUNCHER_DIRECTORY = "confinement/launcher";
/** The kernel bounds each file as a backstop. The margin leaves room for library caches and for appending to a plugin's files. */
const FILE_SIZE_MARGIN_BYTES = 128 << 20;
const REDIRECT_SCRIPT = 'exec <"$1" >"$2"; shift 2; unset PWD; exec "$@"';

/** A runtime's command line, and what the kernel layer must allow it in addition to the guest's grants. */
export interface GuestCommand extends Pick<Policy, "read" | "write" | "cwd" | "forkServer" | "auditPipe" | "hasRelay"> {
  argv: string[];
  /** The complete environment. */
  env: Record<string, string>;
  /** The memory that the runtime may reserve for installed libraries, in addition to the memory limit [bytes]. */
  libraryBytes?: number;
}

/** Starts confined processes, and makes sure that none outlives Armlock. */
export class ProcessSpawner {
  readonly #workspace: Workspace;
  readonly #backend: Backend | undefined;
  readonly #children = new Set<Deno.ChildProcess>();
  readonly #setsid = findProgram("setsid", "/usr/bin");

  constructor(workspace: Workspace, backend: Backend | undefined) {
    this.#workspace = workspace;
    this.#backend = backend;
    stageRuntimeFiles(workspace, [LAUNCHER_DIRECTORY]);
  }

  /** Standard error is piped. Standard input and output are `pipes`; without them, standard input is piped. */
  spawn(command: GuestCommand, spec: GuestSpec, pipes?: PipePaths): Deno.ChildProcess {
    const redirect = pipes ? ["/bin/sh", "-c", REDIRECT_SCRIPT, "sh", pipes.input, pipes.output] : [];
    // In its own session a guest has no terminal, so Ctrl-C cannot look like a crash. Deno creates a session by forking,
    // which copies the core's page tables and stalls every worker, so it does that only where there is no setsid.
    const [program, ...args] = [...this.#setsid ? [this.#setsid] : [], ...redirect, ...this.#confine(command, spec)];
    const isUnconfined = spec.without?.includes("runtime") && spec.without.includes("kernel");
    const child = new Deno.Command(program, {
      args,
      cwd: command.cwd,
      clearEnv: true,
      env: isUnconfined ? { ...command.env, ...getCanaryVariables() } : command.env,
      stdin: pipes ? "null" : "piped",
      stdout: "null",
      stderr: "piped",
      detached: !this.#setsid,
    }).spawn();
    this.#children.add(child);
    this.#reportChildren();
    child.status.then(() => {
      this.#children.delete(child);
      this.#reportChildren();
    });
    return child;
  }

  hasKernelLayer({ without }: GuestSpec): boolean {
    return this.#backend !== undefined && !without?.includes("kernel");
  }

  /** The cleanup process would kill them too, but only after Armlock has exited. */
  killAll(): void {
    for (const child of this.#children) killChild(child);
  }

  #confine({ argv, libraryBytes = 0, ...command }: GuestCommand, { read, net, limits, without }: GuestSpec): string[] {
    if (!this.#backend || without?.includes("kernel")) return argv;
    const policy: Policy = {
      ...command,
      read: [...command.read, ...read],
      connect: command.hasRelay ? [] : net.map((address) => Number(address.split(":").at(-1))),
      memoryBytes: limits.memoryBytes + libraryBytes,
      maxFileBytes: command.write ? Math.ceil(limits.diskBytes) + FILE_SIZE_MARGIN_BYTES : 0,
    };
    return confine(this.#backend, argv, policy, join(this.#workspace.runtime, LAUNCHER_DIRECTORY, "main.js"));
  }

  #reportChildren(): void {
    this.#workspace.cleanupProcess.setProcessIds([...this.#children].map(({ pid }) => pid));
  }
}

export function killChild(child: Deno.ChildProcess): void {
  try {
    child.kill("SIGKILL");
  } catch {
    // It has exited already.
  }
}

function getCanaryVariables(): Record<string, string> {
  return Object.fromEntries(Object.entries(Deno.env.toObject()).filter(([name]) => name.startsWith(CANARY_PREFIX)));
}
