import { quoteShellArgument } from "../../../base/escape.ts";
import type { PropertyList, RunGroup } from "../../report_data.ts";
import { type Child, createCard, createDisclosure, createElement, createPropertyList } from "../ui/dom.ts";

/** A list with more items than this starts collapsed. */
const MAX_EXPANDED_ITEMS = 4;

/** Renders the conditions, the confinement layers, the versions and the hashes of a group's runs. */
export function renderRunMetadata({ conditions, runs, controllers }: RunGroup): Child {
  const runsCaption = [
    "This page shows the contents of the run directories. To verify one: ",
    createElement("code", "", `armlock replay ${quoteShellArgument(runs[0].name)}`),
  ];
  const controllerItems = renderItems(controllers.map(({ label, properties }) => [label, properties]));
  return createElement(
    "div",
    "card-grid",
    createCard("Conditions", "The same for every controller here.", createPropertyList(conditions)),
    createCard("Runs", runsCaption, renderItems(runs.map(({ name, properties }) => [name, properties]))),
    createCard("Controllers", "Their files, parameters and grants.", controllerItems),
  );
}

function renderItems(items: [title: string, properties: PropertyList][]): Child {
  return items.map(([title, properties]) =>
    createDisclosure(title, items.length <= MAX_EXPANDED_ITEMS, createPropertyList(properties))
  );
}
