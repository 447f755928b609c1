import * as v from "valibot";
import { readCheckResults, readRubric } from "../records/stored_rubric.ts";
import type { StoredRun } from "../records/stored_run.ts";
import { PendingEpisodes } from "../records/pending_episodes.ts";
import type { Rubric } from "../schema/rubric_schema.ts";
import { computeScorecard, type ScenarioScore, type Scorecard } from "./score_rubric.ts";

export const DIAGNOSES_FILE = "diagnoses.json";

export interface Grade extends Scorecard {
  submission: string;
  /** Present if the run has criteria, checks or a leaderboard. */
  rubric?: Rubric;
  /** Whether an adjustment has replaced the points, so that they do not depend on hidden items. */
  isOverridden?: boolean;
  /** The fraction that an adjustment has deducted from `points` and `score`. */
  penalty?: number;
  /** Lines that the feedback shows below the score. */
  notes?: string[];
  /** An error that was reproduced without any hidden scenario, and that the student may therefore read. */
  diagnosis?: string;
}

export function readDiagnoses(run: StoredRun): [submission: string, text: string][] {
  return run.hasFile(DIAGNOSES_FILE) ? run.readJson(DIAGNOSES_FILE, v.array(v.tuple([v.string(), v.string()]))) : [];
}

/** Yields each submission's grade as soon as its last receipt has been read, so that few receipts are in memory. */
export function* iterateGrades(run: StoredRun): Generator<Grade> {
  const scenarios = run.readScenarios();
  const pendingEpisodes = new PendingEpisodes(run.record, scenarios);
  const diagnoses = new Map(readDiagnoses(run));
  const rubric = readRubric(run);
  const incompleteGrades = new Map<
    string,
    { attempts: Pick<ScenarioScore, "scenario" | "receipt">[]; receiptCount: number }
  >();
  for (const receipt of run.readReceipts()) {
    const index = pendingEpisodes.markCompleted(receipt);
    if (index === undefined) continue;
    const submission = receipt.plugin;
    const partialGrade = incompleteGrades.get(submission) ?? { attempts: [], receiptCount: 0 };
    incompleteGrades.set(submission, partialGrade);
    partialGrade.attempts[index] = { scenario: scenarios[index], receipt };
    if (++partialGrade.receiptCount < scenarios.length) continue;
    incompleteGrades.delete(submission);
    const checkResults = rubric?.checks.length ? readCheckResults(run, submission) : [];
    const scorecard = computeScorecard(partialGrade.attempts, rubric, checkResults);
    yield { submission, ...scorecard, rubric, diagnosis: diagnoses.get(submission) };
  }
}
