// The two tables of the overview that have one row for each controller.
import { computeWilsonInterval } from "../../../base/statistics.ts";
import { groupRepeats } from "../../../records/repeats.ts";
import { formatTraffic } from "../../../records/run_listing.ts";
import { findVerdict } from "../../../records/verdict.ts";
import { SummaryAccumulator } from "../../../records/summary.ts";
import { isOutcomeInCategory, type Outcome, OUTCOMES, STAGES } from "../../../schema/outcomes.ts";
import type { PluginSummary, Receipt } from "../../../schema/receipt.ts";
import type { ControllerResults, RunGroup } from "../../report_data.ts";
import { findExampleScenario, type OpenEpisode } from "../data/selection.ts";
import { type Child, createCard, createElement, createLinkButton } from "../ui/dom.ts";
import { formatNumber, formatPercent, getOutcomeStyle, MISSING_VALUE } from "../ui/format.ts";
import { type Column, createTable } from "../ui/table.ts";

interface ControllerRow extends PluginSummary {
  label: string;
  /** An index into the group's `controllers`. */
  index: number;
  /** The number of attempts with a harness outcome, which the plugin did not cause. */
  unscoredCount: number;
  /** The 95% intervals of the success rate, of all attempts and of the executed ones. */
  intervals: Record<"attempted" | "executed", number[]>;
  /** The weighted fraction of successes. It is null until every scenario is scored. */
  score: number | null;
}

const SCORE_PAGE_SIZE = 50;

const NAME_COLUMN: Column<ControllerRow> = {
  title: "Controller",
  renderCell: (row) => row.label,
  getSortKey: (row) => row.label,
  className: "name",
};

export function renderScoreTable(group: RunGroup, openEpisode: OpenEpisode): HTMLElement {
  const linkColumn: Column<ControllerRow> = {
    ...NAME_COLUMN,
    title: group.isGraded ? "Submission" : NAME_COLUMN.title,
    renderCell: ({ label, index }) =>
      createLinkButton(label, "Replay an episode, a failed one if there is any", () => {
        openEpisode(findExampleScenario(group.controllers[index]), index);
      }),
  };
  const scoreColumn: Column<ControllerRow> = {
    title: "Score",
    renderCell: (row) => row.score === null ? "no grade" : createElement("b", "", row.score.toFixed(3)),
    getSortKey: (row) => row.score,
  };
  const columns: Column<ControllerRow>[] = [
    linkColumn,
    ...group.isGraded ? [scoreColumn] : [],
    {
      title: "Success of attempts",
      renderCell: ({ succeeded, attempted, unscoredCount, intervals }) => [
        createElement("div", "rate", [
          renderRate(succeeded, attempted, intervals.attempted),
          attempted > 0 && renderIntervalBar(succeeded / attempted, intervals.attempted),
        ]),
        unscoredCount > 0 &&
        createElement("small", "warning", `Not a score: ${unscoredCount} ended for reasons that are not the plugin's`),
      ],
      getSortKey: (row) => row.attempted === 0 ? null : row.succeeded / row.attempted,
      className: "success-rate",
    },
    {
      title: "Of executed",
      renderCell: (row) => renderRate(row.succeeded, row.executed, row.intervals.executed),
      getSortKey: (row) => row.executed === 0 ? null : row.succeeded / row.executed,
    },
    {
      title: "Time to success",
      renderCell: (row) => formatNumber(row.meanTimeToSuccess, 2, "s"),
      getSortKey: (row) => row.meanTimeToSuccess,
    },
    {
      title: group.isGraded ? "Outcomes and cause" : "Outcomes",
      renderCell: (row) => [renderOutcomeCounts(row), group.isGraded && renderCause(group.controllers[row.index])],
      className: "wide",
    },
  ];
  const caption = "Ranges are Wilson 95% intervals. An executed attempt took at least one step. " +
    `Time is the mean over successes only.${
      (group.repeatCount ?? 1) > 1 ? " The repeats of a scenario are one sample." : ""
    }`;
  const rows = summarizeControllers(group);
  const table = createTable(columns, rows, SCORE_PAGE_SIZE);
  const verdict = !group.isGraded && rows.length > 1 && rows.some(({ llm }) => llm) && findVerdict(
    group.controllers.map(({ label, attempts }) => ({ name: label, attempts: attempts.map((each) => each?.receipt) })),
  );
  return createCard(group.isGraded ? "Class" : "Scores", caption, [
    verdict && createElement("p", "verdict", verdict.reason),
    createElement("div", "scores", table),
  ]);
}

/** Renders the number of attempts that failed in each stage. */
export function renderStageTable(group: RunGroup): HTMLElement {
  const rows = summarizeControllers(group);
  const usesModel = rows.some(({ llm, stages }) => llm || stages.inference || stages["tool-call"]);
  const stageColumns = STAGES.filter((stage) => usesModel || !["inference", "tool-call"].includes(stage))
    .map((stage) => createCountColumn(stage, "collision", (row) => row.stages[stage] ?? 0));
  const modelColumn: Column<ControllerRow> = {
    title: "Model requests · tool requests · admitted",
    renderCell: ({ llm }) => llm ? `${llm.inferenceRequests} · ${llm.toolRequests} · ${llm.toolCalls}` : MISSING_VALUE,
  };
  const successColumn = createCountColumn("succeeded", "success", (row) => row.succeeded);
  const table = createTable([
    NAME_COLUMN,
    ...stageColumns,
    successColumn,
    ...usesModel ? [modelColumn] : [],
  ], rows);
  const caption = "An attempt passes these stages from left to right. Each is counted in the stage where it ended.";
  return createCard("Failures by stage", caption, createElement("div", "stages", table));
}

/** Renders the tokens and the latency of each controller that used a language model. */
export function renderTrafficTable(group: RunGroup): Child {
  const hasTraffic = group.controllers.some(({ attempts }) =>
    attempts.some((each) => each?.receipt.transcript?.traffic)
  );
  if (!hasTraffic) return false;
  const columns = ["Input tokens", "Output tokens", "Latency"].map((title, index): Column<ControllerRow> => ({
    title,
    renderCell: ({ traffic }) => formatTraffic(traffic)[index],
    getSortKey: ({ traffic }) => traffic ? [traffic.inputTokens, traffic.outputTokens, traffic.latency][index] : null,
    className: "number",
  }));
  const caption = "Tokens are totals, and ~ marks an estimate. Latency is the mean wall-clock time of a request.";
  const rows = summarizeControllers(group).filter(({ traffic }) => traffic);
  return createCard("Model usage", caption, createTable([NAME_COLUMN, ...columns], rows));
}

function summarizeControllers({ controllers }: RunGroup): ControllerRow[] {
  return controllers.map(({ plugin, label, attempts, score = null }, index) => {
    const receipts = attempts.flatMap((attempt) => attempt?.receipt ?? []);
    const summary = new SummaryAccumulator([plugin]);
    for (const receipt of receipts) summary.addReceipt(receipt);
    const unscoredCount = receipts.filter(({ outcome }) => isOutcomeInCategory("harness", outcome)).length;
    const executedReceipts = receipts.filter(({ steps }) => steps > 0);
    const intervals = {
      attempted: computeSuccessInterval(receipts),
      executed: computeSuccessInterval(executedReceipts),
    };
    return { ...summary.results[0], label, index, unscoredCount, score, intervals };
  });
}

/** The number of trials is that of the scenarios, so repeats cannot narrow the interval. */
export function computeSuccessInterval(receipts: Receipt[]): number[] {
  const scenarioCount = groupRepeats(receipts, ({ repeatOf }) => repeatOf).length;
  const successCount = receipts.filter(({ outcome }) => outcome === "success").length;
  return computeWilsonInterval(scenarioCount * successCount / receipts.length, scenarioCount);
}

function renderRate(successCount: number, trialCount: number, interval: number[]): Child {
  if (trialCount === 0) return MISSING_VALUE;
  const [low, high] = interval.map((bound) => (100 * bound).toFixed(1));
  return createElement("span", "", [
    createElement("b", "", formatPercent(successCount / trialCount)),
    ` ${successCount}/${trialCount}`,
    createElement("small", "", `${low} to ${high}%`),
  ]);
}

function renderIntervalBar(rate: number, [low, high]: number[]): HTMLElement {
  const style = { "--low": String(low), "--high": String(high), "--estimate": String(rate) };
  return createElement("span", { className: "interval", style });
}

function renderOutcomeCounts({ outcomes: counts }: ControllerRow): Child {
  const outcomes = Object.values(OUTCOMES).flat().filter((outcome) => counts[outcome]);
  const bars = outcomes.map((outcome) =>
    createElement("span", { style: { ...getOutcomeStyle(outcome), "flex-grow": String(counts[outcome]) } })
  );
  const legendItems = outcomes.map((outcome) => {
    const properties = { className: "legend-item", style: getOutcomeStyle(outcome) };
    return createElement("span", properties, `${counts[outcome]} ${outcome}`);
  });
  return [createElement("div", "stacked-bar", bars), createElement("small", "legend", legendItems)];
}

/** Shows the reason of the failed episode that the submission's name opens, and what else lost points. */
function renderCause(controller: ControllerResults): Child {
  const { receipt } = controller.attempts[findExampleScenario(controller)] ?? {};
  const failure = receipt && receipt.outcome !== "success" ? [`${receipt.scenario}: ${receipt.reason}`] : [];
  const lines = [...failure, ...controller.deductions ?? []];
  return lines.length > 0 && createElement("span", "reason cause", lines.map((line) => createElement("p", "", line)));
}

/** Each cell shows the count on a bar, in the color of `outcome`, whose length is its fraction of the attempts. */
function createCountColumn(
  title: string,
  outcome: Outcome,
  getCount: (row: ControllerRow) => number,
): Column<ControllerRow> {
  const renderCell = (row: ControllerRow): Child => {
    const count = getCount(row);
    const style = { ...getOutcomeStyle(outcome), "--fraction": String(count / Math.max(1, row.attempted)) };
    return createElement("span", { className: count > 0 ? "stage-bar" : "stage-bar empty", style }, String(count));
  };
  return { title, renderCell, getSortKey: getCount, className: "stage" };
}
