import { formatCount } from "../../../base/format.ts";
import type { RunGroup } from "../../report_data.ts";
import { type Child, createCaption, createElement } from "../ui/dom.ts";

const GROUPS_CAPTION =
  "These runs were made under different conditions. Each set is shown separately, and never compared with another.";
const UNCONFINED_WARNING =
  "Unconfined: the plugins ran with no sandbox and no limits, so these results are not evidence.";

/** Renders the title, the counts, and the warnings that affect how the results must be read. */
export function renderHeading(group: RunGroup, groups: RunGroup[], openGroup: (index: number) => void): Child {
  const { scene, scenarios, controllers, runs, isSampled, isGraded, repeatCount = 1 } = group;
  const attemptCount = controllers.reduce((sum, { attempts }) => sum + attempts.filter(Boolean).length, 0);
  const expectedCount = controllers.length * scenarios.length;
  const chips = [
    formatCount(controllers.length, isGraded ? "submission" : "controller"),
    formatCount(scenarios.length / repeatCount, isSampled ? "sampled scenario" : "scenario"),
    ...repeatCount > 1 ? [formatCount(repeatCount, "repeat")] : [],
    formatCount(attemptCount, "episode"),
    ...new Set(runs.map(({ layers }) => layers.length > 0 ? `confined by ${layers.join(", ")}` : "unconfined")),
  ];
  const warnings = [
    groups.some(({ isGraded }) => isGraded) &&
    "This page shows the hidden scenarios and every submission's results. It is not for students.",
    runs.filter(({ isComplete }) => !isComplete).map(({ name }) => `The run ${name} is unfinished.`).join(" "),
    attemptCount < expectedCount &&
    `${expectedCount - attemptCount} of ${expectedCount} episodes have no receipt. The results cover only the rest.`,
    runs.some(({ kernel, layers }) => kernel === null && layers.length > 0) &&
    "No kernel layer was active: only the runtime confined the plugins.",
    ...new Set(runs.flatMap((run) => run.warnings ?? [])),
  ];
  return [
    groups.length > 1 && renderGroupTabs(group, groups, openGroup),
    createElement("h1", "", scene.name),
    createElement("p", "description", scene.description),
    createElement("div", "chips", chips.map((text) => createElement("span", "chip", text))),
    runs.some(({ layers }) => layers.length === 0) && createElement("p", "notice severe", UNCONFINED_WARNING),
    warnings.map((text) => text && createElement("p", "notice", text)),
  ];
}

function renderGroupTabs(activeGroup: RunGroup, groups: RunGroup[], openGroup: (index: number) => void): HTMLElement {
  const tabs = groups.map((group, i) => {
    const status = group === activeGroup ? "shown below" : `differs in ${formatDifferences(group, activeGroup)}`;
    return createElement(
      "button",
      { ariaPressed: String(group === activeGroup), onclick: () => openGroup(i) },
      createElement("b", "", group.scene.name),
      createElement("small", "", group.runs.map(({ name }) => name).join(", ")),
      createElement("small", "", status),
    );
  });
  return createElement("div", "group-tabs", createCaption(GROUPS_CAPTION), createElement("div", "", tabs));
}

/** Lists the conditions in which two groups differ. If the embedded conditions are equal, the secrets differ. */
function formatDifferences(group: RunGroup, reference: RunGroup): string {
  if (group.scene.name !== reference.scene.name) return "scene";
  const referenceValues = new Map(reference.conditions);
  const names = group.conditions.filter(([name, value]) => referenceValues.get(name) !== value)
    .map(([name]) => name.split(" SHA")[0]);
  return [...new Set(names)].join(", ") || "secret";
}
