import { OUTCOMES } from "../../../schema/outcomes.ts";
import type { Attempt, RunGroup } from "../../report_data.ts";
import type { OpenEpisode } from "../data/selection.ts";
import { type Child, createCard, createElement, getThemeColor, observeTheme } from "../ui/dom.ts";
import { formatTermination, getOutcomeColorName, getOutcomeStyle, getOutcomeSymbol } from "../ui/format.ts";

/** With more scenarios than this, a cell shows a symbol and no text. */
const MAX_SCENARIOS_WITH_TEXT = 8;
/** With more scenarios than this, cells are squares on a canvas. */
const MAX_SCENARIOS_IN_TABLE = 30;

/** Renders a cell for each controller and scenario, colored by outcome. */
export function renderOutcomeMatrix(group: RunGroup, openEpisode: OpenEpisode): HTMLElement {
  const attempts = group.controllers.flatMap(({ attempts }) => attempts).filter((attempt) => attempt !== null);
  const embeddedCount = attempts.filter(({ chunkIndex }) => chunkIndex !== undefined).length;
  const embeddedContent = embeddedCount === attempts.length
    ? "the motion of all episodes."
    : `every receipt, and the motion of ${embeddedCount} of ${attempts.length} episodes, failures first. ` +
      "The others are dimmed.";
  const presentOutcomes = new Set(attempts.map(({ receipt }) => receipt.outcome));
  const legendItems = Object.values(OUTCOMES).flat().filter((outcome) => presentOutcomes.has(outcome))
    .map((outcome) => createElement("span", { className: "legend-item", style: getOutcomeStyle(outcome) }, outcome));
  const matrix = group.scenarios.length <= MAX_SCENARIOS_IN_TABLE
    ? renderTable(group, openEpisode)
    : group.controllers.map(({ label }, i) =>
      createElement("div", "outcome-grid", createElement("div", "name", label), renderCanvas(group, i, openEpisode))
    );
  return createCard(
    "Every episode",
    `Select one to replay it. The page embeds ${embeddedContent}`,
    createElement("div", "scroll-vertical", matrix),
    createElement("small", "legend", legendItems),
  );
}

function formatTooltip(scenarioName: string, attempt: Attempt | null): string {
  const result = attempt ? `${formatTermination(attempt.receipt)}. ${attempt.receipt.reason}` : "not attempted";
  return `${scenarioName}: ${result}`;
}

function renderTable({ controllers, scenarios }: RunGroup, openEpisode: OpenEpisode): HTMLElement {
  const hasText = scenarios.length <= MAX_SCENARIOS_WITH_TEXT;
  const renderCell = (attempt: Attempt | null, controllerIndex: number, scenarioIndex: number): Child => {
    const title = formatTooltip(scenarios[scenarioIndex].name, attempt);
    if (!attempt) return createElement("span", { className: "cell not-attempted", title }, hasText && "not attempted");
    const { outcome, simTime } = attempt.receipt;
    const properties = {
      className: attempt.chunkIndex === undefined ? "cell not-embedded" : "cell",
      title,
      ariaLabel: title,
      style: getOutcomeStyle(outcome),
      onclick: () => openEpisode(scenarioIndex, controllerIndex),
    };
    const text = hasText && ` ${outcome === "success" ? `${simTime.toFixed(2)} s` : outcome}`;
    return createElement("button", properties, getOutcomeSymbol(outcome), text);
  };
  const headers = scenarios.map(({ name }) => createElement("th", { title: name }, createElement("span", "", name)));
  const rows = controllers.map(({ label, attempts }, i) => {
    const cells = attempts.map((attempt, j) => createElement("td", "", renderCell(attempt, i, j)));
    return createElement("tr", "", createElement("th", "name", label), cells);
  });
  return createElement(
    "table",
    hasText ? "outcome-matrix" : "outcome-matrix compact",
    createElement("thead", "", createElement("tr", "", createElement("td", ""), headers)),
    createElement("tbody", "", rows),
  );
}

/** Renders one controller's outcomes as squares. A scenario has the same position on every controller's canvas. */
function renderCanvas(
  { controllers, scenarios }: RunGroup,
  controllerIndex: number,
  openEpisode: OpenEpisode,
): HTMLElement {
  const { attempts } = controllers[controllerIndex];
  let [cellSize, columnCount] = [1, 1];
  const getScenarioIndex = ({ offsetX, offsetY }: MouseEvent): number =>
    Math.floor(offsetY / cellSize) * columnCount + Math.min(columnCount - 1, Math.floor(offsetX / cellSize));
  const canvas: HTMLCanvasElement = createElement("canvas", {
    role: "img",
    ariaLabel: "The outcome of each scenario. The table of receipts has the same data as text.",
    onclick(event) {
      const index = getScenarioIndex(event);
      if (attempts[index]) openEpisode(index, controllerIndex);
    },
    onmousemove(event) {
      const index = getScenarioIndex(event);
      canvas.title = index in scenarios ? formatTooltip(scenarios[index].name, attempts[index]) : "";
    },
  });
  const container = createElement("div", "", canvas);
  let renderedWidth = 0;

  function drawCells(): void {
    const width = container.clientWidth;
    if (width === 0 || width === renderedWidth) return;
    renderedWidth = width;
    cellSize = Math.max(3, Math.min(20, Math.floor(Math.sqrt(110 * width / attempts.length))));
    columnCount = Math.floor(width / cellSize);
    const height = cellSize * Math.ceil(attempts.length / columnCount);
    Object.assign(canvas, { width: width * devicePixelRatio, height: height * devicePixelRatio });
    Object.assign(canvas.style, { width: `${width}px`, height: `${height}px` });
    const context = canvas.getContext("2d")!;
    context.scale(devicePixelRatio, devicePixelRatio);
    const squareSize = cellSize - (cellSize > 9 ? 2 : 1);
    const indicesByColor = Map.groupBy(
      attempts.keys(),
      (i) => attempts[i] ? getOutcomeColorName(attempts[i].receipt.outcome) : "border",
    );
    for (const [colorName, indices] of indicesByColor) {
      context.fillStyle = getThemeColor(colorName);
      for (const i of indices) {
        context.globalAlpha = attempts[i] && attempts[i].chunkIndex === undefined ? 0.4 : 1;
        context.fillRect(cellSize * (i % columnCount), cellSize * Math.floor(i / columnCount), squareSize, squareSize);
      }
    }
  }
  new ResizeObserver(() => requestAnimationFrame(drawCells)).observe(container);
  observeTheme(container, () => {
    renderedWidth = 0;
    drawCells();
  });
  return container;
}
