import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { unzipSync } from "fflate";
import { SaxesParser } from "saxes";
import { createColumnReader } from "../../../core/base/npy.ts";
import defineTraceCommand from "../../../core/commands/trace/cli.ts";
import writeDataset from "../../../core/commands/trace/dataset_worker.ts";
import showTrace from "../../../core/commands/trace/worker.ts";
import { createPluginSource, createSuite, TestDirectory } from "../../support/armlock.ts";
import { assertInvalidArguments } from "../../support/command_errors.ts";

Deno.test("trace", async (test) => {
  using directory = new TestDirectory({
    "suite.json": createSuite({}, { name: "off \x1b[2J", bias: { position: [0.05, 0] } }),
    "mine.ts": createPluginSource({ each: 'if (time === 0) { episode.record("first", 1); return [-9, -1]; }' }),
  });
  const { out, receipts, trace } = await directory.runPlugins("mine.ts", "pd", "--suite", "suite.json", "--jobs", "1");
  const receipt = receipts.find(({ plugin, scenario }) => plugin === "mine.ts" && scenario === "s1")!;
  const episodeArguments = [out, "--plugin", "mine", "--scenario", "s1"];

  await test.step("prints the first and last steps of the first failed episode", async () => {
    const { stdout, stderr } = await directory.runCommand("trace", out);
    assert.match(stderr, /Of 4 episodes/);
    assert.match(stdout, /^mine\.ts in off \\u001b\[2J: timeout after 1,200 steps/);
    assert.match(stdout, /observed\.position .*→ requested +→ applied +→ time +position .*→ error +accepted/);
    assert.match(stdout, /^1 +0\.0500 +0\.0000 +-9\.0000 +-8\.0000 +0\.005 .* no /m);
    assert.deepEqual(stdout.match(/^(\d+|…)/gm), ["1", "2", "3", "4", "…", "1197", "1198", "1199", "1200"]);
  });

  await test.step("--plot draws the selected steps as SVG, or as PNG", async () => {
    const { stderr } = await directory.runCommand("trace", out, "--steps", "201-400", "--plot", "plots/off.svg");
    assert.match(stderr, /Wrote 9 plots/);
    const texts: string[] = [];
    const parser = new SaxesParser();
    parser.on("text", (text) => texts.push(text));
    parser.write(directory.readFile("plots/off.svg")).close();
    for (const expected of ["two-link, scenario off \\u001b[2J", "mine.ts: timeout", "elbow angle [rad]", "1.8"]) {
      assert.ok(texts.includes(expected), expected);
    }
    assert.ok(!texts.includes("0.8"), "the time axis starts at 1 s");

    await directory.runCommand("trace", ...episodeArguments, "--plot", "s1.PNG");
    const png = Buffer.from(Deno.readFileSync(directory.resolvePath("s1.PNG")));
    assert.deepEqual([png.toString("latin1", 1, 4), png.readUInt32BE(16)], ["PNG", 2284]);
    const assertRefused = (file: string, message: RegExp) =>
      assertInvalidArguments(
        defineTraceCommand,
        [directory.resolvePath(out), "--plot", directory.resolvePath(file)],
        message,
      );
    await assertRefused("s1.PNG", /exists.*choose another --plot/);
    await assertRefused("s1.pdf", /use \.png or \.svg/);
  });

  await test.step("exports all steps or the selected steps at full precision", async () => {
    const readPosition = createColumnReader(trace(receipt), "position");
    await directory.runCommand("trace", ...episodeArguments, "--out", "new/all.csv");
    const [header, ...rows] = directory.readFile("new/all.csv").trim().split(/\r?\n/).map((line) => line.split(","));
    const getColumn = (name: string) => rows.map((row) => row[header.indexOf(name)]);
    assert.equal(rows.length, receipt.steps);
    assert.deepEqual(getColumn("position[1]").map(Number), rows.map((_, rowIndex) => readPosition(rowIndex)[1]));
    assert.deepEqual(getColumn("signal.first").slice(0, 2), ["1", ""]);

    const { stdout } = await directory.runCommand(
      "trace",
      ...episodeArguments,
      "--format",
      "jsonl",
      "--steps",
      "last, 2-3,3",
    );
    const lines = stdout.trim().split("\n").map((line) => JSON.parse(line));
    assert.deepEqual(lines.map(({ step }) => step), [2, 3, receipt.steps]);
    assert.deepEqual([lines[2].position, lines[2].accepted], [receipt.final.position, 1]);
  });

  await test.step("--all writes the matching episodes, with rewards that add up to each return", async () => {
    const { stderr } = await directory.runCommand("trace", out, "--all", "--plugin", "mine", "--out", "all.npz");
    assert.match(stderr, /Wrote [\d,]+ steps of 2 episodes/);
    const files = unzipSync(Deno.readFileSync(directory.resolvePath("all.npz")));
    const readBytes = (name: string) => files[`${name}.npy`].slice(files[`${name}.npy`].indexOf(0x0a, 12) + 1);
    const readFloats = (name: string) => [...new Float64Array(readBytes(name).buffer)];
    const { steps, metrics, final } = receipt;
    assert.deepEqual(readFloats("actions").slice(0, 2), [-8, -1]);
    assert.deepEqual(readFloats("goals").slice(2 * steps - 2, 2 * steps + 2), [0.1, -0.2, 0.2, -0.2]);
    assert.deepEqual(readFloats("observations/position").slice(2 * steps, 2 * steps + 2), [0.05, 0]);
    assert.deepEqual(readFloats("next_observations/position").slice(2 * steps - 2, 2 * steps), final.position);
    assert.ok(Math.abs(readFloats("rewards").slice(0, steps).reduce((a, b) => a + b) - metrics.return!) < 1e-9);
    const findFlags = (name: string) => [...readBytes(name)].flatMap((flag, index) => flag ? [index] : []);
    assert.deepEqual([findFlags("terminations"), findFlags("truncations")], [[steps - 1], [steps + 1199]]);
  });

  await test.step("--all refuses other file types, and a receipt that the actions do not give", async () => {
    const runDirectory = directory.resolvePath(out);
    await assertInvalidArguments(defineTraceCommand, [runDirectory, "--all"], /pass --out FILE\.npz/);
    await assertInvalidArguments(defineTraceCommand, [runDirectory, "--scene", "two-link"], /only with --all/);
    const text = directory.readFile(out, "episodes.jsonl");
    directory.writeFile(`${out}/episodes.jsonl`, text.replaceAll('"timeout"', '"success"'));
    await assert.rejects(writeDataset({ runDirectory, outputPath: directory.resolvePath("edited.npz") }), {
      status: 3,
      message: /Cannot compute the rewards of mine\.ts in off/,
    });
    directory.writeFile(`${out}/episodes.jsonl`, text);
  });

  await test.step("refuses a missing plugin or step, an unusable output path and an edited trace", async () => {
    const runDirectory = directory.resolvePath(out);
    const optionCases = [
      ["--steps", "0-3", /counted from 1/],
      ["--out", directory.resolvePath("suite.json"), /nothing is ever overwritten/],
      ["--out", directory.resolvePath("a.xlsx"), /Cannot infer the format of .*a\.xlsx/],
      ["--out", directory.resolvePath("exports/"), /needs the name of a file/],
    ] as const;
    for (const [option, value, message] of optionCases) {
      await assertInvalidArguments(defineTraceCommand, [runDirectory, option, value], message);
    }
    const assertRefused = (changes: object, message: RegExp) => {
      const input = { runDirectory, plugin: "mine", scenario: "s1", format: "table", ...changes } as const;
      assert.throws(() => showTrace(input), { status: 2, message });
    };
    assertRefused({ plugin: "pdd" }, /no plugin "pdd"\. Did you mean "pd"/);
    assertRefused({ steps: [[5000, 5000]] }, /no step 5000: this episode has \d+ steps/);
    const bytes = Deno.readFileSync(directory.resolvePath(out, receipt.trace.file));
    bytes[bytes.length - 20] ^= 1;
    directory.writeFile(`${out}/${receipt.trace.file}`, bytes);
    assertRefused({}, /does not have the hash in its receipt/);
  });
});
