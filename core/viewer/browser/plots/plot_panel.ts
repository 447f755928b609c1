import type uPlot from "uplot";
import type { Recording } from "../../figure/recording.ts";
import { createPlotFigure } from "../../figure/plot_figure.ts";
import { createSaveButtons } from "../export/save_figure.ts";
import { createCard, createElement, createIconButton } from "../ui/dom.ts";
import { createPlot, resizePlot } from "./plot.ts";
import { buildPlotSpecs, type PlotSpec } from "../../figure/plot_specs.ts";

/** The shortest visible time span, as a fraction of the duration. */
const MIN_SPAN_FRACTION = 1 / 256;
/** The legend's labels by CSS class. */
const LEGEND = {
  solid: "true, or applied",
  translucent: "measured",
  dashed: "requested",
  band: "accepted",
  limit: "limit",
};

/** All plots of a replay, with a shared time axis. */
export class PlotPanel {
  readonly element: HTMLElement;
  readonly #containers = new Map<PlotSpec, HTMLElement>();
  readonly #duration: number;
  readonly #resizeObserver = new ResizeObserver(() => requestAnimationFrame(() => this.#resizePlots()));
  #plots: uPlot[] = [];
  /** The start and the length of the visible time interval [s]. */
  #visibleStart = 0;
  #visibleSpan: number;
  #currentTime = 0;
  #isDragging = false;

  constructor(readonly recordings: Recording[], readonly onSeek: (time: number) => void) {
    this.#visibleSpan = this.#duration = Math.max(...recordings.map(({ times }) => times.at(-1)!));
    const { task, joints, sensors, signals } = buildPlotSpecs(recordings);
    const createGrid = (className: string, specs: PlotSpec[]): HTMLElement =>
      createElement("div", className, specs.map((spec) => this.#createFigure(spec)));
    const legendItems = Object.entries(LEGEND)
      .map(([className, label]) => createElement("span", `legend-item ${className}`, label));
    this.element = this.#duration === 0 ? createCard("Plots", "There is no motion to plot.") : createCard(
      "Plots",
      "The x axis is time in seconds. Drag in a plot to seek.",
      createElement("div", "zoom", [
        this.#createSaveButtons("all plots", [task, joints, sensors, signals]),
        createIconButton("Zoom out in time", "−", () => this.#scaleTimeAxis(2)),
        createIconButton("Zoom in on the current time", "+", () => this.#scaleTimeAxis(0.5)),
      ]),
      createElement("small", "legend", legendItems),
      createGrid("plots task", task),
      createGrid("plots", joints),
      sensors.length > 0 && [createElement("h4", "", "Sensor readings"), createGrid("plots", sensors)],
      signals.length > 0 &&
        [createElement("h4", "", "Signals of the plugin and the task"), createGrid("plots", signals)],
    );
  }

  /** Call this after `element` is attached to the document, because it measures the containers. */
  renderPlots(): void {
    const widths = this.#measureWidths();
    const isZoomed = (): boolean => this.#visibleSpan < this.#duration;
    this.#plots = [...this.#containers].map(([spec, container], i) => {
      const plot = createPlot(spec, this.recordings, container, widths[i], isZoomed);
      plot.over.onpointerdown = plot.over.onpointermove = (event) => {
        if (event.buttons !== 1) return;
        plot.over.setPointerCapture(event.pointerId);
        // The frame at the left edge starts before the visible interval, which must not scroll the plot.
        this.#isDragging = true;
        this.onSeek(plot.posToVal(Math.max(0, Math.min(plot.over.clientWidth, event.offsetX)), "x"));
        this.#isDragging = false;
      };
      return plot;
    });
    this.#resizeObserver.observe(this.element);
  }

  setTime(time: number): void {
    this.#currentTime = time;
    const [start, span] = [this.#visibleStart, this.#visibleSpan];
    if (!this.#isDragging && (time < start || time > start + span + 1e-9)) this.#scaleTimeAxis(1);
    else this.element.style.setProperty("--cursor-position", String(Math.max(0, time - start) / (span || 1)));
  }

  /** Shows the time interval that `other` shows, if that is zoomed and lies within this panel's duration. */
  copyZoom(other: PlotPanel): void {
    const [start, span] = [other.#visibleStart, other.#visibleSpan];
    if (span < other.#duration && start + span <= this.#duration + 1e-9) this.#setVisibleInterval(start, span);
  }

  dispose(): void {
    this.#resizeObserver.disconnect();
    for (const plot of this.#plots.splice(0)) plot.destroy();
  }

  #createFigure(spec: PlotSpec): HTMLElement {
    const container = createElement("div", "plot");
    this.#containers.set(spec, container);
    const unitLabel = spec.unit && createElement("span", "", ` ${spec.unit}`);
    const caption = createElement("figcaption", "", spec.title, unitLabel);
    return createElement("figure", "", caption, container, this.#createSaveButtons(spec.title, [[spec]]));
  }

  /** The saved figure has the visible time interval. */
  #createSaveButtons(subject: string, sections: PlotSpec[][]): HTMLElement {
    const { scene, scenario } = this.recordings[0];
    return createSaveButtons(subject, [scene.name, scenario.name, subject], () => {
      const [start, span] = [this.#visibleStart, this.#visibleSpan];
      return createPlotFigure(sections, this.recordings, span < this.#duration ? [start, start + span] : undefined);
    });
  }

  /** Multiplies the visible span by `factor`, and centers it on the current time. */
  #scaleTimeAxis(factor: number): void {
    const span = Math.max(MIN_SPAN_FRACTION * this.#duration, Math.min(this.#duration, factor * this.#visibleSpan));
    const start = Math.max(0, Math.min(this.#duration - span, this.#currentTime - span / 2));
    this.#setVisibleInterval(start, span);
    this.setTime(this.#currentTime);
  }

  #setVisibleInterval(start: number, span: number): void {
    [this.#visibleStart, this.#visibleSpan] = [start, span];
    for (const plot of this.#plots) plot.setScale("x", { min: start, max: start + span });
  }

  #measureWidths(): number[] {
    return [...this.#containers.values()].map(({ clientWidth }) => clientWidth);
  }

  #resizePlots(): void {
    const widths = this.#measureWidths();
    this.#plots.forEach((plot, i) => resizePlot(plot, widths[i]));
  }
}
