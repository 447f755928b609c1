import uPlot from "uplot";
import type { Recording } from "../../figure/recording.ts";
import { createElement, getThemeColor } from "../ui/dom.ts";
import { getOutcomeColorName, SIDES } from "../ui/format.ts";
import { formatTick } from "../../figure/axes.ts";
import { computeYRange, getSeriesStyle, type PlotSpec, type SeriesSpec } from "../../figure/plot_specs.ts";

const PLOT_HEIGHT = 128;

/** Renders `spec` into `container`. The CSS variable `--cursor-position`, from 0 to 1, positions its time cursor. */
export function createPlot(
  spec: PlotSpec,
  recordings: Recording[],
  container: HTMLElement,
  width: number,
  isZoomed: () => boolean,
): uPlot {
  const axis: uPlot.Axis = {
    stroke: getThemeColor("muted-text"),
    font: `10px ${getComputedStyle(container).fontFamily}`,
    grid: { stroke: getThemeColor("border"), width: 1 },
    ticks: { show: false },
    gap: 4,
    values: (_, ticks) => ticks.map(formatTick),
  };
  const options: uPlot.Options = {
    width,
    height: PLOT_HEIGHT,
    padding: [6, 10, 0, 0],
    legend: { show: false },
    cursor: { show: false },
    scales: { x: { time: false }, y: { range: (_, min, max) => computeYRange(spec, isZoomed(), min, max) } },
    axes: [{ ...axis, size: 20, space: 44 }, { ...axis, size: 46, space: 22 }],
    series: [{}, ...spec.series.map(getSeriesOptions)],
    hooks: { drawAxes: [(plot) => drawAnnotations(plot, spec, recordings)] },
  };
  const seriesData = spec.series.map(({ side, values }): uPlot.AlignedData => [recordings[side].times, values]);
  // Joining the times of all recordings makes every plot span the longest one.
  const timeData = recordings.map(({ times }): uPlot.AlignedData => [times]);
  const plot = new uPlot(options, uPlot.join([...seriesData, ...timeData]), container);
  plot.over.append(createElement("div", "time-cursor"));
  return plot;
}

export function resizePlot(plot: uPlot, width: number): void {
  if (width !== plot.width) plot.setSize({ width, height: PLOT_HEIGHT });
}

function getSeriesOptions(series: SeriesSpec): uPlot.Series {
  const { lineWidth, opacity, dash, isStepped } = getSeriesStyle(series);
  return {
    stroke: getThemeColor(SIDES[series.side]),
    width: lineWidth,
    alpha: opacity,
    dash: dash?.map((length) => length * devicePixelRatio),
    paths: isStepped ? uPlot.paths.stepped!({ align: 1 }) : undefined,
    points: { show: false },
    pxAlign: false,
  };
}

/** Draws the goal band, the limits, and a vertical line at the end of each recording. */
function drawAnnotations(plot: uPlot, { goalBand, limits }: PlotSpec, recordings: Recording[]): void {
  const { ctx: context, bbox: { left, top, width, height } } = plot;
  const toPixelY = (value: number): number =>
    Math.max(top - 9, Math.min(top + height + 9, plot.valToPos(value, "y", true)));
  const fillRectangle = (colorName: string, alpha: number, ...rectangle: [number, number, number, number]): void => {
    Object.assign(context, { fillStyle: getThemeColor(colorName), globalAlpha: alpha }).fillRect(...rectangle);
  };
  context.save();
  context.beginPath();
  context.rect(left, top, width + 2, height);
  context.clip();
  if (goalBand) {
    const [bandBottom, bandTop] = goalBand.map(toPixelY);
    fillRectangle("success", 0.25, left, bandTop, width, Math.max(devicePixelRatio, bandBottom - bandTop));
  }
  for (const limit of limits ?? []) fillRectangle("collision", 0.7, left, toPixelY(limit), width, devicePixelRatio);
  for (const { receipt, times, lastFrame } of recordings) {
    if (!receipt || lastFrame === 0) continue;
    const x = plot.valToPos(times[lastFrame], "x", true);
    fillRectangle(getOutcomeColorName(receipt.outcome), 0.6, x, top, devicePixelRatio, height);
  }
  context.restore();
}
