/// <reference lib="dom" />
import { convertToSvgNode, type Figure, type SvgNode } from "../../figure/figure.ts";

/** Renders `figure` in the theme's colors. A shape with a link gets a tooltip, and calls `openController`. */
export function createFigureElement(
  { width, height, shapes }: Figure,
  openController: (controllerIndex: number) => void,
): SVGElement {
  const figureElement = createSvgElement({ tag: "svg", attributes: { width, height } });
  for (const shape of shapes) {
    const element = figureElement.appendChild(createSvgElement(convertToSvgNode(shape, (name) => `var(--${name})`)));
    if ("text" in shape || !shape.link) continue;
    const { tooltip, controllerIndex } = shape.link;
    element.append(createSvgElement({ tag: "title", attributes: {}, children: [tooltip] }));
    Object.assign(element, { role: "button", tabIndex: 0 });
    element.onclick = () => openController(controllerIndex);
    element.onkeydown = ({ key }) => void (key === "Enter" && openController(controllerIndex));
  }
  return figureElement;
}

function createSvgElement({ tag, attributes, children = [] }: SvgNode): SVGElement {
  const element = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined) element.setAttribute(name, String(value));
  }
  element.append(...children.map((child) => typeof child === "string" ? child : createSvgElement(child)));
  return element;
}
