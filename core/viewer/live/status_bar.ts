/// <reference lib="dom" />
import { type Child, createElement, createLinkButton } from "../browser/ui/dom.ts";
import { CURRENT_LABEL, type LiveError, type LiveState, PREVIOUS_LABEL } from "./live_state.ts";

const MAX_LISTED_SCENARIOS = 8;

export function renderStatus(state: LiveState): Child {
  const { pluginName, tryNumber, isRunning, summary, errors, runningScenario, report } = state;
  const isStale = report && report.tryNumber !== tryNumber && !isRunning;
  // A scenario's link leads to the try that the viewer shows, which must therefore be this one.
  const renderScenario = (name: string): Child =>
    report?.tryNumber === tryNumber
      ? createLinkButton(name, "Open this episode", () => openScenario(name, report.group.controllers.length > 1))
      : createElement("span", "", name);
  return [
    createElement("p", `live-summary ${errors.length > 0 ? "failed" : isRunning ? "running" : "finished"}`, [
      createElement("b", "", `${pluginName}, try ${tryNumber}`),
      createElement("span", "", summary),
      runningScenario !== undefined && renderScenario(runningScenario),
      isStale && createElement("span", "", `The page still shows try ${report.tryNumber}.`),
    ]),
    errors.length > 0 && createElement("div", "live-errors", errors.map((error) => renderError(error, renderScenario))),
  ];
}

export function renderDisconnection(): Child {
  return createElement(
    "p",
    "live-summary",
    "armlock dev has stopped. Start it again, and open the address that it prints.",
  );
}

function renderError({ message, scenarios, excerpt }: LiveError, renderScenario: (name: string) => Child): Child {
  const omittedCount = scenarios.length - MAX_LISTED_SCENARIOS;
  return createElement("div", "live-error", [
    createElement("pre", "message", message),
    excerpt && createElement(
      "div",
      "excerpt",
      excerpt.lines.map(({ number, text, isErrorLine }) =>
        createElement(
          "pre",
          isErrorLine ? "error-line" : "",
          createElement("span", "", `${excerpt.file}:${number}`),
          text,
        )
      ),
    ),
    scenarios.length > 0 && createElement("p", "scenarios", [
      "In",
      scenarios.slice(0, MAX_LISTED_SCENARIOS).map(renderScenario),
      omittedCount > 0 && `and ${omittedCount} more`,
    ]),
  ]);
}

function openScenario(scenario: string, hasPrevious: boolean): void {
  location.hash = `${new URLSearchParams({ scenario, a: CURRENT_LABEL, ...hasPrevious && { b: PREVIOUS_LABEL } })}`;
}
