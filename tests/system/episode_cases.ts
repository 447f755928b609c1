// Each plugin in tests/fixtures/episodes gets a wrong score, with no warning, if its episodes share any state.
import assert from "node:assert/strict";
import { cpSync } from "node:fs";
import { basename, join } from "node:path";
import { FIXTURES, TestDirectory } from "../support/armlock.ts";

const CASES_DIRECTORY = join(FIXTURES, "episodes");

/**
 * Asserts that each plugin of `expectedOutcomes` gets those outcome counts under `run` and `grade`, for `--jobs` 1 and 2,
 * with the receipts of `--process-per-episode`, which are returned. Only the outcomes of `clockDependentPlugin` are compared.
 */
export async function assertIndependentEpisodes(
  suiteFile: string,
  expectedOutcomes: Record<string, Record<string, number>>,
  clockDependentPlugin?: string,
) {
  using directory = new TestDirectory();
  const paths = Object.keys(expectedOutcomes).map((name) => directory.resolvePath("class", name));
  for (const path of paths) cpSync(join(CASES_DIRECTORY, basename(path)), path, { recursive: true });
  const commands = [
    ["run", ...paths, "--process-per-episode"],
    ...["1", "2"].flatMap((jobs) => [["run", ...paths, "--jobs", jobs], ["grade", "class", "--jobs", jobs]]),
  ];
  let expectedReceipts;
  for (const [index, command] of commands.entries()) {
    const options = ["--suite", join(CASES_DIRECTORY, suiteFile), "--secret", "s", "--out", `out-${index}`];
    const { code, stderr } = await directory.runCommand(...command, ...options);
    assert.equal(code, 0, stderr);
    const { receipts, record } = directory.openRun(`out-${index}`);
    const outcomes = Object.fromEntries(record.summary.map(({ plugin, outcomes }) => [plugin, outcomes]));
    assert.deepEqual(outcomes, expectedOutcomes, `${command}: ${JSON.stringify(outcomes)}`);
    const comparedReceipts = receipts.filter(({ plugin }) => plugin !== clockDependentPlugin);
    assert.deepEqual(comparedReceipts, expectedReceipts ??= comparedReceipts);
  }
  return expectedReceipts;
}
