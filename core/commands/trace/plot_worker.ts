// `trace --plot` draws the plots of the report's replay into a file.
import { InputError } from "../../base/errors.ts";
import { escapeToSingleLine } from "../../base/escape.ts";
import { formatCount } from "../../base/format.ts";
import { printDiagnostic } from "../../base/print.ts";
import { StoredRun } from "../../records/stored_run.ts";
import type { Interval } from "../../viewer/figure/axes.ts";
import { type Figure, formatSvg, getPngScale } from "../../viewer/figure/figure.ts";
import { createPlotFigure } from "../../viewer/figure/plot_figure.ts";
import { buildPlotSpecs } from "../../viewer/figure/plot_specs.ts";
import { Recording } from "../../viewer/figure/recording.ts";
import { describeScene } from "../../viewer/page/describe_scene.ts";
import { NO_CHUNKS } from "../../viewer/page/page_writer.ts";
import { readEpisode } from "../../viewer/page/read_episode.ts";
import type { PngResources } from "./png_resources.ts";
import { selectReceipt, selectSteps, type StepRange } from "./select_episode.ts";

export interface PlotInput {
  runDirectory: string;
  outputPath: string;
  plugin?: string;
  scenario?: string;
  steps?: StepRange[];
  /** Present if the output is a PNG file. Otherwise it is an SVG file. */
  pngResources?: PngResources;
}

export default async function writePlot(input: PlotInput): Promise<number> {
  const { runDirectory, outputPath, steps, pngResources } = input;
  const run = new StoredRun(runDirectory);
  const receipt = selectReceipt(run, input.plugin, input.scenario);
  if (receipt.steps === 0) {
    const termination = escapeToSingleLine(`${receipt.outcome} before its first step. ${receipt.reason}`);
    throw new InputError(`There is nothing to plot: this episode ended as ${termination}`);
  }
  const selectedSteps = steps && selectSteps(steps, receipt.steps);
  const { scene, scenarios, variantScenarios } = await describeScene(run, NO_CHUNKS);
  const scenario = (variantScenarios.get(receipt.plugin) ?? scenarios).find(({ name }) => name === receipt.scenario)!;
  const chunk = readEpisode(run, receipt, { scene, scenarios });
  if (chunk.arrays.length === 0) throw new InputError(chunk.value.errors[0]);
  const recording = new Recording(scene, scenario, receipt.plugin, receipt, chunk);
  const interval: Interval | undefined = selectedSteps &&
    [recording.times[selectedSteps[0] - 1], recording.times[selectedSteps.at(-1)!]];
  const sections = Object.values(buildPlotSpecs([recording]));
  const figure = createPlotFigure(sections, [recording], interval);
  const bytes = pngResources ? await encodePng(figure, pngResources) : new TextEncoder().encode(formatSvg(figure));
  Deno.writeFileSync(outputPath, bytes, { createNew: true });
  printDiagnostic(`Wrote ${formatCount(sections.flat().length, "plot")} to ${outputPath}`);
  return 0;
}

async function encodePng(figure: Figure, { wasm, fonts }: PngResources): Promise<Uint8Array> {
  const { initWasm, Resvg } = await import("@resvg/resvg-wasm");
  await initWasm(wasm);
  const options = { font: { fontBuffers: fonts }, fitTo: { mode: "zoom", value: getPngScale(figure) } } as const;
  return new Resvg(formatSvg(figure), options).render().asPng();
}
