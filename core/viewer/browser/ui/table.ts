import { type Child, createElement, setChildren } from "./dom.ts";
import { MISSING_VALUE } from "./format.ts";

const DEFAULT_PAGE_SIZE = 15;

type SortKey = string | number | null;

export interface Column<Row> {
  title: string;
  renderCell(row: Row): Child;
  /** Makes the column sortable. Rows whose key is null are last in both directions. */
  getSortKey?(row: Row): SortKey;
  className?: string;
}

const { compare: compareStrings } = new Intl.Collator("en", { numeric: true });

/** Creates a table with `pageSize` rows on a page. A click on a column header sorts it. */
export function createTable<Row>(
  columns: Column<Row>[],
  rows: Row[],
  pageSize: number = DEFAULT_PAGE_SIZE,
): HTMLElement {
  const [body, pagination] = [createElement("tbody", ""), createElement("div", "pagination")];
  let sortedRows = rows;
  let pageOffset = 0;
  const createPageButton = (label: string, pageDelta: number): HTMLButtonElement =>
    createElement("button", { onclick: () => renderPage(pageOffset + pageDelta * pageSize) }, label);
  const [previousButton, nextButton] = [createPageButton("Previous", -1), createPageButton("Next", 1)];
  const rangeLabel = createElement("span", "");
  if (rows.length > pageSize) setChildren(pagination, rangeLabel, previousButton, nextButton);

  function renderPage(offset: number): void {
    pageOffset = offset;
    const pageRows = sortedRows.slice(offset, offset + pageSize);
    const renderCells = (row: Row): Child =>
      columns.map(({ title, renderCell, className = "" }) => {
        const content = renderCell(row);
        const cell = createElement("td", content === MISSING_VALUE ? `${className} missing` : className, content);
        // On a phone, the style sheet stacks a row's cells and shows this title above each.
        cell.dataset.title = title;
        return cell;
      });
    setChildren(body, pageRows.map((row) => createElement("tr", "", renderCells(row))));
    setChildren(rangeLabel, `${offset + 1} to ${offset + pageRows.length} of ${rows.length}`);
    previousButton.disabled = offset === 0;
    nextButton.disabled = offset + pageSize >= rows.length;
  }

  function sortRows(getSortKey: (row: Row) => SortKey, sortedHeader: HTMLElement): void {
    const sign = sortedHeader.ariaSort === "ascending" ? -1 : 1;
    for (const header of headers) header.ariaSort = null;
    sortedHeader.ariaSort = sign > 0 ? "ascending" : "descending";
    sortedRows = rows.map((row) => ({ row, key: getSortKey(row) })).sort(({ key: a }, { key: b }) => {
      if (a === null || b === null) return Number(a === null) - Number(b === null);
      return sign * (typeof a === "string" ? compareStrings(a, b as string) : a - (b as number));
    }).map(({ row }) => row);
    renderPage(0);
  }

  const headers: HTMLElement[] = columns.map(({ title, getSortKey, className = "" }, i) => {
    const content = getSortKey && rows.length > 1
      ? createElement("button", { onclick: () => sortRows(getSortKey, headers[i]) }, title)
      : title;
    return createElement("th", className, content);
  });
  renderPage(0);
  const table = createElement(
    "table",
    "data-table",
    createElement("thead", "", createElement("tr", "", headers)),
    body,
  );
  return createElement("div", "", createElement("div", "scroll-horizontal", table), pagination);
}
