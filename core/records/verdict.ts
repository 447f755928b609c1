// Names the best of several plugins or variants. The terminal, `--json` and the report all use it.
import { formatCount } from "../base/format.ts";
import type { Verdict } from "../schema/receipt.ts";
import { formatPValue } from "./metric_listing.ts";
import { type AttemptOutcome, groupScoredPairs, testSuccess } from "./repeats.ts";

/** With fewer scenarios that differ, no result of the sign test is significant. */
const MIN_DIFFERING_SCENARIOS = 6;

/**
 * The winner is the candidate that succeeds significantly more often than each other one. All of those tests must pass,
 * so they need no correction for multiple comparisons.
 * @param candidates At least two. `attempts` is indexed alike in all, and is undefined where there was no attempt.
 */
export function findVerdict(candidates: { name: string; attempts: (AttemptOutcome | undefined)[] }[]): Verdict {
  const countSuccesses = ({ attempts }: typeof candidates[0]): number =>
    attempts.filter((attempt) => attempt?.outcome === "success").length;
  const [leader, ...rivals] = candidates.toSorted((a, b) => countSuccesses(b) - countSuccesses(a));
  const tests = rivals.map(({ name, attempts }) => {
    const groups = groupScoredPairs(leader.attempts.map((attempt, index) => [attempt, attempts[index]]));
    return { name, scenarioCount: groups.length, ...testSuccess(groups) };
  });
  const { name, scenarioCount, winCounts: [wins, losses], pValue, winner } = tests.find(({ winner }) => winner !== 0) ??
    tests.reduce((closest, test) => test.pValue > closest.pValue ? test : closest);
  const evidence = `${wins} to ${losses} in ${formatCount(scenarioCount, "scenario")} (sign test, ${
    formatPValue(pValue)
  })`;
  if (winner === 0) {
    const rivalText = rivals.length > 1 ? `each of the other ${rivals.length}. Against the closest, ${name}` : name;
    return {
      winner: leader.name,
      reason: `Winner: ${leader.name} succeeds more often than ${rivalText}: ${evidence}.`,
    };
  }
  const cause = scenarioCount === 0
    ? `${leader.name} and ${name} have no scored scenario in common`
    : countSuccesses(leader) === 0
    ? "no attempt succeeded"
    : `${leader.name} against ${name} is ${evidence}` +
      (wins + losses < MIN_DIFFERING_SCENARIOS
        ? `, and a winner needs at least ${MIN_DIFFERING_SCENARIOS} scenarios that differ`
        : "");
  return { winner: null, reason: `No winner: ${cause}.` };
}
