import assert from "node:assert/strict";
import * as fc from "fast-check";
import { SaxesParser } from "saxes";
import { abbreviateNames } from "../../../core/viewer/browser/ui/abbreviate_names.ts";
import { computeTicks, wrapText } from "../../../core/viewer/figure/axes.ts";
import { formatSvg } from "../../../core/viewer/figure/figure.ts";
import {
  computeAxisPositions,
  createCurveFigure,
  createHeatMapFigure,
} from "../../../core/viewer/figure/sweep_figure.ts";

const OPTIONS = { seed: 1, numRuns: 200 };
const KP = { key: "kp", values: ["8", "2", "4"] };
const MODE = { key: "mode", values: ["on", "off"] };

function createPoint(plugin: string, overrides: Record<string, string>, mean?: number) {
  const estimate = mean === undefined ? undefined : { count: 5, mean, low: mean - 1, high: mean + 1 };
  return { controllerIndex: 0, label: [plugin, ...Object.values(overrides)].join(" "), plugin, overrides, estimate };
}

Deno.test("any text gives well-formed SVG, and adds no element", () => {
  const texts = fc.oneof(fc.string({ unit: "binary" }), fc.constantFrom("</text><script>", "\ud800\uffff\0&"));
  fc.assert(
    fc.property(texts, (text) => {
      const tags: string[] = [];
      const parser = new SaxesParser();
      parser.on("opentag", ({ name }) => tags.push(name));
      parser.write(formatSvg({ width: 9, height: 9, shapes: [{ text, x: 0, y: 0 }] })).close();
      assert.deepEqual(tags, ["svg", "path", "text"]);
    }),
    OPTIONS,
  );
});

Deno.test("ticks lie in their interval, and wrapping loses no character", () => {
  fc.assert(
    fc.property(
      fc.integer({ min: -999, max: 999 }),
      fc.integer({ min: 1, max: 999 }),
      fc.integer({ min: -9, max: 9 }),
      (start, length, exponent) => {
        const [low, high] = [start, start + length].map((value) => value * 10 ** exponent);
        const ticks = computeTicks([low, high], 6);
        const tolerance = 1e-6 * (high - low);
        assert.ok(ticks.length >= 2 && ticks.length <= 7);
        assert.ok(ticks.every((tick) => tick >= low - tolerance && tick <= high + tolerance));
      },
    ),
    OPTIONS,
  );
  fc.assert(
    fc.property(fc.string({ maxLength: 80, size: "max" }), (text) => {
      assert.equal(wrapText(text, 60).join("").replaceAll(" ", ""), text.replaceAll(" ", ""));
    }),
    OPTIONS,
  );
});

Deno.test("a sweep's axis is logarithmic only for numbers that this separates better", () => {
  const valueLists = [["1", "10", "100"], ["1", "2", "3"], ["0", "1", "100"], ["1", "2"], ["a", "1", "100"]];
  const results = valueLists.map((values) => computeAxisPositions(values).isLogarithmic);
  assert.deepEqual(results, [true, false, false, false, false]);
});

Deno.test("a curve is ordered by value, has a gap for a missing mean, and is flat for a plugin without the key", () => {
  const points = [
    ...[["8", 30], ["2", 10], ["4", 20]].map(([kp, mean]) => createPoint("pd", { kp }, mean)),
    ...[["8", 10], ["2", 10], ["4", undefined]].map(([kp, mean]) => createPoint("mine", { kp }, mean)),
    createPoint("baseline", {}, 20),
  ];
  const { shapes } = createCurveFigure({ title: "effort", unit: "", points }, KP, 600);
  const [pd, mine, baseline] = shapes.filter(({ lineWidth, path }) => lineWidth === 2 && !path.includes("h"))
    .map(({ path }) =>
      [...path.matchAll(/([ML])[\d.]+ ([\d.]+)/g)].map(([, command, y]) => ({ command, y: Number(y) }))
    );
  assert.ok(pd[0].y > pd[1].y && pd[1].y > pd[2].y);
  assert.deepEqual(mine.map(({ command }) => command), ["M", "M"]);
  assert.deepEqual(baseline.map(({ y }) => y), Array(3).fill(pd[1].y));
});

Deno.test("a heat map has a cell for each pair of values, and is darker for a higher mean", () => {
  const points = MODE.values.flatMap((mode) =>
    KP.values.map((kp) => createPoint("pd", { kp, mode }, mode === "on" ? Number(kp) : undefined))
  );
  const { shapes } = createHeatMapFigure({ title: "time", unit: "s", points }, [KP, MODE], 600);
  const cells = shapes.filter(({ link }) => link);
  assert.deepEqual(cells.map(({ link }) => link.tooltip), [
    ...["2", "4", "8"].map((kp) => `pd ${kp} off: no value`),
    ...[2, 4, 8].map((kp) => `pd ${kp} on: ${kp} s (${kp - 1} to ${kp + 1})`),
  ]);
  assert.ok(cells[3].opacity < cells[4].opacity && cells[4].opacity < cells[5].opacity);
});

Deno.test("abbreviated names stay distinct, wherever they differ", () => {
  const [prefix, suffix] = ["homework-one-submission-of-", "-final-version-controller.py"];
  assert.deepEqual(abbreviateNames([`${prefix}ann${suffix}`, `${prefix}bo${suffix}`, "pd"], 24), [
    "homework…-of-ann-final-v…",
    "homework…-of-bo-final-ve…",
    "pd",
  ]);
  const names = fc.uniqueArray(fc.stringMatching(/^a{0,30}[ab]{0,3}a{0,30}$/), { maxLength: 8 });
  fc.assert(
    fc.property(names, (names) => {
      assert.equal(new Set(abbreviateNames(names, 12)).size, names.length);
    }),
    OPTIONS,
  );
});
