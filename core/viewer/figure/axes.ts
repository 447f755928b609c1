// The ticks, grid lines, legends and titles that all figures share.
import { CHARACTER_WIDTH, FONT_SIZE, type PathShape, type Rectangle, type Shape } from "./figure.ts";

export const LINE_HEIGHT = 17;
const TITLE_FONT_SIZE = 13;

export type Interval = [low: number, high: number];
export type LegendItem = Omit<PathShape, "path"> & { label: string };

/** Shapes that are laid out from the top down, and the y coordinate below them. */
export interface Block {
  shapes: Shape[];
  bottom: number;
}

/** Returns the linear map from `domain` to `range`, rounded to 0.01. */
export function createScale([low, high]: Interval, [start, end]: Interval): (value: number) => number {
  return (value) => Math.round(100 * (start + (end - start) * (value - low) / (high - low || 1))) / 100;
}

/** Returns the multiples of 1, 2 or 5 times a power of ten that divide the interval into at most `maxCount` parts. */
export function computeTicks([low, high]: Interval, maxCount: number): number[] {
  const minStep = (high - low) / maxCount;
  const step = [1, 2, 5, 10].map((factor) => factor * 10 ** Math.floor(Math.log10(minStep)))
    .find((candidate) => candidate >= minStep);
  if (!step || !Number.isFinite(step)) return [low];
  const firstIndex = Math.ceil(low / step - 1e-9);
  return Array.from({ length: Math.floor(high / step + 1e-9) - firstIndex + 1 }, (_, i) => (firstIndex + i) * step);
}

export function formatTick(rawTick: number): string {
  const tick = Number(rawTick.toPrecision(7));
  return String(tick).length <= 6 || Math.abs(tick) >= 0.01 && Math.abs(tick) < 1e5
    ? String(tick)
    : tick.toExponential().replace("+", "");
}

/** Draws horizontal grid lines across `area`, with their labels to its left. */
export function drawYAxis([left, top, width, height]: Rectangle, domain: Interval): Shape[] {
  const scaleY = createScale(domain, [top + height, top]);
  return computeTicks(domain, height / 26).flatMap((tick): Shape[] => [
    { path: `M${left} ${scaleY(tick)}h${width}`, color: "border", lineWidth: 1 },
    { text: formatTick(tick), x: left - 6, y: scaleY(tick) + 4, anchor: "end" },
  ]);
}

/** Draws vertical grid lines across `area`, with their labels below it. A label that would overlap is omitted. */
export function drawXAxis([, top, , height]: Rectangle, ticks: { x: number; label: string }[]): Shape[] {
  let previousEnd = -Infinity;
  return ticks.flatMap(({ x, label }): Shape[] => {
    const gridLine: Shape = { path: `M${x} ${top}v${height}`, color: "border", lineWidth: 1 };
    const halfWidth = CHARACTER_WIDTH * label.length / 2;
    if (x - halfWidth < previousEnd) return [gridLine];
    previousEnd = x + halfWidth + 4;
    return [gridLine, { text: label, x, y: top + height + 15, anchor: "middle" }];
  });
}

/** Draws bold text that wraps at `width`. */
export function drawTitle(title: string, left: number, top: number, width: number): Block {
  const lines = wrapText(title, width * FONT_SIZE / TITLE_FONT_SIZE / 1.1);
  const style = { color: "text", size: TITLE_FONT_SIZE, isBold: true } as const;
  const shapes = lines.map((text, i): Shape => ({ text, x: left, y: top + 13 + LINE_HEIGHT * i, ...style }));
  return { shapes, bottom: top + LINE_HEIGHT * lines.length + 4 };
}

/** Draws a line sample and a label for each item, in as many rows as `width` requires. */
export function drawLegend(items: LegendItem[], left: number, top: number, width: number): Block {
  let [x, bottom] = [Infinity, top];
  const shapes = items.flatMap(({ label, ...style }): Shape[] => {
    const itemWidth = 22 + CHARACTER_WIDTH * label.length;
    if (x + itemWidth > left + width) [x, bottom] = [left, bottom + LINE_HEIGHT];
    const sample: Shape = { path: `M${x} ${bottom - 8}h16`, lineWidth: 2, ...style };
    const lines = wrapText(label, width - 22)
      .map((text, i): Shape => ({ text, x: x + 22, y: bottom - 4 + LINE_HEIGHT * i }));
    [x, bottom] = [x + itemWidth + 12, bottom + LINE_HEIGHT * (lines.length - 1)];
    return [sample, ...lines];
  });
  return { shapes, bottom };
}

/** Breaks `text` at spaces where possible, into lines that fit in `width` at `FONT_SIZE`. */
export function wrapText(text: string, width: number): string[] {
  const maxLength = Math.max(1, Math.floor(width / CHARACTER_WIDTH));
  return text.match(new RegExp(`.{1,${maxLength}}(?: |$)|.{${maxLength}}`, "gsu"))?.map((line) => line.trim()) ?? [""];
}
