// Builds the text that a student sees. Of a hidden scenario or check, `listItems` exposes only its outcome and points.
import { formatCount } from "../base/format.ts";
import { escapeControlCharacters, escapeToSingleLine } from "../base/escape.ts";
import type { StoredRun } from "../records/stored_run.ts";
import { isOutcomeInCategory } from "../schema/outcomes.ts";
import type { Receipt } from "../schema/receipt.ts";
import { describeCheck, describeCriterion, formatPoints, roundPoints } from "./describe_scores.ts";
import type { Grade } from "./grades.ts";
import { computeLeaderboard } from "./leaderboard.ts";
import { createPathRedactor } from "./redact_paths.ts";
import { type CriterionScore, type Points, roundScore, sumPoints } from "./score_rubric.ts";

const MAX_LOG_LENGTH = 4000;
/** The hidden total is rounded to at most this many intervals, which bounds what a submission can signal through it. */
const MAX_HIDDEN_TOTAL_INTERVALS = 10;

/** A scenario or a check. */
interface FeedbackItem extends Points {
  name: string;
  hidden: boolean;
  isPassed: boolean;
  outcome: string;
  detail: string;
  /** Empty for a check, and for a scenario of a run without criteria. */
  criteria: CriterionScore[];
}

/** Returns the text of the feedback file and, if the submission has a score, Gradescope's results.json. */
export function createFeedback(grade: Grade, run: StoredRun): { text: string; gradescope?: object } {
  const { submission, score, points, diagnosis, rubric, notes = [] } = grade;
  const redactPaths = createPathRedactor(run.record);
  const sanitize = (text: string): string => escapeControlCharacters(redactPaths(text));
  const items = listItems(grade, run);
  // Runs that were recorded before --show-hidden existed listed every scenario.
  const showsHidden = run.record.settings.showHidden ?? true;
  const withheldItems = items.filter(({ hidden }) => hidden && !showsHidden);
  const lines = items.filter((item) => !withheldItems.includes(item)).map((item) => {
    const { name, outcome, isPassed, criteria, detail, hidden } = item;
    const details = [...criteria.map((criterion) => describeCriterion(criterion, isPassed, !hidden)), detail];
    const body = details.filter(Boolean).map(indentLines);
    return [`${name}: ${outcome}${rubric ? `, ${formatPoints(item)}` : ""}`, ...body].join("\n");
  });
  if (withheldItems.length > 0 && score !== null) {
    const subject = grade.checks.some(({ check }) => check.hidden) ? "scenarios and checks" : "scenarios";
    lines.push(`Hidden ${subject}: ${formatPoints(roundHiddenTotal(withheldItems))}, rounded`);
  }
  const sections = [formatHeadline(grade, items, withheldItems), notes.join("\n"), diagnosis, lines.join("\n")];
  const text = `${escapeToSingleLine(submission)}\n\n${sanitize(sections.filter(Boolean).join("\n\n"))}`;
  if (score === null) return { text };

  const leaderboard = rubric?.leaderboard.length ? computeLeaderboard(grade.attempts, rubric.leaderboard) : undefined;
  const tests = items.flatMap(splitByCriterion).map(({ name, hidden, isPassed, outcome, detail, ...item }) => ({
    name,
    score: roundScore(item.points),
    max_score: roundScore(item.maxPoints),
    status: isPassed ? "passed" : "failed",
    output: sanitize(`${outcome}\n${detail}`).trimEnd(),
    output_format: "text",
    // With repeated submissions, a student could encode a hidden goal in the outcomes.
    visibility: hidden ? "after_published" : "visible",
  }));
  const output = sanitize([...notes, diagnosis].filter(Boolean).join("\n"));
  return {
    text,
    gradescope: { score: points, output, output_format: "text", test_name_format: "text", tests, leaderboard },
  };
}

/** If items are withheld, nothing in the headline depends on them except through their rounded total. */
function formatHeadline(grade: Grade, items: FeedbackItem[], withheldItems: FeedbackItem[]): string {
  const { score, points, maxPoints, succeeded, attempts, isOverridden, penalty = 0 } = grade;
  if (score === null) {
    return attempts.some(({ receipt }) => isOutcomeInCategory("harness", receipt.outcome))
      ? "Not graded yet: some episodes could not be run."
      : "Not graded yet.";
  }
  const formatScore = (shownPoints: number, fraction: number): string =>
    `${Number((100 * fraction).toFixed(1))}% (${roundPoints(shownPoints)} of ${maxPoints} points).`;
  if (withheldItems.length === 0) {
    return `Score: ${formatScore(points, score)} ${succeeded} of ${
      formatCount(attempts.length, "scenario")
    } succeeded.`;
  }
  if (isOverridden) return `Score: ${formatScore(points, score)}`;
  const visibleItems = items.filter((item) => !withheldItems.includes(item));
  const shownPoints = sumPoints([...visibleItems, roundHiddenTotal(withheldItems)]).points * (1 - penalty);
  return `Score: about ${formatScore(shownPoints, shownPoints / maxPoints)}`;
}

/** Rounds to a multiple of 1, 2 or 5 times a power of ten. Only a complete total is shown as the maximum. */
function roundHiddenTotal(items: Points[]): Points {
  const { points, maxPoints } = sumPoints(items);
  if (points === maxPoints) return { points, maxPoints };
  const minStep = roundScore(maxPoints / MAX_HIDDEN_TOTAL_INTERVALS);
  const step = [1, 2, 5, 10].map((factor) => roundScore(factor * 10 ** Math.floor(Math.log10(minStep))))
    .find((candidate) => candidate >= minStep)!;
  const stepCount = Math.min(Math.round(points / step), Math.ceil(roundScore(maxPoints / step)) - 1);
  return { points: roundScore(stepCount * step), maxPoints };
}

function listItems({ attempts, checks, rubric }: Grade, run: StoredRun): FeedbackItem[] {
  let [hiddenScenarioCount, hiddenCheckCount] = [0, 0];
  const scenarioItems = attempts.map(({ scenario, receipt, criteria, points, maxPoints }): FeedbackItem => ({
    name: scenario.hidden ? `Hidden scenario ${++hiddenScenarioCount}` : scenario.name,
    hidden: scenario.hidden,
    isPassed: receipt.outcome === "success",
    outcome: receipt.outcome,
    detail: scenario.hidden ? "" : formatDetail(receipt, run),
    criteria: scenario.criteria || rubric?.criteria ? criteria : [],
    points,
    maxPoints,
  }));
  const checkItems = checks.map((checkScore): FeedbackItem => {
    const { check: { name, hidden }, passed, points, maxPoints } = checkScore;
    const { summary, details = [] } = describeCheck(checkScore);
    return {
      name: hidden ? `Hidden check ${++hiddenCheckCount}` : `Check ${name}`,
      hidden,
      isPassed: passed,
      outcome: passed ? "passed" : "failed",
      detail: hidden ? "" : [summary, ...details.map(([label, text]) => `${label}: ${text}`)].join("\n"),
      criteria: [],
      points,
      maxPoints,
    };
  });
  return [...scenarioItems, ...checkItems];
}

/** Returns one item for each criterion. The first one keeps the episode's details. */
function splitByCriterion(item: FeedbackItem): FeedbackItem[] {
  if (item.criteria.length === 0) return [item];
  return item.criteria.map((score, index) => ({
    ...item,
    name: `${item.name}: ${score.criterion.metric}`,
    isPassed: item.isPassed && score.points === score.maxPoints,
    detail: `${describeCriterion(score, item.isPassed, !item.hidden)}\n${index === 0 ? item.detail : ""}`,
    points: score.points,
    maxPoints: score.maxPoints,
  }));
}

function formatDetail({ reason, steps, simTime, log }: Receipt, run: StoredRun): string {
  const summary = steps > 0 ? `After ${simTime} s: ${reason}` : reason;
  if (log === undefined) return summary;
  const output = new TextDecoder().decode(run.readFile(log)).replaceAll("\r\n", "\n").trimEnd();
  const truncationNote = output.length > MAX_LOG_LENGTH ? ` (the last ${MAX_LOG_LENGTH} characters)` : "";
  return `${summary}\nIt printed${truncationNote}:\n${indentLines(output.slice(-MAX_LOG_LENGTH).toWellFormed())}`;
}

function indentLines(text: string): string {
  return text.replace(/^/gm, "    ");
}
