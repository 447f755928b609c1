// The supervisor is trusted, and is the only code that starts processes or calls native code. It launches, meters and
// kills guests. It never reads a frame: the core's workers talk to each guest directly, through two named pipes.
import type { Backend } from "../confinement/confine.ts";
import { createQueueTimeMeter, findWorkerThreadId } from "../confinement/meter.ts";
import { DENO_RUNTIME_DIRECTORIES, describeDenoRuntime, startDenoGuest } from "./deno_guest.ts";
import { ForkServerPool } from "./fork_server_pool.ts";
import { getDefaultPython } from "./python_installation.ts";
import type { Guest } from "./guest.ts";
import { MeteredGuest } from "./metered_guest.ts";
import { type GrantedAddresses, resolveGrants } from "./network_relay.ts";
import { ProcessSpawner } from "./process_spawner.ts";
import { canRelayConnections, NO_RELAY_MESSAGE } from "./relay_support.ts";
import { getSleepLimit, type GuestExit, type GuestSpec, type Reply, type Request } from "./requests.ts";
import { stageRuntimeFiles, type Workspace } from "./workspace.ts";

const POLL_INTERVAL_MS = 20;

export interface SupervisorOptions {
  workspace: Workspace;
  /** Undefined where the system has no kernel layer. */
  backend: Backend | undefined;
  /** The interpreter for Python plugins: a path, or a name on PATH. */
  python?: string;
  /** Whether a guest may be launched with a confinement layer disabled. */
  controls?: boolean;
}

export class Supervisor {
  readonly #options: SupervisorOptions;
  readonly #spawner: ProcessSpawner;
  readonly #forkServers: ForkServerPool;
  readonly #guests = new Set<MeteredGuest>();
  readonly #timer = setInterval(() => this.#guests.forEach((guest) => guest.checkLimits()), POLL_INTERVAL_MS);
  #canRelay: Promise<boolean> | undefined;

  constructor(options: SupervisorOptions) {
    const { workspace, backend, python = getDefaultPython() } = this.#options = options;
    this.#spawner = new ProcessSpawner(workspace, backend);
    this.#forkServers = new ForkServerPool(python, workspace, this.#spawner);
    // This overlaps with the start of the command's worker.
    stageRuntimeFiles(workspace, DENO_RUNTIME_DIRECTORIES);
  }

  /** Answers the requests of one core worker. */
  serve(port: MessagePort): void {
    const guestsById = new Map<number, MeteredGuest>();
    let worker: { threadId?: number; readQueuedSeconds: () => number } | undefined;
    const reply = (message: Reply): void => port.postMessage(message);

    const runGuest = async (
      { id, spec, sharedState, workerName }: Request & { type: "launch" },
    ): Promise<GuestExit> => {
      worker ??= { threadId: findWorkerThreadId(workerName), readQueuedSeconds: createQueueTimeMeter(workerName) };
      const addresses = spec.net.length > 0 ? await this.#resolveRelayedGrants(spec) : undefined;
      using guest = await this.#startGuest(spec, worker.threadId, addresses);
      const limits = { ...spec.limits };
      // Without a relay, waiting for a server cannot be told from sleep, so the two limits apply as their sum.
      if (spec.net.length > 0 && !addresses) {
        limits.sleepSeconds = getSleepLimit(limits) + (limits.serverWaitSeconds ?? 0);
      }
      const meteredGuest = new MeteredGuest(guest, limits, sharedState, worker.readQueuedSeconds);
      this.#guests.add(meteredGuest);
      guestsById.set(id, meteredGuest);
      const workingDirectory = guest.directory?.workingDirectory ?? spec.pluginDirectory;
      reply({ type: "launched", id, pipes: guest.pipes, workingDirectory, isMetered: guest.baseline !== undefined });
      const exit = await meteredGuest.waitForExit();
      this.#guests.delete(meteredGuest);
      guestsById.delete(id);
      return exit;
    };

    port.onmessage = async ({ data: request }: MessageEvent<Request>) => {
      if (request.type === "connect") return this.serve(request.port);
      if (request.type === "describe-runtime") {
        return request.port.postMessage(
          request.language === "deno" ? describeDenoRuntime() : this.#forkServers.describeRuntime(),
        );
      }
      const { id } = request;
      if (request.type === "stop") guestsById.get(id)?.stop();
      else if (request.type === "start-metering") {
        if (guestsById.get(id)?.startMetering()) reply({ type: "metering", id });
      } else {
        const exit = await runGuest(request)
          .catch(({ message }): GuestExit => ({ status: "no process", stderr: "", sandboxError: message }));
        reply({ type: "exited", id, exit });
      }
    };
  }

  /** Kills every guest and every fork server. */
  close(): void {
    clearInterval(this.#timer);
    this.#spawner.killAll();
  }

  /** Returns undefined if the guest connects by itself, where Deno's permissions enforce the host. */
  async #resolveRelayedGrants(spec: GuestSpec): Promise<GrantedAddresses | undefined> {
    if (!this.#spawner.hasKernelLayer(spec)) return undefined;
    if (await (this.#canRelay ??= canRelayConnections(this.#spawner, spec))) return await resolveGrants(spec.net);
    if (spec.language === "python") throw new Error(NO_RELAY_MESSAGE);
  }

  #startGuest(
    spec: GuestSpec,
    workerThreadId: number | undefined,
    addresses?: GrantedAddresses,
  ): Guest | Promise<Guest> {
    const { workspace, backend, controls } = this.#options;
    if (spec.without?.length && !controls) throw new Error("Only verify may disable a confinement layer");
    if (spec.language === "deno") return startDenoGuest(spec, workspace, this.#spawner, addresses);
    if (!backend && !spec.without?.includes("kernel")) {
      throw new Error(
        "Python has no runtime layer, and this system has no kernel layer, so nothing would confine it. " +
          "For your own code, `run`, `check` and `dev` take --unconfined",
      );
    }
    return this.#forkServers.startGuest(spec, workerThreadId, addresses);
  }
}
