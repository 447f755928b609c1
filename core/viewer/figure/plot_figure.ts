// Lays out the plots of an episode as a figure for a file.
import {
  computeTicks,
  createScale,
  drawLegend,
  drawTitle,
  drawXAxis,
  drawYAxis,
  formatTick,
  type Interval,
  type LegendItem,
  LINE_HEIGHT,
  wrapText,
} from "./axes.ts";
import { createRectanglePath, type Figure, type Rectangle, type Shape } from "./figure.ts";
import { computeYRange, getSeriesStyle, type PlotSpec } from "./plot_specs.ts";
import type { Recording } from "./recording.ts";

const MARGIN = 16;
const Y_AXIS_WIDTH = 54;
const X_AXIS_HEIGHT = 40;
const SINGLE_PLOT = { columnCount: 1, width: 640, height: 260 };
const PLOT_GRID = { columnCount: 3, width: 370, height: 130 };
const SERIES_COLORS = ["a", "b"] as const;
/** Coordinates are clamped to this magnitude, beyond which renderers drop a path or dash it very slowly [px]. */
const MAX_COORDINATE = 2e4;

/**
 * @param sections Each list of plots starts a new row.
 * @param zoomInterval The times to show [s]. The default is the whole of the longest recording.
 */
export function createPlotFigure(sections: PlotSpec[][], recordings: Recording[], zoomInterval?: Interval): Figure {
  const specs = sections.flat();
  const { columnCount, width: cellWidth, height: plotHeight } = specs.length === 1 ? SINGLE_PLOT : PLOT_GRID;
  const contentWidth = columnCount * cellWidth;
  const { scene, scenario } = recordings[0];
  const title = drawTitle(`${scene.name}, scenario ${scenario.name}`, MARGIN, MARGIN, contentWidth);
  const legend = drawLegend(listLegendItems(specs, recordings), MARGIN, title.bottom, contentWidth);
  const shapes = [...title.shapes, ...legend.shapes];
  let top = legend.bottom + 8;
  for (
    const row of sections.flatMap((section) => [
      ...Map.groupBy(section, (_, i) => Math.floor(i / columnCount)).values(),
    ])
  ) {
    const plotWidth = cellWidth - Y_AXIS_WIDTH - 10;
    const captions = row.map(({ title, unit }) => wrapText(unit ? `${title} [${unit}]` : title, plotWidth / 1.1));
    top += LINE_HEIGHT * Math.max(...captions.map(({ length }) => length)) + 4;
    row.forEach((spec, column) => {
      const left = MARGIN + column * cellWidth + Y_AXIS_WIDTH;
      shapes.push(
        ...captions[column].map((text, i, { length }): Shape => (
          { text, x: left, y: top - 7 - LINE_HEIGHT * (length - 1 - i), color: "text", isBold: true }
        )),
        ...drawPlot(spec, recordings, [left, top, plotWidth, plotHeight], zoomInterval),
      );
    });
    top += plotHeight + X_AXIS_HEIGHT;
  }
  return { width: contentWidth + 2 * MARGIN, height: top + 4, shapes };
}

function listLegendItems(specs: PlotSpec[], recordings: Recording[]): LegendItem[] {
  const kinds = new Set(specs.flatMap(({ series }) => series.map(({ kind }) => kind)));
  const items: (LegendItem | false)[] = [
    ...recordings.map(({ label, receipt }, side) => ({
      label: `${label}: ${receipt?.outcome ?? "not attempted"}`,
      color: SERIES_COLORS[side],
    })),
    ...(["measured", "requested"] as const).map((kind): LegendItem | false =>
      kinds.has(kind) && { label: kind, color: "muted-text", ...getSeriesStyle({ side: 0, kind }) }
    ),
    specs.some(({ goalBand }) => goalBand) && { label: "accepted", color: "success", opacity: 0.25, lineWidth: 8 },
    specs.some(({ limits }) => limits) && { label: "limit", color: "collision", opacity: 0.7, lineWidth: 1 },
  ];
  return items.filter((item) => item !== false);
}

function drawPlot(spec: PlotSpec, recordings: Recording[], area: Rectangle, zoomInterval?: Interval): Shape[] {
  const [left, top, width, height] = area;
  const timeRange = zoomInterval ?? [0, Math.max(...recordings.map(({ times }) => times.at(-1)!))];
  let [dataMin, dataMax]: (number | null)[] = [null, null];
  // The frames just outside the interval are kept, so that each line reaches the edges.
  const pointLists = spec.series.map(({ side, values }) => {
    const recording = recordings[side];
    const [firstFrame, lastFrame] = timeRange.map((time) => recording.findFrame(time));
    return values.slice(firstFrame, lastFrame + 2).map((value, i) => ({
      time: recording.times[firstFrame + i],
      value,
    }));
  });
  for (const { value } of pointLists.flat()) {
    if (value !== null) [dataMin, dataMax] = [Math.min(dataMin ?? value, value), Math.max(dataMax ?? value, value)];
  }
  const valueRange = computeYRange(spec, zoomInterval !== undefined, dataMin, dataMax);
  const scaleX = createScale(timeRange, [left, left + width]);
  const unclampedScaleY = createScale(valueRange, [top + height, top]);
  const scaleY = (value: number): number =>
    Math.max(top - MAX_COORDINATE, Math.min(top + MAX_COORDINATE, unclampedScaleY(value)));
  const isInRange = (value: number): boolean => value >= valueRange[0] && value <= valueRange[1];
  const band = spec.goalBand && spec.goalBand[0] <= valueRange[1] && spec.goalBand[1] >= valueRange[0] &&
    spec.goalBand.map((value) => Math.max(top, Math.min(top + height, scaleY(value))));
  const content = [
    ...band
      ? [
        {
          path: createRectanglePath(left, band[1], width, Math.max(1, band[0] - band[1])),
          color: "success",
          opacity: 0.25,
        } as const,
      ]
      : [],
    ...(spec.limits ?? []).filter(isInRange).map((limit) => (
      { path: `M${left} ${scaleY(limit)}h${width}`, color: "collision", opacity: 0.7, lineWidth: 1 } as const
    )),
    ...spec.series.map((series, i) => {
      const { isStepped, ...style } = getSeriesStyle(series);
      const points = pointLists[i].map(({ time, value }) => ({
        x: scaleX(time),
        y: value === null ? null : scaleY(value),
      }));
      return { path: createLinePath(points, isStepped), color: SERIES_COLORS[series.side], ...style };
    }),
  ];
  return [
    ...drawYAxis(area, valueRange),
    ...drawXAxis(
      area,
      computeTicks(timeRange, width / 44).map((tick) => ({ x: scaleX(tick), label: formatTick(tick) })),
    ),
    { text: "time [s]", x: left + width / 2, y: top + height + 30, anchor: "middle" },
    ...content.filter(({ path }) => path !== "").map((shape) => ({ ...shape, clip: area })),
  ];
}

/** A null `y` is a gap. Of the points within one quarter of a pixel, only the ends and the extremes are kept. */
function createLinePath(points: { x: number; y: number | null }[], isStepped: boolean): string {
  const keptPoints = [...Map.groupBy(points, ({ x }) => Math.round(4 * x)).values()].flatMap((group) => {
    const sorted = group.filter(({ y }) => y !== null).sort((first, second) => first.y! - second.y!);
    const kept = [group[0], group.at(-1), sorted[0], sorted.at(-1)];
    return group.filter((point) => kept.includes(point));
  });
  return keptPoints.map(({ x, y }, i) => {
    const isConnected = i > 0 && keptPoints[i - 1].y !== null;
    if (y === null) return isStepped && isConnected ? `H${x}` : "";
    return !isConnected ? `M${x} ${y}` : isStepped ? `H${x}V${y}` : `L${x} ${y}`;
  }).join("");
}
