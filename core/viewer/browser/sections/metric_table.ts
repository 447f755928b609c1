import { formatInterval, formatMetricValue, listMetricSeries } from "../../../records/metric_listing.ts";
import { MetricAccumulator } from "../../../records/metric_summary.ts";
import type { Receipt } from "../../../schema/receipt.ts";
import type { RunGroup } from "../../report_data.ts";
import { type Child, createCard, createElement } from "../ui/dom.ts";
import { MISSING_VALUE } from "../ui/format.ts";
import { type Column, createTable } from "../ui/table.ts";

const CAPTION = "Means, with 95% intervals, over the episodes that ended in success or timeout. " +
  "An episode that a failure cut short is left out, so compare the counts too.";

export function summarizeMetrics(receipts: Receipt[]): ReturnType<MetricAccumulator["summarizeMetrics"]> {
  const accumulator = new MetricAccumulator();
  for (const receipt of receipts) accumulator.addReceipt(receipt);
  return accumulator.summarizeMetrics();
}

/** Renders the mean and interval of each metric, with one row for each controller. */
export function renderMetricTable({ controllers, scene }: RunGroup): Child {
  const receiptLists = controllers.map(({ attempts }) => attempts.flatMap((attempt) => attempt?.receipt ?? []));
  const summaries = receiptLists.map(summarizeMetrics);
  // A row is an index into `controllers`.
  const metricColumns = listMetricSeries(summaries, scene.scoring).map((
    { title, unit, estimates },
  ): Column<number> => ({
    title,
    renderCell: (index) => {
      const estimate = estimates[index];
      if (!estimate) return MISSING_VALUE;
      return [
        createElement("b", "", formatMetricValue(estimate.mean, unit)),
        createElement("small", "", formatInterval(estimate)),
        createElement("small", "", `${estimate.count} of ${receiptLists[index].length}`),
      ];
    },
    getSortKey: (index) => estimates[index]?.mean ?? null,
    className: "number estimate",
  }));
  if (metricColumns.length === 0) return false;
  const getLabel = (index: number): string => controllers[index].label;
  const nameColumn = { title: "Controller", renderCell: getLabel, getSortKey: getLabel, className: "name" };
  const table = createTable([nameColumn, ...metricColumns], [...controllers.keys()]);
  return createCard("Metrics", CAPTION, createElement("div", "metrics", table));
}
