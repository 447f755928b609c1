import { escapeToSingleLine } from "../../../base/escape.ts";
import {
  createRectanglePath,
  type Figure,
  FILE_COLORS,
  FONT_FAMILY,
  FONT_SIZE,
  formatSvg,
  getPngScale,
} from "../../figure/figure.ts";
import { createElement } from "../ui/dom.ts";
import { downloadFile } from "./download_file.ts";

/** Creates the buttons that save a figure as PNG and as SVG. `nameParts` form the file name. */
export function createSaveButtons(subject: string, nameParts: string[], createFigure: () => Figure): HTMLElement {
  const encoders = {
    png: encodePng,
    svg: (figure: Figure) => new Blob([formatSvg(figure)], { type: "image/svg+xml" }),
  };
  const buttons = Object.entries(encoders).map(([extension, encodeFigure]) => {
    const label = `Save ${subject} as ${extension.toUpperCase()}`;
    const onclick = async (): Promise<void> => downloadFile(await encodeFigure(createFigure()), nameParts, extension);
    return createElement("button", { ariaLabel: label, title: label, onclick }, extension.toUpperCase());
  });
  return createElement("div", "save-buttons", buttons);
}

/** The shapes are drawn directly, because the page's Content Security Policy does not allow loading an SVG image. */
function encodePng(figure: Figure): Promise<Blob> {
  const scale = getPngScale(figure);
  const canvas = new OffscreenCanvas(scale * figure.width, scale * figure.height);
  const context = canvas.getContext("2d")!;
  context.fillStyle = FILE_COLORS["card-background"];
  context.fillRect(0, 0, canvas.width, canvas.height);
  context.scale(scale, scale);
  for (const shape of figure.shapes) {
    context.save();
    context.fillStyle = context.strokeStyle = FILE_COLORS[shape.color ?? "muted-text"];
    if ("text" in shape) {
      context.font = `${shape.isBold ? 600 : 400} ${shape.size ?? FONT_SIZE}px ${FONT_FAMILY}`;
      context.textAlign = shape.anchor === "middle" ? "center" : shape.anchor ?? "start";
      context.fillText(escapeToSingleLine(shape.text), shape.x, shape.y);
    } else {
      const { path, lineWidth, dash = [], opacity = 1, clip } = shape;
      if (clip) context.clip(new Path2D(createRectanglePath(...clip)));
      Object.assign(context, { lineWidth, lineJoin: "round", globalAlpha: opacity }).setLineDash(dash);
      context[lineWidth === undefined ? "fill" : "stroke"](new Path2D(path));
    }
    context.restore();
  }
  return canvas.convertToBlob();
}
