// Typed calls between two threads. This file holds the only casts of messages that cross threads in the core.
import { CommandError, type SerializedError, serializeError } from "../base/errors.ts";

type Endpoint = Pick<MessagePort, "onmessage"> & { postMessage(message: unknown, transfer: Transferable[]): void };
type Methods<Service> = { [Name in keyof Service]: (...args: never[]) => unknown };

type Message =
  /** A call without an id expects no reply. */
  | { method: string; args: unknown[]; id?: number }
  | { id: number; result?: unknown; error?: SerializedError };

/** Calls the methods of a `Remote` service at the other end of `endpoint`, and lets that end call `localService`. */
export class RpcChannel<Remote extends Methods<Remote>> {
  readonly #endpoint: Endpoint;
  readonly #pendingCalls = new Map<number, PromiseWithResolvers<unknown>>();
  #callCount = 0;

  constructor(endpoint: MessagePort | Worker | typeof self, localService: object) {
    this.#endpoint = endpoint as Endpoint;
    this.#endpoint.onmessage = async ({ data: message }: MessageEvent<Message>) => {
      if (!("method" in message)) return this.#settleCall(message.id, message.result, message.error);
      const { method, args, id } = message;
      try {
        const result = await (localService as Record<string, CallableFunction>)[method](...args);
        if (id !== undefined) this.#post({ id, result });
      } catch (error) {
        if (id === undefined) this.rejectPendingCalls(error);
        else this.#post({ id, error: serializeError(error) });
      }
    };
  }

  /** Arguments and the result are cloned, and a MessagePort argument is transferred. An error becomes a CommandError. */
  call<Name extends keyof Remote & string>(
    method: Name,
    ...args: Parameters<Remote[Name]>
  ): Promise<Awaited<ReturnType<Remote[Name]>>> {
    const id = this.#callCount++;
    const call = Promise.withResolvers<unknown>();
    this.#pendingCalls.set(id, call);
    this.#post({ method, args, id }, args);
    return call.promise as Promise<Awaited<ReturnType<Remote[Name]>>>;
  }

  /** Calls a method without waiting for it. If it throws, the pending calls of the other end are rejected. */
  notify<Name extends keyof Remote & string>(method: Name, ...args: Parameters<Remote[Name]>): void {
    this.#post({ method, args }, args);
  }

  rejectPendingCalls(error: unknown): void {
    for (const { reject } of this.#pendingCalls.values()) reject(error);
    this.#pendingCalls.clear();
  }

  #settleCall(id: number, result: unknown, error: SerializedError | undefined): void {
    const call = this.#pendingCalls.get(id);
    this.#pendingCalls.delete(id);
    if (error) call?.reject(new CommandError(error.message, error.status));
    else call?.resolve(result);
  }

  #post(message: Message, args: unknown[] = []): void {
    this.#endpoint.postMessage(message, args.filter((argument) => argument instanceof MessagePort));
  }
}
