import { formatCount } from "../../../base/format.ts";
import { SIGNIFICANCE_LEVEL, type SignTestResult } from "../../../base/statistics.ts";
import { formatInterval, formatMetricValue, formatPValue } from "../../../records/metric_listing.ts";
import { getObjectiveResult, testObjective } from "../../../records/objective_comparison.ts";
import type { Scoring } from "../../../schema/metrics.ts";
import { compareControllers, type PairedComparison } from "../../paired_comparison.ts";
import type { ControllerResults, RunGroup } from "../../report_data.ts";
import type { OpenEpisode } from "../data/selection.ts";
import { type Child, createCaption, createCard, createElement } from "../ui/dom.ts";
import { formatNumber, getStatusStyle, SIDES } from "../ui/format.ts";
import { renderDifferenceTable } from "./difference_table.ts";

/** Compares two controllers over all scenarios that both attempted. */
export function renderComparison(
  group: RunGroup,
  indexA: number,
  indexB: number,
  openEpisode: OpenEpisode,
): Child {
  const { controllers, isSampled, scene, repeatCount = 1 } = group;
  const [a, b] = [controllers[indexA], controllers[indexB]];
  const comparison = compareControllers(
    a.attempts.map((attempt) => attempt?.receipt),
    b.attempts.map((attempt) => attempt?.receipt),
  );
  const labels = [a.label, b.label];
  const excludedCount = a.attempts.length / repeatCount - comparison.pairCount;
  const caveats = [
    `A winner is named only where p < ${SIGNIFICANCE_LEVEL}, which requires at least 6 scenarios that differ.`,
    excludedCount > 0 &&
    `Excluded: ${formatCount(excludedCount, "scenario")} not attempted by both, or ended by no fault of the plugin.`,
    repeatCount > 1 && `A scenario counts once, for the controller that won more of its ${repeatCount} repeats.`,
    !isSampled && "These scenarios were not sampled at random, so a result applies only to them.",
    controllers.length > 2 && "Among many pairs of equal controllers, up to one in 20 shows a winner by chance.",
  ];
  return [
    createCaption(
      createElement("b", "a", a.label),
      " against ",
      createElement("b", "b", b.label),
      ", as selected in the replay, paired by scenario.",
    ),
    createElement("div", "comparison-cards", [
      renderObjectiveCard([a, b], scene.scoring),
      renderSuccessCard(comparison, labels, repeatCount > 1),
      renderSpeedCard(comparison, labels),
    ]),
    createCaption(caveats.filter(Boolean).join(" ")),
    renderDifferenceTable(group, [indexA, indexB], openEpisode),
  ];
}

function renderObjectiveCard(sides: ControllerResults[], { objective, units }: Scoring): Child {
  if (!objective) return false;
  const pairs = sides[0].attempts.map((_, i) =>
    sides.map(({ attempts }) => attempts[i] ? getObjectiveResult(attempts[i].receipt, objective) : undefined)
  );
  const test = testObjective(pairs, objective);
  const { winCounts: [winsA, winsB], pairCount, difference } = test;
  const labels = sides.map(({ label }) => label);
  const { metric, direction } = objective;
  return createCard(
    `Which has the ${direction === "maximize" ? "higher" : "lower"} ${metric}?`,
    null,
    renderTestResult(test, labels, `wins on ${metric}`),
    renderStackedBar([
      [winsA, `${labels[0]} better`, "a"],
      [pairCount - winsA - winsB, "tied", "harness"],
      [winsB, `${labels[1]} better`, "b"],
    ]),
    createCaption(
      difference.count > 0 &&
        `Mean of A − B on the ${formatCount(difference.count, "scenario")} that both finished: ` +
          `${formatMetricValue(difference.mean, units[metric])}` +
          `${difference.low === null ? "" : ` (${formatInterval(difference)})`}. `,
      `A failure loses to a finished episode. Sign test: ${formatTestPValue(test)}.`,
    ),
  );
}

function renderSuccessCard(
  { success, pairCount, bothFailedCount }: PairedComparison,
  labels: string[],
  hasRepeats: boolean,
): HTMLElement {
  const [winsA, winsB] = success.winCounts;
  const [labelA, labelB] = labels.map((label) => hasRepeats ? `${label} more often` : `only ${label}`);
  return createCard(
    "Which succeeds more often?",
    null,
    renderTestResult(success, labels, "succeeds more often"),
    renderStackedBar([
      [winsA, labelA, "a"],
      [pairCount - winsA - winsB - bothFailedCount, "both", "success"],
      [bothFailedCount, "neither", "harness"],
      [winsB, labelB, "b"],
    ]),
    createCaption(
      `They differ on ${winsA + winsB} of ${formatCount(pairCount, "scenario")}. `,
      `${hasRepeats ? "Sign test" : "McNemar's exact test"}: ${formatTestPValue(success)}.`,
    ),
  );
}

function renderSpeedCard({ speed, bothSucceededCount, meanTimes }: PairedComparison, labels: string[]): HTMLElement {
  const title = "Which is faster, where both succeed?";
  if (bothSucceededCount === 0) {
    const result = createElement("p", "test-result", "No winner: there is no scenario that both solved");
    return createCard(title, null, result);
  }
  const [winsA, winsB] = speed.winCounts;
  return createCard(
    title,
    null,
    renderTestResult(speed, labels, "is faster more often"),
    renderStackedBar([
      [winsA, `${labels[0]} faster`, "a"],
      [bothSucceededCount - winsA - winsB, "tied", "harness"],
      [winsB, `${labels[1]} faster`, "b"],
    ]),
    createCaption(
      `Mean times on ${formatCount(bothSucceededCount, "scenario")}: `,
      `${meanTimes.map((time) => formatNumber(time, 2, "s")).join(" against ")}. Sign test: ${
        formatTestPValue(speed)
      }.`,
    ),
  );
}

function renderTestResult({ winner }: SignTestResult, labels: string[], claim: string): HTMLElement {
  const content = winner === undefined
    ? "No winner: the difference is not significant"
    : [createElement("span", SIDES[winner], labels[winner]), ` ${claim}`];
  return createElement("p", "test-result", content);
}

function renderStackedBar(segments: [count: number, label: string, colorName: string][]): Child {
  const bars = segments.filter(([count]) => count > 0).map(([count, , colorName]) =>
    createElement("span", { style: { ...getStatusStyle(colorName), "flex-grow": String(count) } })
  );
  const legendItems = segments.map(([count, label, colorName]) =>
    createElement("span", { className: "legend-item", style: getStatusStyle(colorName) }, [
      createElement("b", "", String(count)),
      ` ${label}`,
    ])
  );
  return [createElement("div", "stacked-bar large", bars), createElement("div", "legend", legendItems)];
}

function formatTestPValue({ pValue }: SignTestResult): string {
  return formatPValue(pValue).replaceAll(" ", "\u00a0");
}
