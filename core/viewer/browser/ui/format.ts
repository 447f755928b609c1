// How numbers, outcomes and the two compared controllers are displayed.
import { isOutcomeInCategory, type Outcome } from "../../../schema/outcomes.ts";
import type { Receipt } from "../../../schema/receipt.ts";
import { createElement } from "./dom.ts";

export const MISSING_VALUE = "–";
/** The names of the two compared controllers, which are also CSS classes and color variables. */
export const SIDES = ["a", "b"] as const;

/** Rounds down, as the terminal output does, so that only a fraction of 1 gives 100%. */
export function formatPercent(fraction: number): string {
  return fraction > 0 && fraction < 0.01 ? "<1%" : `${Math.floor(100 * fraction + 1e-9)}%`;
}

export function formatNumber(value: number | null | undefined, decimals: number, unit: string = ""): string {
  if (value === null || value === undefined || Number.isNaN(value)) return MISSING_VALUE;
  const text = Math.abs(value) < 1e4 ? value.toFixed(decimals).replace(/^-(?=[0.]+$)/, "") : value.toExponential(1);
  return `${text} ${unit}`.trim();
}

export function formatDistance(value: number | null | undefined, unit: string): string {
  return unit === "m" ? formatNumber(value && 1000 * value, 1, "mm") : formatNumber(value, 3, unit);
}

/** Says "success in" but "collision at", so that a failure's time is not read as a time to success. */
export function formatTermination({ outcome, simTime, steps, stage }: Receipt): string {
  if (steps === 0) return `${outcome} at ${stage}, before any step`;
  return `${outcome} ${outcome === "success" ? "in" : "at"} ${simTime.toFixed(3)} s`;
}

/** Each task outcome has a color variable of its own. The other outcomes use the variable of their category. */
export function getOutcomeColorName(outcome: Outcome): string {
  const categories = ["plugin", "model", "harness"] as const;
  return categories.find((category) => isOutcomeInCategory(category, outcome)) ?? outcome;
}

/** The symbol distinguishes outcomes for readers who cannot distinguish their colors. */
export function getOutcomeSymbol(outcome: Outcome | "running"): string {
  // `dev` shows an episode that has not ended.
  if (outcome === "running") return "…";
  return outcome === "success" ? "✓" : isOutcomeInCategory("harness", outcome) ? "?" : "✕";
}

export function getStatusStyle(colorName: string): Record<string, string> {
  return { "--status-color": `var(--${colorName})` };
}

export function getOutcomeStyle(outcome: Outcome): Record<string, string> {
  return getStatusStyle(getOutcomeColorName(outcome));
}

export function createOutcomeTag(outcome: Outcome, text: string = outcome): HTMLElement {
  const properties = { className: "outcome-tag", style: getOutcomeStyle(outcome) };
  return createElement("span", properties, `${getOutcomeSymbol(outcome)} ${text}`);
}

/** `side` is an index into `SIDES`. */
export function createSideBadge(side: number): HTMLElement {
  return createElement("b", `badge ${SIDES[side]}`, SIDES[side].toUpperCase());
}
