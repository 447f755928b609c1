// The selected scenario and controllers. The URL fragment stores their names, so that a link also works in a report
// that was written again with other runs, or with the same runs in another order.
/// <reference lib="dom" />
import type { Attempt, ControllerResults, RunGroup } from "../../report_data.ts";

/** Indices into a group's `scenarios` and `controllers`. */
export interface Selection {
  scenario: number;
  a: number;
  /** -1 when only controller `a` is displayed. */
  b: number;
  /** The controller whose card is displayed: 0 for `a`, and 1 for `b`. */
  side: number;
}

const URL_KEYS = ["scene", "run", "scenario", "a", "b", "card"] as const;

/** `run` is present only if several groups have the scene. `card` is "b" if that controller's card is displayed. */
export type SelectionNames = Partial<Record<typeof URL_KEYS[number], string>>;

export type OpenEpisode = (scenarioIndex: number, controllerIndex: number) => void;

export function readUrlNames(): SelectionNames {
  const parameters = new URLSearchParams(location.hash.slice(1));
  return Object.fromEntries(URL_KEYS.map((key) => [key, parameters.get(key) ?? undefined]));
}

export function writeUrlNames(names: SelectionNames): void {
  const hash = String(new URLSearchParams(Object.entries(names).filter(([, name]) => name !== undefined)));
  history.replaceState(null, "", Object.assign(new URL(location.href), { hash }));
}

export function getSelectionNames(groups: RunGroup[], group: RunGroup, selection?: Selection): SelectionNames {
  const isSceneShared = groups.some((other) => other !== group && other.scene.name === group.scene.name);
  return {
    scene: group.scene.name,
    run: isSceneShared ? group.runs[0].name : undefined,
    ...selection && {
      scenario: group.scenarios[selection.scenario].name,
      a: group.controllers[selection.a].label,
      b: group.controllers[selection.b]?.label,
      card: selection.side === 1 ? "b" : undefined,
    },
  };
}

/** A name that is absent or unknown gets a default. `missingNames` describes each unknown name. */
export function resolveSelection(
  groups: RunGroup[],
  names: SelectionNames,
): { group: RunGroup; selection: Selection; missingNames: string[] } {
  const missingNames: string[] = [];
  function findIndex(kind: string, name: string | undefined, candidates: string[]): number | undefined {
    if (name === undefined) return;
    if (candidates.includes(name)) return candidates.indexOf(name);
    missingNames.push(`the ${kind} "${name}"`);
  }
  const hasRun = ({ runs }: RunGroup): boolean => runs.some(({ name }) => name === names.run);
  const candidates = groups.toSorted((first, second) => Number(hasRun(second)) - Number(hasRun(first)));
  const group = candidates[findIndex("scene", names.scene, candidates.map(({ scene }) => scene.name)) ?? 0];
  findIndex("run", names.run, group.runs.map(({ name }) => name));
  const { controllers, scenarios } = group;
  const labels = controllers.map(({ label }) => label);
  const [namedA, namedB] = [names.a, names.b].map((name) => findIndex("controller", name, labels));
  const a = namedA ?? namedB ?? 0;
  const b = (names.a ?? names.b) === undefined && labels.length > 1 ? 1 : namedB === a ? -1 : namedB ?? -1;
  const scenario = findIndex("scenario", names.scenario, scenarios.map(({ name }) => name)) ??
    findDefaultScenario([a, b].flatMap((index) => controllers[index] ?? []));
  return { group, selection: { scenario, a, b, side: Number(names.card === "b" && b >= 0) }, missingNames };
}

/** Returns the index of the scenario that best explains a controller's score: a failure, with motion if possible. */
export function findExampleScenario({ attempts }: ControllerResults): number {
  const getPriority = (attempt: Attempt | null): number =>
    attempt ? 2 * Number(attempt.receipt.outcome !== "success") + Number(attempt.chunkIndex !== undefined) : -1;
  return findMaxIndex(attempts.map(getPriority));
}

/** Prefers a scenario with embedded motion, then one with a failure, and then one with a success. */
function findDefaultScenario(controllers: ControllerResults[]): number {
  return findMaxIndex(controllers[0].attempts.map((_, i) => {
    const embedded = controllers.flatMap(({ attempts }) => attempts[i] ?? [])
      .filter(({ chunkIndex }) => chunkIndex !== undefined);
    const successCount = embedded.filter(({ receipt }) => receipt.outcome === "success").length;
    const executedCount = embedded.filter(({ receipt }) => receipt.steps > 0).length;
    return 4 * executedCount + 2 * Number(successCount < embedded.length) + Number(successCount > 0);
  }));
}

function findMaxIndex(values: number[]): number {
  return values.reduce((maxIndex, value, i) => value > values[maxIndex] ? i : maxIndex, 0);
}
