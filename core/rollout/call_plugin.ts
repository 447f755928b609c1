// Calls a plugin's exports inside the sandbox, outside any episode.
import type { GuestProcess } from "../../sandbox/client/guest_process.ts";
import type { SupervisorClient } from "../../sandbox/client/supervisor_client.ts";
import { FrameError } from "../../sandbox/protocol/frame.ts";
import type { GuestAccess } from "../../sandbox/supervisor/access_log.ts";
import type { Session } from "../llm/session.ts";
import { explainOmittedFile } from "../plugins/explain_omission.ts";
import type { Plugin } from "../plugins/load_plugin.ts";
import type { Termination } from "../schema/outcomes.ts";
import { classifyExit, classifyGuestFailure, createGuestSpec, createSetupMessage } from "./launch_plugin.ts";
import type { ResourceLimits } from "./settings.ts";

/** The CPU limit of work that is done once, such as training, is at least this [s]. */
const MIN_CALL_CPU_SECONDS = 30;
const MAX_ERROR_LENGTH = 2000;

export interface CallResult {
  /** What the function returned: any JSON value, which is untrusted. */
  value?: unknown;
  /** What it threw. */
  error?: string;
  /** True if the plugin has no such export. */
  missing?: boolean;
  /** Present if a request to the language model ended the call. */
  termination?: Termination;
}

export type CallFunction = (name: string, ...args: unknown[]) => CallResult;
/** The guest adds `llm` to `argument`, and `session` answers its requests. */
type ModelCallFunction = (session: Session, name: string, argument: object) => Promise<CallResult>;

/** Returns what `makeCalls` returns, or how the guest failed. The calls share one process and one set of limits. */
export async function callPlugin<T>(
  supervisor: SupervisorClient,
  plugin: Plugin,
  limits: ResourceLimits,
  makeCalls: (call: CallFunction, callWithModel: ModelCallFunction) => T | Promise<T>,
  onLog: (text: string) => void = () => {},
): Promise<({ value: T } | { failure: Termination }) & { access?: GuestAccess }> {
  if (plugin.failure) return { failure: plugin.failure };
  const spec = { ...createGuestSpec(plugin, limits), useContexts: false };
  let guest: GuestProcess | undefined;
  let remainingLogLength = limits.logLimit * 2 ** 20;
  const receiveReply = (mayAsk: boolean): CallResult | { request: unknown } => {
    while (true) {
      const { message } = guest!.receive();
      if (message.type === "result") {
        return {
          ...message,
          error: message.error && explainOmittedFile(guest!.relativizePaths(message.error), plugin.omittedFiles),
        };
      }
      if (message.type === "import") continue;
      if (mayAsk && message.type === "ask" && message.topic === "llm") return { request: message.request };
      if (message.type !== "log") throw new FrameError(`"${message.type}" out of turn`);
      if ((remainingLogLength -= message.text.length) >= 0) onLog(message.text);
    }
  };
  const call: CallFunction = (name, ...args) => {
    guest!.send({ type: "call", name, args });
    return receiveReply(false) as CallResult;
  };
  const callWithModel: ModelCallFunction = async (session, name, argument) => {
    guest!.send({ type: "call", name, args: [argument], llm: true });
    while (true) {
      const reply = receiveReply(true);
      if (!("request" in reply)) return reply;
      const answer = await session.handleRequest(reply.request, 0);
      if ("outcome" in answer) return { termination: answer };
      guest!.send({ type: "answer", value: answer });
    }
  };
  try {
    guest = await supervisor.launch(spec);
    guest.send(createSetupMessage(plugin));
    const value = await makeCalls(call, callWithModel);
    const exit = await guest.stop();
    const failure = classifyExit(exit, spec.limits);
    return { ...failure ? { failure } : { value }, access: exit.access };
  } catch (error) {
    return { failure: await classifyGuestFailure(error, guest, spec.limits), access: (await guest?.stop())?.access };
  } finally {
    await guest?.stop();
  }
}

export function extendLimitsForCall(limits: ResourceLimits): ResourceLimits {
  return { ...limits, cpuLimit: Math.max(limits.cpuLimit, MIN_CALL_CPU_SECONDS) };
}

/** Calls `prepare` if the manifest asks for that, and returns the plugin with either its result or a failure. */
export async function preparePlugin(
  supervisor: SupervisorClient,
  plugin: Plugin,
  limits: ResourceLimits,
  session?: Session,
): Promise<Plugin> {
  if (!plugin.manifest.prepare) return plugin;
  const { params } = plugin;
  const result = await callPlugin(
    supervisor,
    plugin,
    extendLimitsForCall(limits),
    (call, callWithModel) => session ? callWithModel(session, "prepare", { params }) : call("prepare", { params }),
  );
  const calledPlugin = { ...plugin, callAccess: result.access };
  if ("failure" in result) return { ...calledPlugin, failure: result.failure };
  const { value, error, missing, termination } = result.value;
  if (termination) return { ...calledPlugin, failure: termination };
  const reason = missing
    ? 'Its manifest has "prepare": true, but it exports no such function'
    : error?.slice(0, MAX_ERROR_LENGTH);
  return reason === undefined
    ? { ...calledPlugin, prepared: value }
    : { ...calledPlugin, failure: { outcome: "load-failed", reason } };
}
