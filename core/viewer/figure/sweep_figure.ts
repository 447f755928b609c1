// Lays out the results of a sweep: a curve over one key, and a heat map over two.
import type { MeanEstimate } from "../../base/statistics.ts";
import { formatInterval, formatMetricValue } from "../../records/metric_listing.ts";
import type { SweepAxisDescription } from "../report_data.ts";
import {
  createScale,
  drawLegend,
  drawTitle,
  drawXAxis,
  drawYAxis,
  type Interval,
  LINE_HEIGHT,
  wrapText,
} from "./axes.ts";
import {
  CHARACTER_WIDTH,
  type ColorName,
  createRectanglePath,
  type Figure,
  type PathShape,
  type Rectangle,
  type Shape,
} from "./figure.ts";

const MARGIN = 8;
const CURVE_HEIGHT = 200;
const SERIES_COLORS: ColorName[] = ["a", "b", "success", "plugin", "model", "joint-limit", "speed-limit", "timeout"];
/** Series beyond the number of colors repeat them with these dash patterns. */
const SERIES_DASHES = [undefined, [6, 3], [2, 3]];

/** The result of one controller. */
export interface SweepPoint {
  controllerIndex: number;
  label: string;
  /** The name of the plugin that was varied, and the value of each key. A key that the plugin ignores is absent. */
  plugin: string;
  overrides: Record<string, string>;
  /** Undefined if no episode has the metric. */
  estimate: MeanEstimate | undefined;
}

export interface SweepMetric {
  title: string;
  unit: string;
  /** Fixes the range of the curve's y axis. */
  range?: Interval;
  points: SweepPoint[];
}

/** Draws the mean and interval against `axis`, with one line for each combination of the other keys. */
export function createCurveFigure(metric: SweepMetric, axis: SweepAxisDescription, width: number): Figure {
  const seriesList = [...groupByOtherKeys(metric.points, [axis.key])].map(([label, points], i) => ({
    label,
    points,
    color: SERIES_COLORS[i % SERIES_COLORS.length],
    dash: SERIES_DASHES[Math.floor(i / SERIES_COLORS.length) % SERIES_DASHES.length],
  }));
  const title = drawTitle(formatMetricTitle(metric), MARGIN, MARGIN, width - 2 * MARGIN);
  const legendItems = seriesList.length > 1 ? seriesList.map(({ label, color, dash }) => ({ label, color, dash })) : [];
  const legend = drawLegend(legendItems, MARGIN, title.bottom, width - 2 * MARGIN);
  const [left, top] = [MARGIN + 46, legend.bottom + 10];
  const area: Rectangle = [left, top, width - left - MARGIN, CURVE_HEIGHT];
  const bounds = metric.points.flatMap(({ estimate }) => [estimate?.low, estimate?.mean, estimate?.high]);
  const [low, high] = metric.range ?? findRange(bounds);
  const padding = 0.05 * (high - low || Math.abs(high) || 1);
  const valueRange: Interval = [low - padding, high + padding];
  const scaleY = createScale(valueRange, [top + CURVE_HEIGHT, top]);
  const { positions, isLogarithmic } = computeAxisPositions(axis.values);
  const scaleX = createScale(findRange(positions), [left + 26, left + area[2] - 26]);
  const ticks = axis.values.map((label, i) => ({ x: scaleX(positions[i]), label })).sort((a, b) => a.x - b.x);

  const seriesShapes = seriesList.flatMap(({ points, color, dash }, seriesIndex): Shape[] => {
    // Each series is shifted sideways, so that equal intervals do not hide each other.
    const shift = (seriesIndex - (seriesList.length - 1) / 2) * Math.min(6, 24 / seriesList.length);
    const vertices = ticks.map(({ x, label }) => {
      // A plugin that ignores the key has the same result at every value.
      const point = points.find(({ overrides }) => (overrides[axis.key] ?? label) === label);
      return point?.estimate && { point, ...point.estimate, x: x + shift, y: scaleY(point.estimate.mean!) };
    });
    const path = vertices.map((vertex, i) => vertex ? `${vertices[i - 1] ? "L" : "M"}${vertex.x} ${vertex.y}` : "");
    const markers = vertices.filter((vertex) => vertex !== undefined).flatMap(({ point, low, high, x, y }): Shape[] => [
      ...low === null || high === null ? [] : [{
        path: `M${x - 3} ${scaleY(low)}h6m-3 0V${scaleY(high)}m-3 0h6`,
        color,
        lineWidth: 1.2,
        opacity: 0.7,
      }],
      { path: `M${x - 4} ${y}a4 4 0 1 0 8 0a4 4 0 1 0-8 0`, color, link: createLink(point, metric) },
    ]);
    return [{ path: path.join(""), color, dash, lineWidth: 2 }, ...markers];
  });
  const axisTitle = `${axis.key}${isLogarithmic ? " (log scale)" : ""}`;
  const shapes: Shape[] = [
    ...title.shapes,
    ...legend.shapes,
    ...drawYAxis(area, valueRange),
    ...drawXAxis(area, ticks),
    { text: axisTitle, x: left + area[2] / 2, y: top + CURVE_HEIGHT + 32, anchor: "middle", color: "text" },
    ...seriesShapes,
  ];
  return { width, height: top + CURVE_HEIGHT + 32 + MARGIN, shapes };
}

/** Draws one heat map over the two axes for each combination of the other keys. All have one color scale. */
export function createHeatMapFigure(
  metric: SweepMetric,
  [columnAxis, rowAxis]: SweepAxisDescription[],
  availableWidth: number,
): Figure {
  const points = metric.points.filter(({ overrides }) => columnAxis.key in overrides || rowAxis.key in overrides);
  const facets = groupByOtherKeys(points, [columnAxis.key, rowAxis.key]);
  const [columnValues, rowValues] = [columnAxis, rowAxis].map(({ values }) => sortValues(values));
  const scaleColor = createScale(findRange(points.map(({ estimate }) => estimate?.mean)), [0.07, 0.95]);
  const measureWidth = (texts: string[]): number => CHARACTER_WIDTH * Math.max(0, ...texts.map(({ length }) => length));
  const means = points.map(({ estimate }) => formatMetricValue(estimate?.mean ?? null));
  const left = MARGIN + measureWidth(rowValues) + 12;
  const minCellWidth = Math.max(1.25 * measureWidth(means), measureWidth(columnValues)) + 8;
  const cellWidth = Math.max(minCellWidth, (availableWidth - left - MARGIN) / columnValues.length);
  const cellHeight = Math.max(38, Math.min(100, CURVE_HEIGHT / rowValues.length));
  const width = Math.round(left + cellWidth * columnValues.length + MARGIN);
  let { shapes, bottom } = drawTitle(formatMetricTitle(metric), MARGIN, MARGIN, width - 2 * MARGIN);
  for (const [facetLabel, facetPoints] of facets) {
    for (const text of facets.size > 1 ? wrapText(facetLabel, (width - 2 * MARGIN) / 1.1) : []) {
      shapes.push({ text, x: MARGIN, y: (bottom += LINE_HEIGHT) - 2, color: "text", isBold: true });
    }
    shapes.push({ text: rowAxis.key, x: MARGIN, y: bottom + 13, color: "text" });
    bottom += LINE_HEIGHT + 10;
    for (const rowValue of rowValues.toReversed()) {
      const y = bottom + cellHeight / 2;
      shapes.push({ text: rowValue, x: left - 8, y: y + 4, anchor: "end" });
      columnValues.forEach((columnValue, column) => {
        const point = facetPoints.find(({ overrides }) =>
          (overrides[columnAxis.key] ?? columnValue) === columnValue &&
          (overrides[rowAxis.key] ?? rowValue) === rowValue
        );
        const estimate = point?.estimate;
        const opacity = estimate ? scaleColor(estimate.mean!) : 0.5;
        const path = createRectanglePath(left + column * cellWidth + 1, bottom + 1, cellWidth - 2, cellHeight - 2);
        const interval = estimate ? formatInterval(estimate) : "";
        const hasInterval = interval !== "" && measureWidth([interval]) < cellWidth;
        const color = estimate && opacity > 0.7 ? "card-background" : "text";
        const style = { x: left + (column + 0.5) * cellWidth, anchor: "middle", color } as const;
        const mean = formatMetricValue(estimate?.mean ?? null);
        shapes.push(
          { path, color: estimate ? "a" : "border", opacity, link: point && createLink(point, metric) },
          { text: mean, y: hasInterval ? y - 2 : y + 4, size: 13, isBold: true, ...style },
          ...hasInterval ? [{ text: interval, y: y + 13, size: 10, ...style }] : [],
        );
      });
      bottom += cellHeight;
    }
    shapes.push(
      ...columnValues.map((text, i): Shape => ({
        text,
        x: left + (i + 0.5) * cellWidth,
        y: bottom + 15,
        anchor: "middle",
      })),
      { text: columnAxis.key, x: (left + width - MARGIN) / 2, y: bottom + 32, anchor: "middle", color: "text" },
    );
    bottom += 32 + MARGIN;
  }
  return { width, height: bottom, shapes };
}

/** Numbers get a linear or a logarithmic scale, whichever separates them better. Other values are evenly spaced. */
export function computeAxisPositions(values: string[]): { positions: number[]; isLogarithmic: boolean } {
  const numbers = values.map(Number);
  if (!isNumeric(values)) return { positions: [...values.keys()], isLogarithmic: false };
  const computeMinGap = (positions: number[]): number => {
    const sorted = positions.toSorted((a, b) => a - b);
    return Math.min(...sorted.slice(1).map((position, i) => position - sorted[i])) / (sorted.at(-1)! - sorted[0]);
  };
  const logarithms = numbers.map(Math.log);
  const isLogarithmic = numbers.every((number) => number > 0) &&
    computeMinGap(logarithms) > 1.2 * computeMinGap(numbers);
  return { positions: isLogarithmic ? logarithms : numbers, isLogarithmic };
}

function isNumeric(values: string[]): boolean {
  return values.every((value) => value.trim() !== "" && Number.isFinite(Number(value)));
}

function sortValues(values: string[]): string[] {
  return isNumeric(values) ? values.toSorted((a, b) => Number(a) - Number(b)) : values;
}

/** Groups the points that differ only in `keys`. Each group's label has what distinguishes it from the others. */
function groupByOtherKeys(points: SweepPoint[], keys: string[]): Map<string, SweepPoint[]> {
  const hasSeveralPlugins = new Set(points.map(({ plugin }) => plugin)).size > 1;
  return Map.groupBy(points, ({ plugin, overrides }) => {
    const settings = Object.entries(overrides).filter(([key]) => !keys.includes(key)).map((entry) => entry.join("="));
    return [...hasSeveralPlugins ? [plugin] : [], ...settings].join(", ");
  });
}

function findRange(values: (number | null | undefined)[]): Interval {
  const numbers = values.filter((value) => typeof value === "number");
  return numbers.length > 0 ? [Math.min(...numbers), Math.max(...numbers)] : [0, 1];
}

function formatMetricTitle({ title, unit }: SweepMetric): string {
  return unit ? `${title} [${unit}]` : title;
}

function createLink({ controllerIndex, label, estimate }: SweepPoint, { unit }: SweepMetric): PathShape["link"] {
  const interval = estimate && formatInterval(estimate);
  const value = estimate ? formatMetricValue(estimate.mean, unit) : "no value";
  return { controllerIndex, tooltip: `${label}: ${value}${interval ? ` (${interval})` : ""}` };
}
