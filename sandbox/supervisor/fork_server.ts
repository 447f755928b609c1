// The supervisor's end of a Python fork server: a confined interpreter that has imported installed libraries, never runs
// plugin code, and forks one child at a time. sandbox/guests/python/fork_server.py is the other end.
import { constants } from "node:os";
import { pinToOneCpu } from "../confinement/cpu_affinity.ts";
import { measureUsage, preferForOomKill, readZombieStatus, type Usage } from "../confinement/meter.ts";
import { listChildPids } from "../confinement/proc.ts";
import { canInspectProcess } from "../confinement/seccomp_listener.ts";
import { type AccessObserver, createBlindObserver } from "./access_log.ts";
import type { EpisodeDirectory } from "./episode_directory.ts";
import { type Guest, watchChild } from "./guest.ts";
import { type GrantedAddresses, NetworkRelay } from "./network_relay.ts";
import type { PathClassifier } from "./path_classifier.ts";
import { createPipes } from "./pipe.ts";
import { UNMETERED_MESSAGE } from "./metered_guest.ts";
import { NO_RELAY_MESSAGE } from "./relay_support.ts";
import { SHARED_STATE } from "./requests.ts";
import { SyscallObserver } from "./syscall_observer.ts";
import { STARTUP_LIMITS, UsageMonitor, ZERO_USAGE } from "./usage_monitor.ts";

/** A request is a line that has one of these letters, and then a UUID. */
const COMMAND = { start: "S", fork: "F", forkObserved: "O", reap: "R" };
const UNOBSERVED_MESSAGE =
  "All file, network and process access: this system denies seccomp user notification, pidfd_getfd or process_vm_readv";
const STARTUP_POLL_INTERVAL_MS = 100;

export class ForkServer {
  /** Resolves when the server process has exited. */
  readonly exited: Promise<unknown>;
  hasExited = false;
  readonly #process: ReturnType<typeof watchChild>;
  readonly #spawnedPid: number;
  readonly #writer: WritableStreamDefaultWriter<Uint8Array>;
  readonly #pipeDirectory: string;
  readonly #paths: PathClassifier | undefined;
  #canObserve = false;
  #onStderr: (() => void) | undefined;
  #baseline: Usage | undefined;

  /** `paths` describes the server's file access. Without it, its children are not observed. */
  constructor(
    child: Deno.ChildProcess,
    readonly directory: EpisodeDirectory,
    pipeDirectory: string,
    paths?: PathClassifier,
  ) {
    this.#paths = paths;
    this.#process = watchChild(child, () => this.#onStderr?.());
    this.#spawnedPid = child.pid;
    this.#writer = child.stdin.getWriter();
    this.#pipeDirectory = pipeDirectory;
    this.exited = this.#process.exited.then(() => {
      this.hasExited = true;
      this.#writer.close().catch(() => {});
      this.#onStderr?.();
    });
  }

  /** Sends the server its `configuration`, and waits until it has imported its libraries. */
  async start(configuration: object): Promise<void> {
    const sharedState = new Float64Array(SHARED_STATE.length);
    sharedState[SHARED_STATE.waitStart] = Date.now();
    const monitor = new UsageMonitor(STARTUP_LIMITS, ZERO_USAGE, sharedState, Date.now(), () => 0);
    const timer = setInterval(() => {
      const usage = measureUsage(this.#process.getPid());
      if (usage && monitor.findViolation(usage, Date.now())) this.kill();
    }, STARTUP_POLL_INTERVAL_MS);
    await this.#request(COMMAND.start, `${JSON.stringify(configuration)}\n`).finally(() => clearInterval(timer));
    const usage = measureUsage(this.#process.getPid());
    if (!usage) throw new Error(UNMETERED_MESSAGE);
    preferForOomKill(this.#process.getPid());
    this.#canObserve = this.#paths !== undefined && canInspectProcess(this.#process.getPid());
    this.#baseline = { ...usage, cpuSeconds: 0, runnableSeconds: 0 };
  }

  /** Starts a child that has the files of `pluginDirectory`. `onRelease` is called when that guest is disposed of. */
  async fork(
    pluginDirectory: string,
    workerThreadId: number | undefined,
    onRelease: () => void,
    addresses?: GrantedAddresses,
  ): Promise<Guest> {
    const { directory } = this;
    using resources = new DisposableStack();
    resources.defer(onRelease);
    const { paths: pipes } = resources.use(createPipes(this.#pipeDirectory));
    directory.copyPluginFiles(pluginDirectory, { linkLargeFiles: this.#paths !== undefined });
    const relay = addresses && resources.use(new NetworkRelay(addresses));
    const serverPid = this.#process.getPid();
    // The child inherits the server's affinity.
    if (workerThreadId) resources.use(pinToOneCpu(workerThreadId, serverPid));
    this.#process.stderr.clear();
    const reply = await this.#request(this.#canObserve ? COMMAND.forkObserved : COMMAND.fork);
    const [reportedPid, listener] = reply.trim().split(/ +/).map(Number);
    // Under bubblewrap the server is in a PID namespace, so the PID that it reports is not valid here.
    const pid = serverPid === this.#spawnedPid ? reportedPid : listChildPids(serverPid)?.[0];
    if (!pid) throw new Error("Cannot find the child of the Python fork server");
    const observer = this.#paths && resources.use(this.#observeChild(pid, listener, this.#paths, relay));

    // The server reaps the child only on request, so `pid` stays valid until then.
    const { promise: ended, resolve: end } = Promise.withResolvers<string>();
    let hasEnded = false;
    const kill = (): void => {
      if (!hasEnded && !this.hasExited) Deno.kill(pid, "SIGKILL");
      hasEnded = true;
      end("SIGKILL");
    };
    const checkForExit = (): void => {
      const waitStatus = readZombieStatus(pid);
      if (waitStatus !== undefined) end(formatWaitStatus(waitStatus));
      else if (this.hasExited) end("SIGKILL");
    };
    const exited = ended.then(async (status) => {
      hasEnded = true;
      await this.#request(COMMAND.reap);
      return { status };
    }).catch((error) => ({ status: "SIGKILL", sandboxError: `The Python fork server exited: ${error.message}` }));
    const owner = resources.move();
    return {
      pipes,
      directory,
      stderr: this.#process.stderr,
      observer,
      relay,
      baseline: this.#baseline,
      exited,
      getPid: () => pid,
      kill,
      checkForExit,
      [Symbol.dispose]: () => owner.dispose(),
    };
  }

  kill(): void {
    this.#process.kill();
  }

  /** `listener` is the child's descriptor of its seccomp listener, or -1 if it has none. */
  #observeChild(pid: number, listener: number, paths: PathClassifier, relay?: NetworkRelay): AccessObserver {
    try {
      if (relay && listener < 0) throw new Error(NO_RELAY_MESSAGE);
      return listener < 0 ? createBlindObserver(UNOBSERVED_MESSAGE) : new SyscallObserver(pid, listener, paths, relay);
    } catch (error) {
      // The child is killed with the server, which must not be used again.
      this.hasExited = true;
      this.kill();
      throw error;
    }
  }

  /**
   * The reply is a line on standard error that starts with a random token. Everything that a child wrote there precedes
   * the reply to `reap`, and the child never knew that token.
   */
  async #request(command: string, body = ""): Promise<string> {
    const token = command + crypto.randomUUID();
    const { stderr } = this.#process;
    this.#writer.write(new TextEncoder().encode(`${token}\n${body}`)).catch(() => {});
    while (true) {
      const reply = stderr.takeLastLine(token);
      if (reply !== undefined) return reply;
      if (this.hasExited) throw new Error(stderr.text.trim() || (await this.#process.exited).status);
      await new Promise<void>((resolve) => this.#onStderr = resolve);
    }
  }
}

function formatWaitStatus(waitStatus: number): string {
  const signal = waitStatus & 0x7f;
  if (signal === 0) return `status ${waitStatus >> 8}`;
  return Object.entries(constants.signals).find(([, number]) => number === signal)?.[0] ?? `signal ${signal}`;
}
