import type { AccessDescription } from "../../report_data.ts";
import { type Child, createCard, createDisclosure, createElement, createPropertyList } from "../ui/dom.ts";
import { getStatusStyle } from "../ui/format.ts";
import { type Column, createTable } from "../ui/table.ts";

type AccessRow = AccessDescription["accesses"][number];

const CAPTION = "What each plugin could reach, and what it tried. A denial alone changes no score.";
const COLOR_BY_STATUS: Record<string, string> = {
  "denied": "collision",
  "denied access": "collision",
  "damaged record": "timeout",
  "no denied access": "success",
};
const MAX_LISTED_SCENARIOS = 3;

const COLUMNS: Column<AccessRow>[] = [
  { title: "Verdict", renderCell: ({ verdict }) => createStatusTag(verdict) },
  { title: "Operation", renderCell: ({ operation }) => operation },
  { title: "Target", renderCell: ({ target }) => createElement("code", "", target) },
  { title: "Count", renderCell: ({ count }) => String(count), getSortKey: ({ count }) => count },
  { title: "Scenarios", renderCell: ({ scenarios }) => formatScenarios(scenarios) },
];

/** Renders one collapsed item for each plugin. Those that are not known to be without denials come first. */
export function renderAccessRecords(records: AccessDescription[]): Child {
  const isClean = ({ status }: AccessDescription): boolean => status === "no denied access";
  const items = records.toSorted((a, b) => +isClean(a) - +isClean(b)).map((record, index) =>
    createDisclosure(
      [`${record.label}: `, createStatusTag(record.status)],
      index === 0 && record.status === "denied access",
      [
        record.accesses.length > 0 && createTable(COLUMNS, record.accesses),
        createPropertyList(record.properties),
        record.instructions.map(({ source, text, truncated }) =>
          createDisclosure(
            `Instructions in ${source}${truncated ? " (truncated)" : ""}`,
            false,
            createElement("pre", "", text),
          )
        ),
      ],
    )
  );
  return createCard("Access records", CAPTION, items);
}

function createStatusTag(status: string): HTMLElement {
  const style = getStatusStyle(COLOR_BY_STATUS[status] ?? "harness");
  return createElement("span", { className: "outcome-tag", style }, status);
}

function formatScenarios(scenarios: string[]): string {
  if (scenarios.length === 0) return "(function calls)";
  return scenarios.slice(0, MAX_LISTED_SCENARIOS).join(", ") + (scenarios.length > MAX_LISTED_SCENARIOS ? ", …" : "");
}
