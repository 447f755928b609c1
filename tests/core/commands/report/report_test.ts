import assert from "node:assert/strict";
import { cpSync } from "node:fs";
import { join } from "node:path";
import { sha256 } from "../../../../core/base/hash.ts";
import { createColumnReader } from "../../../../core/base/npy.ts";
import { type ReportInput, writeReport } from "../../../../core/commands/report/worker.ts";
import { createPluginSource, createSuite, ROOT, TestDirectory } from "../../../support/armlock.ts";
import { readPage } from "../../../support/report_page.ts";

const SECRET = "secret-of-this-suite";
const NOISE = { noise: { position: 0.003, velocity: 0.01 } };
const SUITE = { ...createSuite(NOISE, { ...NOISE, bias: { position: [0.1, 0] } }, NOISE), secret: SECRET };

/** Writes a report in this process, with an empty viewer bundle, and decodes it. */
async function writeAndReadReport(
  directory: TestDirectory,
  runNames: string[],
  { outputName = "page.html", ...overrides }: Partial<ReportInput> & { outputName?: string } = {},
) {
  const path = directory.resolvePath(outputName);
  const { warnings } = await writeReport({
    runs: runNames.map((name) => ({ name, directory: directory.resolvePath(name) })),
    output: { name: outputName, path, temporaryPath: `${path}.tmp` },
    maxBytes: 15e6,
    priority: { plugins: [], scenarios: [] },
    bundle: { script: "", style: "" },
    ...overrides,
  });
  return { warnings: warnings.join("\n"), ...readPage(path) };
}

const toJsonLines = (receipts: object[]) => receipts.map((receipt) => `${JSON.stringify(receipt)}\n`).join("");

Deno.test("report", async (test) => {
  using directory = new TestDirectory({
    "suite.json": SUITE,
    "verbose.js": createPluginSource({ start: `console.log("first" + "x".repeat(100_000) + "last")` }),
  });
  const baseRun = await directory.runPlugins("pd", "verbose.js", "--suite", "suite.json");
  const copyRun = (name: string, recordOverrides: object = {}) => {
    cpSync(directory.resolvePath(baseRun.out), directory.resolvePath(name), { recursive: true });
    directory.writeFile(`${name}/run.json`, { ...baseRun.record, ...recordOverrides });
    return name;
  };
  const copyRunWithScenarios = (name: string, scenarios: object[]) => {
    const countAndHash = { count: scenarios.length, sha256: sha256(JSON.stringify(scenarios)) };
    copyRun(name, { scenarios: { ...baseRun.record.scenarios, ...countAndHash } });
    directory.writeFile(`${name}/scenarios.json`, scenarios);
    return name;
  };
  async function runReportCommand(...args: string[]) {
    const result = await directory.runCommand("report", ...args, "--out", "pages/a page.html");
    assert.equal(result.code, 0, result.stderr);
    return { ...result, ...readPage(directory.resolvePath("pages/a page.html")) };
  }

  await test.step("the command that run prints writes a page with every receipt and trace, and no secret", async () => {
    const { code, stderr } = await directory.runCommand(...baseRun.stdout.match(/armlock (report \S+)/)![1].split(" "));
    assert.deepEqual([code, stderr], [0, ""]);
    const { html, groups, attempts, readEpisode } = readPage(directory.resolvePath(baseRun.out, "report.html"));
    Deno.removeSync(directory.resolvePath(baseRun.out, "report.html"));
    assert.deepEqual(attempts.map(({ receipt }) => receipt), baseRun.receipts);
    for (const attempt of attempts) {
      const readError = createColumnReader(baseRun.trace(attempt.receipt), "error");
      const expected = Float32Array.from({ length: attempt.receipt.steps }, (_, row) => readError(row)[0]);
      assert.deepEqual(readEpisode(attempt).arrays.at(-3), expected);
    }
    assert.match(readEpisode(attempts[3]).value.log!, /^firstx+\n\[… 60010 more characters in logs\/.*\nx+last\n$/);
    for (const text of [SECRET, directory.path]) assert.ok(!(html + JSON.stringify(groups)).includes(text));
  });

  await test.step("runs are grouped by their conditions, and controllers of one name get distinct labels", async () => {
    const tunedRun = await directory.runPlugins("pd", "--suite", "suite.json", "--param", "kp=5");
    const copies = [
      copyRun("rerun"),
      copyRun("budget", { settings: { ...baseRun.record.settings, cpuLimit: 1 } }),
      copyRun("disk", { settings: { ...baseRun.record.settings, diskLimit: 1 } }),
      copyRun("secret", { secret: "another" }),
      copyRunWithScenarios("suite", JSON.parse(directory.readFile(baseRun.out, "scenarios.json")).reverse()),
      copyRun("scene", { scene: { ...baseRun.record.scene, sha256: "0" } }),
    ];
    const runNames = [baseRun.out, `./${baseRun.out}/`, ...copies, tunedRun.out];
    const { groups, warnings } = await writeAndReadReport(directory, runNames);
    assert.deepEqual(groups.map(({ runs }) => runs.map(({ name }) => name).join()), [
      "run-0,rerun,run-1",
      ...copies.slice(1),
    ]);
    assert.deepEqual(groups[0].controllers.map(({ label }) => label), [
      "pd (run-0)",
      "verbose.js (run-0)",
      "pd (rerun)",
      "verbose.js (rerun)",
      "pd (run-1)",
    ]);
    assert.match(warnings, /6 sets of conditions/);
    const { groups: [{ controllers }] } = await writeAndReadReport(directory, [baseRun.out, tunedRun.out]);
    assert.deepEqual(controllers.map(({ label }) => label), ["pd (kp=8)", "verbose.js", "pd (kp=5)"]);
  });

  await test.step("shards are merged, and an unfinished run opens", async () => {
    const runShard = (shard: string) => directory.runPlugins("pd", "--suite", "suite.json", "--shard", shard);
    const [first, second] = [await runShard("1/2"), await runShard("2/2")];
    directory.writeFile(`${first.out}/run.json`, { ...first.record, complete: false });
    directory.writeFile(`${first.out}/episodes.jsonl`, toJsonLines(first.receipts).slice(0, -20));
    const { groups: [{ controllers, runs }], warnings } = await writeAndReadReport(directory, [first.out, second.out]);
    assert.match(warnings, /no receipt: 1\./);
    const runIndices = controllers.map(({ attempts }) => attempts.map((attempt) => attempt?.runIndex));
    assert.deepEqual(runIndices, [[0, 1, undefined]]);
    assert.deepEqual(runs.map(({ isComplete }) => isComplete), [false, true]);
  });

  await test.step("a file that is missing, altered or outside the run is reported and omitted", async () => {
    const receipts = structuredClone(baseRun.receipts);
    copyRun("damaged");
    const resolveRunFile = (file: string) => directory.resolvePath("damaged", file);
    directory.writeFile("private.txt", "private");
    Deno.removeSync(resolveRunFile(receipts[0].trace.file));
    Deno.copyFileSync(resolveRunFile(receipts[2].trace.file), resolveRunFile(receipts[1].trace.file));
    receipts[2].log = "../private.txt";
    directory.writeFile("damaged/forged.json", {
      model: "m",
      contract: "strict",
      entries: [],
      spent: { requests: 0, tokens: 0, seconds: 0 },
    });
    receipts[5].transcript = { file: "forged.json", sha256: "0", promptSha256: "0", tokens: 0 };
    Deno.removeSync(resolveRunFile(receipts[3].log!));
    Deno.symlinkSync(directory.resolvePath("private.txt"), resolveRunFile(receipts[3].log!));
    directory.writeFile("damaged/episodes.jsonl", toJsonLines(receipts));
    const { attempts, readEpisode, stderr } = await runReportCommand("damaged");
    const actual = attempts.map(readEpisode)
      .map(({ value: { errors, log }, arrays }) => [errors.length, arrays.length > 0, log !== undefined]);
    assert.deepEqual(actual, [
      [1, false, false],
      [1, false, false],
      [1, true, false],
      [1, true, false],
      [0, true, true],
      [1, true, true],
    ]);
    assert.match(stderr, /^Files that cannot be shown: 5\./);
  });

  await test.step("bad input has exit status 2 and a message, and no file is overwritten or left behind", async () => {
    const duplicateReceipts = [baseRun.receipts[0], baseRun.receipts[0]];
    directory.writeFile(`${copyRun("duplicate")}/episodes.jsonl`, toJsonLines(duplicateReceipts));
    directory.writeFile(`${copyRun("altered")}/scenarios.json`, [{ name: "s9" }]);
    copyRunWithScenarios("no-goal", [{ name: "s1", start: "home" }]);
    copyRun("empty", { plugins: [] });
    const countEntries = () => [...Deno.readDirSync(directory.path)].length;
    const initialEntryCount = countEntries();
    for (
      const [args, message] of [
        [["nonexistent"], /nonexistent is not a run directory/],
        [[baseRun.out, "--out", "suite.json"], /suite.json exists and is not a report/],
        [[baseRun.out, "--out", "suite.json/page.html"], /Cannot create the directory/],
      ] as const
    ) {
      const { code, stderr } = await directory.runCommand("report", ...args);
      assert.match(stderr, message);
      assert.equal(code, 2);
    }
    const assertInputError = (runNames: string[], message: RegExp, overrides = {}) =>
      assert.rejects(
        writeAndReadReport(directory, runNames, { outputName: "new.html", ...overrides }),
        { message, status: 2 },
      );
    await assertInputError([baseRun.out], /pages exists and is not a report/, { outputName: "pages" });
    const priority = { plugins: [], scenarios: ["s9"] };
    await assertInputError([baseRun.out], /No run has the scenario "s9"/, { priority });
    await assertInputError(["duplicate"], /plugin "pd", scenario "s1" is a duplicate/);
    await assertInputError([baseRun.out, "altered"], /altered is damaged: scenarios.json/);
    await assertInputError(["no-goal"], /The scenario s1 of .* is damaged/);
    await assertInputError(["empty"], /empty is damaged: it has no plugin/);
    assert.deepEqual(JSON.parse(directory.readFile("suite.json")), SUITE);
    assert.equal(countEntries(), initialEntryCount);
  });

  await test.step("4,000 episodes fit in 15 MB, with every receipt, and failures' motion first", async () => {
    // Real receipts are repeated under 2,000 names. Their low digits are randomized, so that they compress no better.
    const scenarios = JSON.parse(directory.readFile(baseRun.out, "scenarios.json"));
    const randomizeDigits = <T>(value: T, salt: string): T =>
      JSON.parse(
        JSON.stringify(value).replace(/(\.\d{3})\d{8,}/g, (match, prefix) =>
          prefix + BigInt(`0x${sha256(salt, match).slice(0, 11)}`)),
      );
    const names = Array.from({ length: 2000 }, (_, i) => `n${i}`);
    copyRunWithScenarios("large", names.map((name, i) => ({ ...scenarios[i % 3], name })));
    const receipts = [0, 3].flatMap((offset) =>
      names.map((scenario, i) => ({ ...randomizeDigits(baseRun.receipts[offset + i % 3], scenario), scenario }))
    );
    receipts[3997].outcome = "collision";
    directory.writeFile("large/episodes.jsonl", toJsonLines(receipts));
    const { html, attempts, stdout } = await runReportCommand("large", "--plugin", "pd", "--scenario", "n1998");
    assert.ok(html.length > 14e6 && Deno.statSync(directory.resolvePath("pages/a page.html")).size <= 15e6);
    assert.equal(attempts.length, 4000);
    const embedded = attempts.filter(({ chunkIndex }) => chunkIndex !== undefined).map(({ receipt }) => receipt);
    assert.match(stdout, new RegExp(`Receipts: 4000. With motion: ${embedded.length}, failures first`));
    assert.deepEqual(
      embedded.filter(({ outcome }) => outcome !== "timeout").map(({ plugin, scenario }) => `${plugin} ${scenario}`),
      // These are the success paired with the rare failure, the requested episode, and the rare failure.
      ["pd n1997", "pd n1998", "verbose.js n1997"],
    );
  });
});

Deno.test("report never executes a custom task", async () => {
  using directory = new TestDirectory();
  const scene = join(ROOT, "examples/moving_target");
  const { out } = await directory.runPlugins(join(scene, "follow.ts"), "--scene", scene);
  directory.writeFile(`${out}/scene/task.ts.txt`, `throw new Error("The task was executed");`);
  const { groups, warnings } = await writeAndReadReport(directory, [out]);
  assert.equal(warnings, "");
  assert.deepEqual(groups[0].scenarios[0].goal, { dwell: 3 });
});
