// Navigation, input and layout of a report, and the files that it saves.
import assert from "node:assert/strict";
import { Buffer } from "node:buffer";
import { pathToFileURL } from "node:url";
import { parse } from "csv-parse/sync";
import { createPluginSource, createSuite, TestDirectory } from "../support/armlock.ts";
import {
  countPixels,
  findClippedTexts,
  getPixelCounts,
  getTexts,
  launchBrowser,
  openPage,
  saveFile,
  selectOption,
  waitForRender,
} from "../support/browser.ts";
import { writeReport } from "../support/report_page.ts";

const NAME_PREFIX = "introduction-to-robotics-homework-one-submission-of-";
const LONG_REASON = "The inverse kinematics solver did not converge within its iteration limit, so the plugin stopped";
const PHONE = { width: 390, height: 800 };

Deno.test("links, the camera, shortcuts and saved files of a report", async (test) => {
  using directory = new TestDirectory({
    "suite.json": createSuite({}, { start: [2.4, 0], goal: { joints: [2.3, -0.2] } }, {}),
    "quits.js": createPluginSource({ each: "if (goal.joints[0] === 0.3 && time > 0.02) episode.giveUp('no');" }),
  });
  const pdRun = await directory.runPlugins("pd", "--suite", "suite.json");
  const quitsRun = await directory.runPlugins("quits.js", "--suite", "suite.json");
  const path = await writeReport(directory, pdRun.out, quitsRun.out);
  await using browser = await launchBrowser();

  await openPage(browser, path, async (page) => {
    const getCurrentTime = async () => parseFloat((await getTexts(page, ".current-time"))[0]);
    const getReplayTop = async () => (await page.locator("#replay").boundingBox())!.y;
    const clickButton = (name: string) => page.getByRole("button", { name, exact: true }).click();
    const viewport = page.locator(".viewport").first();

    await test.step("the comparison opens a scenario that differs, with the card of the side that failed", async () => {
      await selectOption(page, "Scenario", 0);
      assert.match((await getTexts(page, ".differences tbody tr"))[0], /^s3 ✓ success in .* ✕ gave-up at /);
      await page.locator(".differences .link").first().click();
      await waitForRender(page);
      assert.match((await getTexts(page, '[aria-label="Scenario"] :checked'))[0], /^s3/);
      assert.match((await getTexts(page, ".inspector:visible")).join("|"), /^✕ gave-up[^|]*$/);
    });

    await test.step("an episode's cell shows its own controller's card, and a tab shows the other", async () => {
      for (const side of [0, 1]) {
        await page.locator(".outcome-matrix tbody tr").nth(side).getByRole("button").last().click();
        await waitForRender(page);
        assert.match((await getTexts(page, ".inspector:visible"))[0], [/^✓ success/, /^✕ gave-up/][side]);
      }
      await page.locator(".inspector-tabs button").first().click();
      assert.match((await getTexts(page, ".inspector:visible"))[0], /^✓ success/);
    });

    await test.step("a link opens at the replay, and shows the same controllers in a reordered report", async () => {
      const { hash } = new URL(page.url());
      assert.equal(hash, "#scene=two-link&scenario=s3&a=pd&b=quits.js");
      await page.goto("about:blank");
      await writeReport(directory, quitsRun.out, pdRun.out);
      await page.goto(pathToFileURL(path).href + hash);
      await waitForRender(page);
      assert.deepEqual(await getTexts(page, ".viewport .title"), ["A pd", "B quits.js"]);
      assert.ok(Math.abs(await getReplayTop()) < 2);
      await page.evaluate(() => location.hash = "scenario=s1&a=pd&b=removed");
      await page.getByText('The link names the controller "removed", which this page does not have').waitFor();
      await waitForRender(page);
      assert.deepEqual(await getTexts(page, ".viewport .title"), ["A pd"]);
    });

    await test.step("the camera frames each scenario after a click or a drag, and its zoom is bounded", async () => {
      await selectOption(page, "Scenario", 1);
      const framedPixels = await getPixelCounts(page);
      await selectOption(page, "Scenario", 0);
      await viewport.click();
      await selectOption(page, "Scenario", 1);
      assert.deepEqual(await getPixelCounts(page), framedPixels);

      await selectOption(page, "Scenario", 0);
      await viewport.dragTo(viewport, { sourcePosition: { x: 90, y: 90 }, targetPosition: { x: 110, y: 90 } });
      await selectOption(page, "Scenario", 1);
      const rotatedPixels = await getPixelCounts(page);
      assert.notEqual(rotatedPixels.checksum, framedPixels.checksum);
      assert.ok(rotatedPixels.green > framedPixels.green / 2, "the goal is in view");

      await viewport.click();
      await page.mouse.wheel(0, 20_000);
      const { green } = await getPixelCounts(page);
      assert.ok(green > framedPixels.green / 40 && green < framedPixels.green / 2, `the goal has ${green} pixels`);
      await clickButton("Reset view");
      assert.deepEqual(await getPixelCounts(page), framedPixels);

      // A touch that the browser turns into a scroll of the page ends with this event.
      await viewport.hover();
      await page.mouse.down();
      await page.mouse.move(100, 200);
      await page.locator(".viewports").dispatchEvent("pointercancel", { pointerId: 1 });
      await page.mouse.up();
      assert.deepEqual(await getPixelCounts(page), framedPixels);
    });

    await test.step("the shortcuts work while a button or a list has the focus", async () => {
      for (
        const selector of [
          '[aria-label="Scenario"]',
          '[aria-label="Speed"]',
          '[aria-label="Step back"]',
          ".replay summary",
        ]
      ) {
        await page.locator(selector).first().focus();
        for (const key of ["Home", "ArrowRight", "ArrowRight"]) await page.keyboard.press(key);
        assert.equal(await getCurrentTime(), 0.01, selector);
      }
      assert.match((await getTexts(page, '[aria-label="Scenario"] :checked'))[0], /^s2/);
      await page.getByRole("button", { name: "Step back" }).press("Space");
      await page.locator(".viewport.terminated").waitFor();
    });

    await test.step("a drag past the left edge of a zoomed plot stops at that edge", async () => {
      await page.getByRole("slider").fill("151");
      for (let i = 0; i < 3; i++) await clickButton("Zoom in on the current time");
      const plot = page.locator(".u-over").first();
      await plot.hover();
      const { x, y } = (await plot.boundingBox())!;
      await page.mouse.down();
      await page.mouse.move(x - 10, y + 20);
      const edgeTime = await getCurrentTime();
      await page.mouse.move(x - 40, y + 20, { steps: 4 });
      await page.mouse.up();
      assert.ok(edgeTime > 0 && edgeTime < 0.755);
      assert.equal(await getCurrentTime(), edgeTime);
    });

    await test.step("a change of theme redraws the plots, and keeps the time and the filter", async () => {
      await page.getByRole("searchbox").fill("gave-up");
      const time = await getCurrentTime();
      const readPlot = () => page.locator(".plot canvas").first().evaluate((canvas) => canvas.toDataURL());
      const lightPlot = await readPlot();
      await page.emulateMedia({ colorScheme: "dark" });
      await page.waitForFunction((url) => document.querySelector(".plot canvas").toDataURL() !== url, lightPlot);
      assert.equal(await getCurrentTime(), time);
      assert.equal(await page.getByRole("searchbox").inputValue(), "gave-up");
      assert.equal(await page.locator("#episodes tbody tr").count(), 1);
    });

    await test.step("a plot is saved as SVG, and all plots as PNG", async () => {
      const svg = await saveFile(page, "Save elbow speed as SVG");
      assert.equal(svg.name, "two-link-s2-elbow-speed.svg");
      assert.match(new TextDecoder().decode(svg.bytes), /^<svg .*>pd: success<.*>elbow speed \[rad\/s\]</s);
      const png = await saveFile(page, "Save all plots as PNG");
      assert.equal(png.name, "two-link-s2-all-plots.png");
      assert.ok((await countPixels(page, png.bytes)).blue > 5000, "the lines are drawn");
    });

    await test.step("a replay is saved as a video that plays, at the selected speed", async () => {
      await selectOption(page, "Speed", 5);
      const { name, bytes } = await saveFile(page, "Save video");
      assert.match(name, /^two-link-s2-pd\.(mp4|webm)$/);
      await using playerPage = await browser.newPage();
      const { duration, frames } = await playerPage.evaluate(async (base64) => {
        const video = document.createElement("video");
        video.src = URL.createObjectURL(new Blob([Uint8Array.fromBase64(base64)]));
        await new Promise((onloadeddata, onerror) => Object.assign(video, { onloadeddata, onerror }));
        const frames = [];
        for (const currentTime of [0.01, video.duration - 0.1]) {
          await new Promise((onseeked) => Object.assign(video, { onseeked, currentTime }));
          const canvas = Object.assign(document.createElement("canvas"), { width: 960, height: 540 });
          canvas.getContext("2d").drawImage(video, 0, 0);
          frames.push(canvas.toDataURL().split(",")[1]);
        }
        return { duration: video.duration, frames };
      }, Buffer.from(bytes).toString("base64"));
      const { simTime } = pdRun.receipts.find(({ scenario }) => scenario === "s2")!;
      assert.ok(Math.abs(duration - simTime / 4 - 1) < 0.1, `the video lasts ${duration} s`);
      const [first, last] = await Promise.all(frames.map((frame) => countPixels(page, Buffer.from(frame, "base64"))));
      assert.ok(first.green > 500 && last.blue > first.blue + 50, "the goal is rendered, and the tool's path grows");
    });
  }, { width: 800, height: 700 });
});

Deno.test("a class report explains each low score, and cuts off nothing on a phone", async () => {
  using directory = new TestDirectory({
    "suite.json": {
      ...createSuite({}, {}),
      criteria: [{ metric: "success" }, { metric: "timeToSuccess", full: 0, zero: 0.1 }],
    },
    [`class/${NAME_PREFIX}ann.js`]: createPluginSource({ each: "return [-9876.5432, 1e30];" }),
    [`class/${NAME_PREFIX}bo.js`]: createPluginSource({
      start: `if (goal.joints[0] > 0.15) episode.giveUp("${LONG_REASON}");`,
    }),
  });
  assert.equal((await directory.runCommand("grade", "class", "--suite", "suite.json", "--out", "graded")).code, 0);
  await using browser = await launchBrowser("--disable-3d-apis");
  await openPage(browser, await writeReport(directory, "graded"), async (page) => {
    const [cause] = await getTexts(page, ".scores tbody tr:nth-child(2) .cause");
    assert.match(cause, new RegExp(`^s2: .*${LONG_REASON}.* criterion timeToSuccess: 0 of 0.5 points$`));

    await selectOption(page, "Scenario", 0);
    assert.deepEqual(await getTexts(page, ".clipped"), ["-9876.5", "1.0e+30"]);
    assert.deepEqual(await findClippedTexts(page, ".step :is(td, .scroll-horizontal)"), []);

    await page.locator(".scores .link").nth(1).click();
    await waitForRender(page);
    assert.ok((await getTexts(page, ".inspector:visible"))[0].includes(LONG_REASON));
    const textSelector =
      ".data-table td, .name, .reason, .viewport .title, .termination > span, .inspector-tabs button";
    assert.deepEqual(await findClippedTexts(page, textSelector), []);
    const options = await getTexts(page, '[aria-label="Controller A"] option');
    assert.deepEqual(options, ["introducti…-submission-of-ann.js", "introducti…e-submission-of-bo.js"]);

    await page.getByRole("searchbox").fill("OF-BO");
    assert.deepEqual(
      await getTexts(page, "#episodes .name:not(.secondary):is(td)"),
      Array(2).fill(`${NAME_PREFIX}bo.js`),
    );
  }, PHONE);
});

Deno.test("an unconfined sweep is drawn as a curve and a heat map, whose cells open their variants", async () => {
  using directory = new TestDirectory({ "suite.json": createSuite({}, { goal: { joints: [1.5, 1] } }) });
  const sweeps = ["--sweep", "kp=0,8", "--sweep", "scenario.scale.mass=1,2"];
  const { out } = await directory.runPlugins("pd", "--suite", "suite.json", ...sweeps, "--unconfined");
  const rows = parse(directory.readFile(out, "sweep.csv"), { bom: true, columns: true });
  await using browser = await launchBrowser("--disable-3d-apis");
  await openPage(browser, await writeReport(directory, out), async (page) => {
    const getTooltips = (chartIndex: number) =>
      page.locator(".sweep-chart").nth(chartIndex).locator("title").allTextContents();
    assert.match((await getTexts(page, ".notice")).join("|"), /^Unconfined: the plugins ran with no sandbox[^|]*$/);
    await page.locator(".sweep-chart svg").first().waitFor();
    const resultBySuccessCount = ["0 % (0 to 65.8)", "50 % (9.5 to 90.5)", "100 % (34.2 to 100)"];
    const expectedTooltips = rows.map(({ variant, succeeded }) => `${variant}: ${resultBySuccessCount[succeeded]}`);
    assert.equal(expectedTooltips.length, 4);
    for (const chartIndex of [0, 1]) assert.deepEqual((await getTooltips(chartIndex)).sort(), expectedTooltips.sort());

    await page.getByRole("combobox", { name: "Metric" }).selectOption({ label: "effort" });
    await page.getByRole("combobox", { name: "Horizontal axis" }).selectOption({ index: 1 });
    const { bytes } = await saveFile(page, "Save the curve as SVG");
    assert.match(new TextDecoder().decode(bytes), />effort \[.*>kp=0<.*>kp=8<.*>scenario\.scale\.mass</s);

    await page.getByRole("button", { name: /^pd \(kp=8, scenario.scale.mass=2\):/ }).last().click();
    await waitForRender(page);
    await selectOption(page, "Controller B", 1);
    assert.equal((await getTexts(page, ".viewport .title"))[0], "A pd (kp=8, scenario.scale.mass=2)");
    assert.deepEqual(await getTexts(page, ".player .chip"), ["A scale mass 2", "B scale mass 1"]);
  });
});
