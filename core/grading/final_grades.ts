// Applies to each grade what only the instructor can decide: it withholds a doubtful score, and applies adjustments.
import { formatPathList } from "../plugins/find_entry.ts";
import { isMissingPackageError } from "../records/python_environment.ts";
import type { StoredRun } from "../records/stored_run.ts";
import type { Adjustment, SubmissionRecord } from "../schema/grading_record.ts";
import type { RunRecord } from "../schema/run_record.ts";
import { type Grade, iterateGrades } from "./grades.ts";

/** The errors of code that treats a list as an array. `a + b` and `2 * a` raise nothing, but give a longer action. */
const ARRAY_ERROR = /\b(TypeError|AttributeError|ValueError|IndexError)\b/;

export interface FinalGrade extends Grade {
  /** Absent in a run that was recorded without `grading`. */
  submissionRecord?: SubmissionRecord;
  /** Why the score is withheld. It may quote a hidden scenario, so students do not see it. */
  question?: string;
}

export function* iterateFinalGrades(run: StoredRun): Generator<FinalGrade> {
  const { grading, plugins, pythonEnvironment } = run.record;
  const submissionRecords = new Map(grading?.submissions.map((submission) => [submission.name, submission]));
  const languages = new Map(plugins.map(({ name, language }) => [name, language]));
  for (const grade of iterateGrades(run)) {
    const submissionRecord = submissionRecords.get(grade.submission);
    if (!submissionRecord) {
      yield grade;
      continue;
    }
    const { entry, alternatives = [], adjustment = {} } = submissionRecord;
    const finalGrade: FinalGrade = { ...grade, submissionRecord, notes: entry ? [`File that ran: ${entry}`] : [] };
    // Neither doubt matters to a submission that has full marks.
    if (grade.score !== null && grade.score < 1 && (adjustment.score ?? adjustment.points) === undefined) {
      const packageQuestion = languages.get(grade.submission) === "python" &&
        findPackageQuestion(grade, pythonEnvironment);
      if (packageQuestion) {
        finalGrade.question = packageQuestion;
        finalGrade.notes!.push("It may need a Python package that is not installed. The instructor will decide.");
      } else if (alternatives.length > 0) {
        finalGrade.question = `Which file is the work: ${formatPathList([entry!, ...alternatives])}? ` +
          `The first one earns ${formatPercent(grade.score)}`;
        finalGrade.notes!.push(`The work may also be in ${formatPathList(alternatives)}. The instructor will decide.`);
      }
      if (finalGrade.question) finalGrade.score = null;
    }
    yield applyAdjustment(finalGrade, adjustment);
  }
}

/** Describes an adjustment for grades.csv and for the student. */
export function formatAdjustment({ score, points, penalty, note }: Adjustment = {}): string {
  return [
    score !== undefined && `score set to ${formatPercent(score)}`,
    points !== undefined && `points set to ${points}`,
    penalty && `penalty of ${formatPercent(penalty)}`,
    note,
  ].filter(Boolean).join("; ");
}

/** A suite that declares its packages has told the students what they may import, so their failures are their own. */
function findPackageQuestion(
  { attempts, checks }: Grade,
  environment: RunRecord["pythonEnvironment"],
): string | undefined {
  if (environment?.declaredPackages) return;
  const receipts = attempts.map(({ receipt }) => receipt);
  const errors = [...receipts.map(({ reason }) => reason), ...checks.map(({ result }) => JSON.stringify(result))];
  const packageError = errors.find(isMissingPackageError);
  if (packageError) {
    return `It needs a package that is not installed (${
      /No module named '[^']*'/.exec(packageError) ?? "ImportError"
    })`;
  }
  const hasArrayError = receipts.some(({ outcome }) => outcome === "invalid-action") ||
    errors.some((text) => ARRAY_ERROR.test(text));
  if (environment?.hasNumpy === false && hasArrayError) {
    return "It may have failed because NumPy is not installed, so that observations are lists and not arrays";
  }
}

function applyAdjustment(grade: FinalGrade, adjustment: Adjustment): FinalGrade {
  const description = formatAdjustment(adjustment);
  if (!description) return grade;
  const { maxPoints } = grade;
  const overriddenPoints = adjustment.score === undefined ? adjustment.points : adjustment.score * maxPoints;
  const notes = [...grade.notes!, `Adjusted by the instructor: ${description}`];
  const isOverridden = overriddenPoints !== undefined;
  if (!isOverridden && grade.score === null) return { ...grade, notes };
  const { penalty = 0 } = adjustment;
  const points = (overriddenPoints ?? grade.points) * (1 - penalty);
  const [roundedPoints, score] = [points, points / maxPoints].map((value) => Number(value.toPrecision(12)));
  return { ...grade, notes, points: roundedPoints, score, isOverridden, penalty };
}

function formatPercent(fraction: number): string {
  return `${Number((100 * fraction).toFixed(2))}%`;
}
