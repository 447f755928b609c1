// Portable: see context_script.ts.
import type { GuestMessage } from "../../protocol/guest_messages.ts";
import type { Controller, Episode, Observation, Start } from "../../sdk/contract.ts";
import { describeError } from "./describe_error.ts";
import type { Exports } from "./module_loader.ts";

export type PluginOutcome = Extract<GuestMessage, { type: "end" }>["outcome"];

/** What an episode needs from the realm in which it runs. */
export interface EpisodeHost {
  entry: string;
  /** The members of `Episode` that do not end the episode or record a signal. */
  episode: Omit<Episode, "giveUp" | "record">;
  /** Receives each action. Its length is the number of actuators. */
  actionBuffer: Float64Array;
  loadProgram(): Promise<Exports>;
  inspect(value: unknown): string;
  reportStage(stage: "start" | "control"): void;
  reportSignal(name: string, value: number): void;
  reportEnd(outcome: PluginOutcome, reason: string): void;
  /** `actionBuffer` now holds the action for the last observation. */
  reportAction(): void;
}

export interface EpisodeRunner {
  /** Results in one call of `reportAction` or `reportEnd`, which may be asynchronous. The first step starts the plugin. */
  step(observation: Observation): void;
  /** Ends the episode because of an error that no call was waiting for. */
  fail(error: unknown): void;
}

export function createEpisodeRunner(host: EpisodeHost): EpisodeRunner {
  const MAX_REASON_LENGTH = 2000;
  const { actionBuffer } = host;
  const actuatorCount = host.episode.robot.actuators.length;
  let controller: Controller | undefined;
  let failureOutcome: PluginOutcome = "load-failed";
  let hasEnded = false;

  function endEpisode(outcome: PluginOutcome, reason: string): void {
    if (!hasEnded) host.reportEnd(outcome, reason.slice(0, MAX_REASON_LENGTH));
    hasEnded = true;
  }

  function fail(error: unknown): void {
    if (!hasEnded) endEpisode(failureOutcome, describeError(error, host.inspect));
  }

  function giveUp(reason: string): never {
    endEpisode("gave-up", String(reason ?? "No reason given"));
    throw new Error("The episode has ended");
  }

  function record(name: string, value: number): void {
    if (!/^\w{1,40}$/.test(name)) {
      throw new TypeError(`record takes a name of up to 40 letters, digits and underscores, not "${name}"`);
    }
    if (typeof value !== "number") {
      throw new TypeError(`record takes one number, but "${name}" is of type ${typeof value}`);
    }
    host.reportSignal(String(name), value);
  }

  async function startPlugin(observation: Observation): Promise<void> {
    const { default: start } = await host.loadProgram();
    if (typeof start !== "function") {
      return endEpisode("load-failed", `${host.entry} must have \`export default function start(episode)\``);
    }
    host.reportStage("start");
    failureOutcome = "crashed";
    const result = await (start as Start)({ ...host.episode, giveUp, record });
    if (typeof result !== "function") {
      return endEpisode("crashed", "start must return the function that maps an observation to an action");
    }
    if (hasEnded) return;
    host.reportStage("control");
    controller = result;
    step(observation);
  }

  /** Validates the shape of an action. The core validates its values. */
  function submitAction(action: unknown): void {
    if (hasEnded) return;
    if (!Array.isArray(action) && (!ArrayBuffer.isView(action) || action instanceof DataView)) {
      const advice = `return an array of ${actuatorCount} numbers, one for each actuator`;
      return endEpisode("invalid-action", `The action is ${host.inspect(action)}: ${advice}`);
    }
    const values = action as ArrayLike<unknown>;
    if (values.length !== actuatorCount) {
      const reason = `The action has ${values.length} numbers, but the robot has ${actuatorCount} actuators`;
      return endEpisode("invalid-action", reason);
    }
    for (let i = 0; i < actuatorCount; i++) {
      const value = values[i];
      if (typeof value !== "number") {
        return endEpisode("invalid-action", `Element ${i} of the action is ${host.inspect(value)}, not a number`);
      }
      actionBuffer[i] = value;
    }
    host.reportAction();
  }

  function step(observation: Observation): void {
    if (hasEnded) return;
    if (!controller) return void startPlugin(observation).catch(fail);
    try {
      const action = controller(observation);
      if (typeof (action as Promise<unknown>)?.then !== "function") submitAction(action);
      else Promise.resolve(action).then(submitAction).catch(fail);
    } catch (error) {
      fail(error);
    }
  }

  return { step, fail };
}
