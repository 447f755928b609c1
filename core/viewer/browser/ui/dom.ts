/// <reference lib="dom" />
/// <reference lib="dom.iterable" />
import { escapeControlCharacters } from "../../../base/escape.ts";
import type { PropertyList } from "../../report_data.ts";
import { abbreviateNames } from "./abbreviate_names.ts";

/** This many characters fit in a drop-down list on a phone. */
const MAX_OPTION_LENGTH = 32;

let darkThemeQuery: MediaQueryList | undefined;

export type Child = Node | string | false | null | undefined | Child[];
type Tags = HTMLElementTagNameMap;
type ElementProperties<Tag extends keyof Tags> = Partial<Omit<Tags[Tag], "style">> & { style?: Record<string, string> };

/** A string in `properties` sets the class names. A string in `children` becomes a text node, and is never parsed. */
export function createElement<Tag extends keyof Tags>(
  tag: Tag,
  properties: string | ElementProperties<Tag>,
  ...children: Child[]
): Tags[Tag] {
  const { style = {}, ...rest } = typeof properties === "string" ? { className: properties } : properties;
  const element = Object.assign(document.createElement(tag), rest);
  for (const [name, value] of Object.entries(style)) element.style.setProperty(name, value);
  setChildren(element, ...children);
  return element;
}

export function setChildren(element: Element, ...children: Child[]): void {
  element.replaceChildren();
  const appendChild = (child: Child): void => {
    if (Array.isArray(child)) child.forEach(appendChild);
    else if (child) element.append(typeof child === "string" ? escapeControlCharacters(child) : child);
  };
  appendChild(children);
}

export function createCaption(...children: Child[]): HTMLElement {
  return createElement("p", "caption", children);
}

export function createCard(title: string, caption: Child, ...children: Child[]): HTMLElement {
  return createElement("div", "card", createElement("h3", "", title), caption && createCaption(caption), children);
}

/** Creates a section that the user can expand and collapse. */
export function createDisclosure(summary: Child, open: boolean, content: Child): HTMLElement {
  return createElement("details", { open }, createElement("summary", "", summary), content);
}

/** Creates a button whose `text` is a symbol, with `label` as its tooltip and accessible name. */
export function createIconButton(label: string, text: string, onClick: () => void): HTMLElement {
  return createElement("button", { ariaLabel: label, title: label, onclick: onClick }, text);
}

export function createPropertyList(properties: PropertyList): HTMLElement {
  const rows = properties.map(([name, value]) => [
    createElement("dt", "", name),
    createElement("dd", name.includes("SHA") ? "hash" : "", value),
  ]);
  return createElement("dl", "properties", rows);
}

/** Creates a button that looks like a link, for a jump within the page. */
export function createLinkButton(text: string, title: string, onClick: () => void): HTMLElement {
  return createElement("button", { className: "link", title, onclick: onClick }, text);
}

/** Creates a drop-down list in which each option's value is its index. */
export function createSelect(label: string, options: string[], onChange: (index: number) => void): HTMLSelectElement {
  const select: HTMLSelectElement = createElement("select", {
    ariaLabel: label,
    onchange: () => onChange(select.selectedIndex),
  });
  setOptions(select, options);
  return select;
}

/** A list cannot wrap its text, so long `names` are abbreviated. `suffixes[i]` follows name i, and is kept whole. */
export function setOptions(select: HTMLSelectElement, names: string[], suffixes: string[] = []): void {
  const options = abbreviateNames(names, MAX_OPTION_LENGTH).map((text, i) =>
    createElement("option", { value: String(i), title: names[i] }, text, suffixes[i])
  );
  // Replacing the options closes a list that is open.
  const isUnchanged = options.length === select.length && options.every((option, i) => option.isEqualNode(select[i]));
  if (!isUnchanged) setChildren(select, options);
}

/** Calls `redraw` at each change of theme while `element` is attached. A canvas does not follow the style sheet. */
export function observeTheme(element: Element, redraw: () => void): void {
  element.classList.add("theme-observer");
  element.addEventListener("themechange", redraw);
  darkThemeQuery ??= Object.assign(matchMedia("(prefers-color-scheme: dark)"), {
    onchange() {
      for (const observer of document.querySelectorAll(".theme-observer")) {
        observer.dispatchEvent(new Event("themechange"));
      }
    },
  });
}

/** Returns the value of the CSS color variable `--name`, for use on a canvas. */
export function getThemeColor(name: string): string {
  return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}
