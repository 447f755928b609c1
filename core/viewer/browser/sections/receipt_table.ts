import { formatMetricValue } from "../../../records/metric_listing.ts";
import type { Attempt, RunGroup, SceneDescription } from "../../report_data.ts";
import type { OpenEpisode } from "../data/selection.ts";
import { createCaption, createCard, createElement, createSelect, setChildren } from "../ui/dom.ts";
import { createOutcomeTag, formatDistance, formatNumber } from "../ui/format.ts";
import { type Column, createTable } from "../ui/table.ts";

interface ReceiptRow extends Attempt {
  label: string;
  controllerIndex: number;
  scenarioIndex: number;
}

export interface ReceiptFilter {
  label?: string;
  outcome?: string;
  query?: string;
}

/** Renders every receipt, failures first, in a table that can be sorted. Its controls start from `filter`, and update it. */
export function renderReceiptTable(
  { controllers, scene }: RunGroup,
  openEpisode: OpenEpisode,
  filter: ReceiptFilter,
): HTMLElement {
  const isSuccess = ({ receipt }: ReceiptRow): boolean => receipt.outcome === "success";
  const rows = controllers.flatMap(({ label, attempts }, controllerIndex) =>
    attempts.flatMap((attempt, scenarioIndex): ReceiptRow[] =>
      attempt ? [{ ...attempt, label, controllerIndex, scenarioIndex }] : []
    )
  ).sort((a, b) => Number(isSuccess(a)) - Number(isSuccess(b)));
  const columns = createColumns(scene, openEpisode);

  const labels = controllers.map(({ label }) => label);
  const outcomes = [...new Set(rows.map(({ receipt }) => receipt.outcome))];
  const tableContainer = createElement("div", "");
  const controllerFilter = createSelect("Filter by controller", ["All controllers", ...labels], applyFilters);
  const outcomeFilter = createSelect("Filter by outcome", ["All outcomes", ...outcomes], applyFilters);
  controllerFilter.selectedIndex = labels.findIndex((label) => label === filter.label) + 1;
  outcomeFilter.selectedIndex = outcomes.findIndex((outcome) => outcome === filter.outcome) + 1;
  const searchInput = createElement("input", {
    type: "search",
    value: filter.query ?? "",
    placeholder: "Name, scenario or reason",
    ariaLabel: "Search",
    oninput: applyFilters,
  });
  function applyFilters(): void {
    filter.label = labels[controllerFilter.selectedIndex - 1];
    filter.outcome = outcomes[outcomeFilter.selectedIndex - 1];
    filter.query = searchInput.value;
    const query = filter.query.toLowerCase();
    const matches = rows.filter(({ label, receipt: { outcome, scenario, reason } }) =>
      label === (filter.label ?? label) && outcome === (filter.outcome ?? outcome) &&
      [label, scenario, outcome, reason].join("\n").toLowerCase().includes(query)
    );
    const content = matches.length > 0 ? createTable(columns, matches) : createCaption("No receipt matches.");
    setChildren(tableContainer, content);
  }
  applyFilters();
  const filters = createElement("div", "controls", controllerFilter, outcomeFilter, searchInput);
  return createCard("Receipts", null, filters, tableContainer);
}

function createColumns(
  { unit: errorUnit, scoring: { objective, units } }: SceneDescription,
  openEpisode: OpenEpisode,
): Column<ReceiptRow>[] {
  const createMetricColumn = (
    title: string,
    name: string,
    formatValue: (value: number | null) => string,
  ): Column<ReceiptRow> => ({
    title,
    renderCell: ({ receipt }) => formatValue(receipt.metrics[name] ?? null),
    getSortKey: ({ receipt }) => receipt.metrics[name] ?? null,
    className: "number",
  });
  return [
    {
      title: "Motion",
      renderCell: (row) =>
        createElement(
          "button",
          { onclick: () => openEpisode(row.scenarioIndex, row.controllerIndex) },
          row.chunkIndex === undefined ? "Receipt" : "Replay",
        ),
      getSortKey: (row) => Number(row.chunkIndex === undefined),
      className: "action",
    },
    { title: "Controller", renderCell: (row) => row.label, getSortKey: (row) => row.label, className: "name" },
    {
      title: "Scenario",
      renderCell: (row) => row.receipt.scenario,
      getSortKey: (row) => row.scenarioIndex,
      className: "name secondary",
    },
    {
      title: "Outcome",
      renderCell: (row) => createOutcomeTag(row.receipt.outcome),
      getSortKey: (row) => row.receipt.outcome,
    },
    ...objective
      ? [
        createMetricColumn(objective.metric, objective.metric, (value) =>
          formatMetricValue(value, units[objective.metric])),
      ]
      : [],
    createMetricColumn("Time to success", "timeToSuccess", (value) => formatNumber(value, 2, "s")),
    createMetricColumn("Final error", "finalError", (value) => formatDistance(value, errorUnit)),
    createMetricColumn("Effort", "effort", (value) => formatNumber(value, 2)),
    {
      title: "Reason",
      renderCell: (row) => createElement("span", "reason", row.receipt.reason),
      className: "wide reason-cell",
    },
  ];
}
