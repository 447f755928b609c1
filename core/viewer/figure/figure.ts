// A figure is a list of shapes, so that one layout serves the page, a saved file and `trace --plot`.
import { escapeToSingleLine } from "../../base/escape.ts";

/** The colors of a saved figure, which is always light. In a page, each name is a CSS variable of the theme. */
export const FILE_COLORS = {
  "card-background": "#ffffff",
  "text": "#171c26",
  "muted-text": "#636c7c",
  "border": "#e5e8ee",
  "a": "#2563eb",
  "b": "#e8620c",
  "success": "#12a06e",
  "collision": "#e03a45",
  "plugin": "#8257e0",
  "model": "#1596bd",
  "joint-limit": "#c7388f",
  "speed-limit": "#96602f",
  "timeout": "#dba317",
};
export const FONT_FAMILY = "Inter, Helvetica, Arial, DejaVu Sans, sans-serif";
export const FONT_SIZE = 11;
/** An upper estimate of a character's mean width at `FONT_SIZE` [px]. The font is not known during layout. */
export const CHARACTER_WIDTH = 6.6;

export type ColorName = keyof typeof FILE_COLORS;
export type Rectangle = [left: number, top: number, width: number, height: number];

export interface PathShape {
  /** SVG path data. */
  path: string;
  color: ColorName;
  /** The path is filled if this is undefined. */
  lineWidth?: number;
  dash?: number[];
  opacity?: number;
  clip?: Rectangle;
  /** In a page, a click on the shape opens this controller. */
  link?: { controllerIndex: number; tooltip: string };
}

export interface TextShape {
  text: string;
  /** The position of the anchor on the baseline. */
  x: number;
  y: number;
  anchor?: "start" | "middle" | "end";
  color?: ColorName;
  size?: number;
  isBold?: boolean;
}

export type Shape = PathShape | TextShape;

export interface Figure {
  width: number;
  height: number;
  shapes: Shape[];
}

export interface SvgNode {
  tag: string;
  attributes: Record<string, string | number | undefined>;
  children?: (SvgNode | string)[];
}

/** Returns the pixels for each unit in a PNG file: 2, or fewer if that would exceed a browser's canvas size. */
export function getPngScale({ width, height }: Figure): number {
  return Math.min(2, 16_000 / Math.max(width, height));
}

export function createRectanglePath(...[left, top, width, height]: Rectangle): string {
  return `M${left} ${top}h${width}v${height}h${-width}z`;
}

/** `getColor` returns the SVG paint for a color name. */
export function convertToSvgNode(shape: Shape, getColor: (name: ColorName) => string): SvgNode {
  if ("text" in shape) {
    const { text, x, y, anchor, color = "muted-text", size = FONT_SIZE, isBold } = shape;
    const font = { "font-size": size, "font-weight": isBold ? 600 : undefined };
    const attributes = { x, y, "text-anchor": anchor, fill: getColor(color), ...font };
    return { tag: "text", attributes, children: [escapeToSingleLine(text)] };
  }
  const { path, color, lineWidth, dash, opacity, clip } = shape;
  const paint = lineWidth === undefined ? { "fill": getColor(color), "fill-opacity": opacity } : {
    "fill": "none",
    "stroke": getColor(color),
    "stroke-opacity": opacity,
    "stroke-width": lineWidth,
    "stroke-linejoin": "round",
    "stroke-dasharray": dash?.join(" "),
  };
  const node = { tag: "path", attributes: { d: path, ...paint } };
  if (!clip) return node;
  // A nested SVG element clips its content, and needs no document-wide id as a clip path does.
  const [x, y, width, height] = clip;
  return { tag: "svg", attributes: { x, y, width, height, viewBox: clip.join(" ") }, children: [node] };
}

/** Returns the text of an SVG file. */
export function formatSvg({ width, height, shapes }: Figure): string {
  const background: Shape = { path: createRectanglePath(0, 0, width, height), color: "card-background" };
  const size = { width, height, viewBox: `0 0 ${width} ${height}` };
  return formatSvgNode({
    tag: "svg",
    attributes: { "xmlns": "http://www.w3.org/2000/svg", ...size, "font-family": FONT_FAMILY },
    children: [background, ...shapes].map((shape) => convertToSvgNode(shape, (name) => FILE_COLORS[name])),
  });
}

function formatSvgNode(node: SvgNode | string): string {
  if (typeof node === "string") return escapeXml(node);
  const attributes = Object.entries(node.attributes).filter(([, value]) => value !== undefined)
    .map(([name, value]) => ` ${name}="${escapeXml(String(value))}"`);
  return `<${node.tag}${attributes.join("")}>${node.children?.map(formatSvgNode).join("") ?? ""}</${node.tag}>\n`;
}

/** XML has no representation of U+FFFE, U+FFFF or a lone surrogate, so each becomes the replacement character. */
function escapeXml(text: string): string {
  return text.toWellFormed().replace(/[\ufffe\uffff]/g, "\ufffd")
    .replace(/[&<>"]/g, (character) => `&#${character.charCodeAt(0)};`);
}
