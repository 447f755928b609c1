import { PROTOCOL_VERSION } from "../protocol/messages.ts";
import {
  type GuestExit,
  type GuestSpec,
  type Language,
  type Reply,
  type Request,
  type RuntimeDescription,
  SHARED_STATE,
} from "../supervisor/requests.ts";
import { GuestProcess } from "./guest_process.ts";

/** A guest failed to start. No plugin code had run, so the failure is never attributed to the plugin. */
export class LaunchError extends Error {}

/** A guest that the supervisor has been asked to launch. */
interface PendingGuest {
  id: number;
  sharedState: Float64Array;
  /** Each reply resolves with the `exited` reply if the guest exits first. */
  replies: Record<Reply["type"], PromiseWithResolvers<Reply>>;
}

/** Obtains guests for a core worker, which has no permission to start processes. */
export class SupervisorClient {
  readonly #port: MessagePort;
  readonly #guestsById = new Map<number, PendingGuest>();
  readonly #prelaunchedBySpec = new Map<string, PendingGuest>();
  #launchCount = 0;

  constructor(port: MessagePort) {
    this.#port = port;
    port.onmessage = ({ data: reply }: MessageEvent<Reply>) => {
      const { replies } = this.#guestsById.get(reply.id)!;
      if (reply.type !== "exited") return replies[reply.type].resolve(reply);
      this.#guestsById.delete(reply.id);
      for (const { resolve } of Object.values(replies)) resolve(reply);
    };
  }

  /** Returns a port for the SupervisorClient of another worker. */
  openPort(): MessagePort {
    const { port1, port2 } = new MessageChannel();
    this.#send({ type: "connect", port: port1 }, [port1]);
    return port2;
  }

  /** Resolves to null if the runtime of `language` cannot be used. */
  async describeRuntime(language: Language): Promise<RuntimeDescription | null> {
    const { port1, port2 } = new MessageChannel();
    this.#send({ type: "describe-runtime", language, port: port1 }, [port1]);
    const { data } = await new Promise<MessageEvent<RuntimeDescription | null>>((resolve) => port2.onmessage = resolve);
    port2.close();
    return data;
  }

  /** Starts a guest while this worker does other work. The next `launch` with an equal `spec` returns that guest. */
  prelaunch(spec: GuestSpec): void {
    this.#prelaunchedBySpec.set(JSON.stringify(spec), this.#requestLaunch(spec));
  }

  /** Resolves once the guest is confined, metered and ready for its setup message. */
  launch(spec: GuestSpec): Promise<GuestProcess> {
    const key = JSON.stringify(spec);
    const prelaunched = this.#prelaunchedBySpec.get(key);
    this.#prelaunchedBySpec.delete(key);
    return this.#performHandshake(prelaunched ?? this.#requestLaunch(spec));
  }

  #requestLaunch(spec: GuestSpec): PendingGuest {
    const id = this.#launchCount++;
    const sharedState = new Float64Array(new SharedArrayBuffer(8 * SHARED_STATE.length));
    const [launched, metering, exited] = [0, 1, 2].map(() => Promise.withResolvers<Reply>());
    const guest = { id, sharedState, replies: { launched, metering, exited } };
    this.#guestsById.set(id, guest);
    this.#send({ type: "launch", id, spec, sharedState, workerName: self.name });
    return guest;
  }

  async #performHandshake({ id, sharedState, replies }: PendingGuest): Promise<GuestProcess> {
    const requestStop = async (): Promise<GuestExit> => {
      this.#send({ type: "stop", id });
      return (await replies.exited.promise as Reply & { type: "exited" }).exit;
    };
    const launched = await replies.launched.promise;
    let guest: GuestProcess | undefined;
    try {
      if (launched.type !== "launched") throw new Error("The guest exited");
      // The pipes have been deleted if the process has exited since.
      guest = new GuestProcess(launched.pipes, launched.workingDirectory, sharedState, requestStop);
      const { message } = guest.receive();
      if (message.type !== "ready" || message.version !== PROTOCOL_VERSION) throw new Error("Not a guest");
      if (launched.isMetered) return guest;
      this.#send({ type: "start-metering", id });
      if ((await replies.metering.promise).type !== "metering") throw new Error("The guest exited");
      return guest;
    } catch {
      const { sandboxError, stderr, violation, status } = await (guest?.stop() ?? requestStop());
      throw new LaunchError(`The sandbox did not start: ${stderr || sandboxError || violation || status}`);
    }
  }

  #send(request: Request, transfer: Transferable[] = []): void {
    this.#port.postMessage(request, transfer);
  }
}
