import { formatMetricValue } from "../../../records/metric_listing.ts";
import type { Receipt } from "../../../schema/receipt.ts";
import type { RunGroup } from "../../report_data.ts";
import type { OpenEpisode } from "../data/selection.ts";
import { type Child, createCard, createElement, createLinkButton } from "../ui/dom.ts";
import { createOutcomeTag, formatTermination, SIDES } from "../ui/format.ts";
import { type Column, createTable } from "../ui/table.ts";

const PAGE_SIZE = 6;

interface DifferenceRow {
  scenarioIndex: number;
  /** Indexed by side. */
  receipts: Receipt[];
  /** 2 if only one controller succeeded, 1 if the two failed with different outcomes, and otherwise 0. */
  outcomeDifference: number;
  /** The absolute difference in the scene's objective, or in the time to success if the scene has no objective. */
  metricDifference: number;
}

/** Lists the scenarios in which the two controllers' results differ, each with a link to its replay. */
export function renderDifferenceTable(
  { controllers, scene: { scoring: { objective, units } } }: RunGroup,
  controllerIndices: number[],
  openEpisode: OpenEpisode,
): Child {
  const metric = objective?.metric ?? "timeToSuccess";
  const sides = controllerIndices.map((index) => controllers[index]);
  const rows = sides[0].attempts.flatMap((_, scenarioIndex): DifferenceRow[] => {
    const receipts = sides.flatMap(({ attempts }) => attempts[scenarioIndex]?.receipt ?? []);
    if (receipts.length < 2) return [];
    const [a, b] = receipts;
    const outcomeDifference = a.outcome === b.outcome ? 0 : [a.outcome, b.outcome].includes("success") ? 2 : 1;
    const metricDifference = Math.abs((a.metrics[metric] ?? NaN) - (b.metrics[metric] ?? NaN)) || 0;
    const row = { scenarioIndex, receipts, outcomeDifference, metricDifference };
    return outcomeDifference > 0 || metricDifference > 0 ? [row] : [];
  }).sort((a, b) => b.outcomeDifference - a.outcomeDifference || b.metricDifference - a.metricDifference);
  if (rows.length === 0) return false;

  const scenarioColumn: Column<DifferenceRow> = {
    title: "Scenario",
    renderCell: ({ scenarioIndex, receipts: [a, b] }) =>
      createLinkButton(a.scenario, "Replay both controllers in this scenario", () => {
        // If only B failed, its card has the explanation.
        openEpisode(scenarioIndex, controllerIndices[Number(a.outcome === "success" && b.outcome !== "success")]);
      }),
    getSortKey: ({ scenarioIndex }) => scenarioIndex,
    className: "name",
  };
  const sideColumns = sides.map(({ label }, side): Column<DifferenceRow> => ({
    title: `${SIDES[side].toUpperCase()}: ${label}`,
    renderCell: ({ receipts: { [side]: receipt } }) => [
      createOutcomeTag(receipt.outcome, formatTermination(receipt)),
      objective && ` ${formatMetricValue(receipt.metrics[metric] ?? null, units[metric])}`,
    ],
    className: "result",
  }));
  const caption = `Different outcomes come first, then the largest differences in ${objective?.metric ?? "time"}.`;
  const table = createTable([scenarioColumn, ...sideColumns], rows, PAGE_SIZE);
  return createCard("Where they differ", caption, createElement("div", "differences", table));
}
