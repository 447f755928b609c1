import { listMetricSeries } from "../../../records/metric_listing.ts";
import type { MeanEstimate } from "../../../base/statistics.ts";
import type { Receipt } from "../../../schema/receipt.ts";
import type { Figure } from "../../figure/figure.ts";
import {
  createCurveFigure,
  createHeatMapFigure,
  type SweepMetric,
  type SweepPoint,
} from "../../figure/sweep_figure.ts";
import type { RunGroup, SweepAxisDescription } from "../../report_data.ts";
import { findExampleScenario, type OpenEpisode } from "../data/selection.ts";
import { createSaveButtons } from "../export/save_figure.ts";
import { type Child, createCard, createElement, createSelect, setChildren } from "../ui/dom.ts";
import { createFigureElement } from "../ui/figure_element.ts";
import { summarizeMetrics } from "./metric_table.ts";
import { computeSuccessInterval } from "./score_tables.ts";

const CAPTION = "Means with 95% intervals, on the same scenarios. A metric other than success leaves out the " +
  "episodes that a failure cut short. Select a point or a cell to replay it.";
const SAVED_FIGURE_WIDTH = 640;

/** Renders a curve over one key of the sweep and, if it has several keys, a heat map over two. */
export function renderSweepCharts(group: RunGroup, axes: SweepAxisDescription[], openEpisode: OpenEpisode): Child {
  const metrics = listSweepMetrics(group);
  const keys = axes.map(({ key }) => key);
  const metricSelect = createSelect("Metric", metrics.map(({ title }) => title), renderCharts);
  const [columnSelect, rowSelect] = ["Horizontal axis", "Vertical axis"].map((label) =>
    createSelect(label, keys, renderCharts)
  );
  const containers = axes.slice(0, 2).map(() => createElement("div", "sweep-chart"));
  const openController = (index: number): void => openEpisode(findExampleScenario(group.controllers[index]), index);

  function renderCharts(): void {
    if (rowSelect.selectedIndex === columnSelect.selectedIndex) {
      rowSelect.selectedIndex = (columnSelect.selectedIndex + 1) % axes.length;
    }
    const metric = metrics[metricSelect.selectedIndex];
    const selectedAxes = [columnSelect, rowSelect].map(({ selectedIndex }) => axes[selectedIndex]);
    const charts: [name: string, createFigure: (width: number) => Figure][] = [
      ["curve", (width) => createCurveFigure(metric, selectedAxes[0], width)],
      ["heat map", (width) => createHeatMapFigure(metric, selectedAxes, width)],
    ];
    containers.forEach((container, i) => {
      const [name, createFigure] = charts[i];
      const nameParts = [group.scene.name, metric.title, name];
      setChildren(
        container,
        createElement(
          "div",
          "scroll-horizontal",
          createFigureElement(createFigure(container.clientWidth), openController),
        ),
        createSaveButtons(`the ${name}`, nameParts, () => createFigure(SAVED_FIGURE_WIDTH)),
      );
    });
  }
  let renderedWidth = 0;
  new ResizeObserver(([{ contentRect: { width } }]) => {
    if (width > 0 && width !== renderedWidth) requestAnimationFrame(renderCharts);
    renderedWidth = width;
  }).observe(containers[0]);

  // With one key there is no axis to choose, and with two the first determines the second.
  const controls = [metricSelect, columnSelect, rowSelect].slice(0, axes.length)
    .map((select) => createElement("label", "", createElement("b", "", select.ariaLabel), select));
  return createCard(`Results by ${new Intl.ListFormat("en").format(keys)}`, CAPTION, [
    createElement("div", "controls", controls),
    createElement("div", "sweep-charts", containers),
  ]);
}

/** Returns the scene's objective if it has one, then the success rate, then the other metrics. */
function listSweepMetrics({ controllers, scene: { scoring } }: RunGroup): SweepMetric[] {
  const receiptLists = controllers.map(({ attempts }) => attempts.flatMap((attempt) => attempt?.receipt ?? []));
  const createPoints = (estimates: (MeanEstimate | undefined)[]): SweepPoint[] =>
    controllers.map(({ plugin, label, variant = { plugin, overrides: {} } }, controllerIndex) => ({
      controllerIndex,
      label,
      // A label's suffix distinguishes the same variant in two runs.
      plugin: variant.plugin + label.slice(plugin.length),
      overrides: variant.overrides,
      estimate: estimates[controllerIndex],
    }));
  const series = listMetricSeries(receiptLists.map(summarizeMetrics), scoring);
  const metrics = series.map(({ title, unit, estimates }): SweepMetric => ({
    title,
    unit,
    points: createPoints(estimates),
  }));
  const points = createPoints(receiptLists.map(estimateSuccessPercent));
  const hasObjective = scoring.objective && series[0]?.title.startsWith(`${scoring.objective.metric} (`);
  return metrics.toSpliced(hasObjective ? 1 : 0, 0, { title: "success", unit: "%", range: [0, 100], points });
}

/** The mean is rounded down to 0.1%, so that only a controller with no failure has 100%. */
function estimateSuccessPercent(receipts: Receipt[]): MeanEstimate | undefined {
  const count = receipts.length;
  if (count === 0) return;
  const successCount = receipts.filter(({ outcome }) => outcome === "success").length;
  const [low, high] = computeSuccessInterval(receipts).map((bound) => Math.round(1000 * bound) / 10);
  return { count, mean: Math.floor(1000 * successCount / count) / 10, low, high };
}
