import type { Push, Scenario } from "../schema/scene_schema.ts";

export function listPushes({ push = [] }: Pick<Scenario, "push">): Push[] {
  return [push].flat();
}

/** A push acts in the physics steps from `startStep` up to, but not including, `endStep`. There is at least one. */
export function getPushSteps({ at, duration }: Push, timestep: number): { startStep: number; endStep: number } {
  const startStep = Math.round(at / timestep);
  return { startStep, endStep: startStep + Math.max(1, Math.round(duration / timestep)) };
}

/** Returns the number of physics steps after which no push acts, which is 0 if there is no push. */
export function getLastPushEndStep(scenario: Pick<Scenario, "push">, timestep: number): number {
  return listPushes(scenario).reduce((last, push) => Math.max(last, getPushSteps(push, timestep).endStep), 0);
}
