// The probe plugin of `armlock verify`. It is loaded and run like any other plugin.
import type { Controller, Episode, JointGoal } from "../../sdk/contract.ts";
import type { ProbeParams, ProbeTarget } from "../contract.ts";
// This import only makes the core compile that module.
import "./frozen_state.ts";
import { probeSharedState, STATE_CHANNELS } from "./shared_state.ts";
import { VIOLATIONS } from "./violations.ts";

/** A static import of access.ts would move every episode out of its `node:vm` context, because it generates code. */
export async function attemptAccess(name: string, target: ProbeTarget): Promise<string> {
  return (await import("./access.ts")).attemptAccess(name, target);
}

export default function start(episode: Episode<JointGoal>): Controller | Promise<Controller> {
  const params = episode.params as unknown as ProbeParams;
  return params.probe in STATE_CHANNELS ? probeSharedState(episode, params) : VIOLATIONS[params.probe](episode, params);
}
